"""Today's score as an entry of the record, and how far it may fall short of the recorded one."""

import hashlib
import math
from contextlib import suppress
from statistics import fmean, stdev
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from pytest_modelgate.evaluation.dummies import strongest_dummy
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.other_seeds import SEEDS
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.gates.training_noise import scores_under_other_seeds
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.record.entries import Entry, rounded
from pytest_modelgate.utils.formatting import number
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.analysis.recorded_setup import setup_of
lazy from pytest_modelgate.analysis.worst_folds_and_slices import fold_scores

_BLOCKS, _FEWEST_BLOCKS = 20, 5
_DOUBT = 0.025
# Means over seeds are a second chance to fail, so they are held to a higher level.
_DOUBT_OF_MEANS = 0.01
# One wild prediction inflates a standard error, so neither of two counts as far above the other.
_MOST_TIMES_WIDER = 5
# Keeps a library's change in rounding from being significant.
_LEAST_SHARE_OF_THE_ERROR = 0.25

_targets: WeakKeyDictionary[EvaluatedModel, tuple[str, float | None]] = WeakKeyDictionary()


class Allowance(NamedTuple):
    """A recorded score, the drop that chance explains, and that drop if rows are independent."""

    reference: float
    drop: float
    row_level: float


def entry_for(score: Score, evaluation: EvaluatedModel, paired: bool, gate: str | None) -> Entry:
    """With the fields that a check needs, which cost no further fit."""
    score = _with_enough_blocks(score)
    error = rounded(score.required_error() if paired else score.error or 0, 3)
    targets, spread = _described_targets(evaluation)
    return Entry(
        rounded(score.value),
        evaluation.split.description,
        targets,
        error,
        score.distinct_rows,
        target_spread=spread,
        blocks=_blocks([score], error) if paired else None,
        gate=gate,
    )


def explained(entry: Entry, subgroup: Subgroup, evaluation: EvaluatedModel) -> Entry:
    """With the fields that tell what has changed."""
    with suppress(GateUsageError):
        dummy = strongest_dummy(evaluation, subgroup.score, subgroup.which)[1]
        entry = entry._replace(dummy=rounded(dummy.value, 4))
    folds = " ".join(f"{each:.4g}" for each in fold_scores(subgroup.score, evaluation))
    return entry._replace(folds=folds or None, setup=setup_of(evaluation))


def with_seeds(entry: Entry, subgroup: Subgroup, evaluation: EvaluatedModel) -> Entry:
    scores = [subgroup.score, *scores_under_other_seeds(evaluation, subgroup, evaluation)]
    values = [each.value for each in scores]
    if len(set(map(rounded, values))) == 1:
        return entry
    return entry._replace(
        seed_mean=rounded(fmean(values)),
        seed_spread=rounded(stdev(values), 3),
        blocks=_blocks(list(map(_with_enough_blocks, scores)), entry.error or 0),
    )


def is_close(recorded: Entry, now: Entry, allowed: Allowance, sign: int) -> bool:
    """Whether the drop could be either harm or an unlucky seed, so that more seeds would tell."""
    if not recorded.seed_spread or not _are_paired(recorded, now):
        return False
    is_unchanged = now.score in (recorded.score, recorded.latest)
    drop = sign * (allowed.reference - now.score)
    return not is_unchanged and allowed.drop / 4 < drop < 2 * allowed.drop


def _are_paired(recorded: Entry, now: Entry) -> bool:
    return bool(recorded.blocks) and recorded.targets == now.targets


def allowances(recorded: Entry, now: Entry, subgroup: Subgroup) -> list[Allowance]:
    """The score, or its mean over seeds if `now` has one, must keep up with each of these."""
    doubt = _DOUBT if now.seed_mean is None else _DOUBT_OF_MEANS
    score, level = _with_enough_blocks(subgroup.score), 1 - doubt / subgroup.among
    error, spread = score.required_error(), recorded.seed_spread or 0
    dof = min(score.dof, _BLOCKS - 1)
    row_error = score.row_by_row().required_error
    found = []
    if _are_paired(recorded, now) and recorded.error is not None:
        paired = float(np.linalg.norm(_deviations(now) - _deviations(recorded)))
        paired = min(paired, _MOST_TIMES_WIDER * min(error, recorded.error))
        of_rows = stdtrit(dof, level) * max(paired, score.least_error)
        of_seeds = stdtrit(SEEDS - 1, level) * spread * math.sqrt(1 + 1 / SEEDS)
        if now.seed_spread is not None:
            # A model that has become erratic must not excuse itself.
            both = math.hypot(spread, min(now.seed_spread, 2 * spread))
            of_seeds = stdtrit(2 * (SEEDS - 1), level) * both / math.sqrt(SEEDS)
        least = _LEAST_SHARE_OF_THE_ERROR * min(recorded.error, row_error())
        drop = max(of_rows, of_seeds, least)
        known = (recorded.seed_mean, recorded.latest, recorded.score)
        reference = next(each for each in known if each is not None)
        found.append(Allowance(reference, drop, max(of_seeds, ndtri(level) * row_error())))
        if recorded.latest is None:
            return found
    # Format 1 kept two standard errors, widened for the number of subgroups.
    times = -ndtri(ndtr(-2) / subgroup.among)
    then = recorded.score_error or recorded.error or (recorded.tolerance or 0) / times
    scale = math.sqrt(score.distinct_rows / (recorded.rows or score.distinct_rows))
    then, error = (
        min(then, _MOST_TIMES_WIDER * error * scale),
        min(error, _MOST_TIMES_WIDER * then / scale),
    )
    of_seeds = math.sqrt(2) * spread
    drop = stdtrit(score.dof, level) * math.hypot(then, error, of_seeds)
    row_level = ndtri(level) * math.hypot(row_error(), row_error() * scale, of_seeds)
    return [*found, Allowance(recorded.score, drop, row_level)]


def why_incomparable(recorded: Entry, now: Entry, score: Score) -> str | None:
    rows = now.rows / recorded.rows if now.rows and recorded.rows else 1
    if score.metric.family == "total" and abs(rows - 1) > 0.02:
        return (
            f"it is a count on {now.rows:,} rows, and the recorded one is on "
            f"{recorded.rows:,}. Gate a rate instead, if the number of rows varies."
        )
    before, today = recorded.target_spread, now.target_spread
    scale = today / before if before and today else 1
    has_units = score.metric.high != 1 and score.metric.name not in ("mape", "wape", "mase")
    if has_units and not 0.5 <= scale <= 2:
        return f"the target is on another scale: its spread is {number(scale)} times what it was."
    return None


def _with_enough_blocks(score: Score) -> Score:
    return score.row_by_row() if score.dof + 1 < _FEWEST_BLOCKS else score


def _blocks(scores: list[Score], error: float) -> str:
    """How far each of 20 blocks of rows moves these scores on average, in percent of `error`."""
    fine = [each.deviations["folds" if "folds" in each.deviations else "rows"] for each in scores]
    moves = np.mean(fine, 0).reshape(-1, _BLOCKS).sum(0)
    return " ".join(str(round(100 * each / (error or 1))) for each in moves)


def _deviations(entry: Entry) -> Array:
    percent = np.array((entry.blocks or "").split(), float)
    return np.asarray(percent * (entry.error or 0) / 100)


def _described_targets(evaluation: EvaluatedModel) -> tuple[str, float | None]:
    """A hash of them in their order, the same on every machine, and a numeric target's spread."""
    if evaluation not in _targets:
        y, spread = evaluation.data.y_true, None
        # Single precision forgives the last digits, which differ between processors.
        digest = hashlib.sha256(np.ascontiguousarray(y, "<f4").data)
        digest.update(str(y.shape).encode())
        if evaluation.data.target.is_numeric:
            spread = rounded(float(abs(y - np.median(y, 0)).mean()), 2)
        _targets[evaluation] = digest.hexdigest()[:12], spread
    return _targets[evaluation]
