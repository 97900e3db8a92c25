"""Gates that compare two predictions for each row. They need no labels."""

from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pytest_modelgate.data.folds import spans
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.perturbations import (
    change_name,
    checked_change,
    shortened,
    what_changes,
)
from pytest_modelgate.evaluation.raised_column import RaisedColumn
from pytest_modelgate.exceptions import GateUsageError, UndefinedScore
from pytest_modelgate.fitting.required_outputs import RequiredOutputs, RowSet
from pytest_modelgate.gates.base import Context, LimitCheck
from pytest_modelgate.gates.baselines import _AgainstBaseline
from pytest_modelgate.gates.fixed_limits import Limit
from pytest_modelgate.gates.subgroups import Subgroup
from pytest_modelgate.metrics.builtin import LABELS, METRICS, SCORES
from pytest_modelgate.metrics.score import Score, scorer_for
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.tasks.classification import YES_OR_NO
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import counted, listed
from pytest_modelgate.utils.typing import Array

_NAMED_ROWS, _SHOWN_ROWS = 5, 3


@dataclass
class _Pairs:
    """For each tested row: two predictions, and whether they break the rule."""

    before: Array
    after: Array
    broken: Array
    notes: list[str] = field(default_factory=list)


class _RowRule(Limit):
    """A limit on the share of rows that keep a rule, or that break it."""

    scopes = ("per_fold", "by")
    spec_options: tuple[str, ...] = ("threshold",)
    about_predictions = covers_all_classes = False
    under: RowSet | None = None
    tolerance: arguments.Tolerance | None = None
    # Follows "the share of".
    counts = ""

    def __init__(self, limit: float, tolerance: object, options: dict[str, Any]) -> None:
        if arguments.share("The limit", limit) == (0 if self.sign > 0 else 1):
            raise GateUsageError(f"A limit of {limit:g} cannot fail. It is a share of the rows.")
        super().__init__("accuracy" if self.sign > 0 else "error_rate", limit, **options)
        if tolerance is not None:
            self.tolerance = arguments.Tolerance.parse("tolerance", tolerance)
        self._pairs: WeakKeyDictionary[EvaluatedModel, _Pairs] = WeakKeyDictionary()

    def pairs(self, evaluation: EvaluatedModel, spec: MetricSpec) -> _Pairs:
        raise NotImplementedError

    def measures(self, evaluation: EvaluatedModel) -> str:
        assert self.under is not None
        return f"under {change_name(self.under)}"

    def measure(self, evaluation: EvaluatedModel, spec: MetricSpec) -> Score:
        if (task := evaluation.data.target.task) in ("scores", "data"):
            raise GateUsageError(f"This cannot judge modelgate.{task}. Use modelgate.holdout.")
        if evaluation.source.lists is not None:
            raise GateUsageError("This cannot judge modelgate.rankings. Use no_worse_than.")
        pairs = self._pairs[evaluation] = self.pairs(evaluation, spec)
        rows, weight = evaluation.split.tested, evaluation.data.weight
        kept = (~pairs.broken).view(np.int8)
        sample = ScoringData(
            YES_OR_NO,
            rows,
            np.ones_like(kept),
            kept,
            weight=None if weight is None else weight[rows],
        )
        folds = evaluation.split.spans
        if self.under is not None:
            # A row that the change leaves as it is says nothing about the model.
            altered = evaluation.source.altered_rows(self.under)[rows]
            if not altered.any():
                raise UndefinedScore(f"{change_name(self.under)} changes none of the tested rows")
            sample, folds = sample.take(altered), spans([int(altered[f].sum()) for f in folds])
        return Score(
            scorer_for(MetricSpec(spec.metric), YES_OR_NO), sample, folds, evaluation.blocks
        )

    def check(self, subgroup: Subgroup, evaluation: EvaluatedModel, context: Context) -> LimitCheck:
        where = f" for {subgroup.name}" if subgroup.name else ""
        called = f"the share of {self.counts} {self.measures(evaluation)}{where}"
        check = super().check(replace(subgroup, called=called), evaluation, context)
        sample, pairs = subgroup.score.sample, self._pairs[evaluation]
        if not subgroup.name and len(sample) < len(evaluation.split.tested):
            check.notes.append(f"of the {counted(subgroup.rows, 'row')} that it changes")
        check.notes += [] if subgroup.name else pairs.notes
        if not check.holds and len(rows := np.unique(sample.rows[sample.y_pred == 0])):
            names = evaluation.data.row_names(rows)
            check.notes.append(f"rows that break it: {listed(names, _NAMED_ROWS)}")
            for name, row in zip(names, rows[: _SHOWN_ROWS * context.show_rows], strict=False):
                check.notes.append(f"row {name}: {self._shown(evaluation, row)}")
        return check

    def _shown(self, evaluation: EvaluatedModel, row: int) -> str:
        pairs = self._pairs[evaluation]
        at = np.flatnonzero((evaluation.split.tested == row) & pairs.broken)[0]
        outputs = f"{shortened(pairs.before[at])} -> {shortened(pairs.after[at])}"
        if self.under is None:
            return outputs
        return f"{what_changes(*evaluation.source.variant(self.under), row)} gives {outputs}"

    def differing(self, evaluation: EvaluatedModel, before: Array, after: Array) -> Array:
        if evaluation.data.target.is_numeric:
            allowed = self.tolerance.of(before) if self.tolerance else 0
            differs = abs(after - before) > allowed + _rounding(before, after)
        elif self.tolerance is None:
            differs = after != before
        else:
            raise GateUsageError("tolerance= is for regression: a label is the same or it is not.")
        return np.asarray(differs.reshape(len(before), -1).any(1))


def _rounding(values: Array, others: Array) -> Array:
    """Another batch, order of sums or type of float moves the last digits."""
    precision = 16 * max(np.finfo(each.dtype).eps for each in (values, others))
    return np.asarray(precision * abs(values) + max(precision, 1e-9) * values.std(0))


def _decisions(evaluation: EvaluatedModel, spec: MetricSpec, row_set: RowSet = "test") -> Array:
    target = evaluation.data.target
    sample = evaluation.sample(spec.methods(target), row_set)
    if (queries := evaluation.data.queries) is not None:
        # A ranker's scores mean nothing but the order that they give within a query.
        by_query = pd.Series(sample.y_pred).groupby(queries[sample.rows])
        return by_query.rank(ascending=False).to_numpy()
    if spec.uses_threshold:
        needs_no_labels = replace(spec, metric=METRICS["selection_rate"])
        sample = scorer_for(needs_no_labels, target).view(sample)
    return sample.y_pred if target.task == "clustering" else target.decode(sample.y_pred)


class MinInvariance(_RowRule):
    """At least that fraction of predictions stays the same when the inputs are perturbed."""

    sign = 1
    counts = "predictions that stay the same"
    under: RowSet

    def __init__(
        self,
        limit: float,
        *,
        under: Any,
        tolerance: float | str | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(limit, tolerance, options | {"confidence": confidence})
        self.under = checked_change(under)

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs.of(self.spec, self.under)

    def pairs(self, evaluation: EvaluatedModel, spec: MetricSpec) -> _Pairs:
        before, after = (_decisions(evaluation, spec, rows) for rows in ("test", self.under))
        return _Pairs(before, after, self.differing(evaluation, before, after))


class MinMonotonicity(_RowRule):
    """For at least that fraction of changed rows, the score does not move the wrong way."""

    sign = 1
    spec_options = ()
    under: RowSet

    def __init__(
        self,
        limit: float,
        *,
        under: Any,
        direction: str = "up",
        label: Any = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(limit, None, options | {"confidence": confidence})
        if direction not in ("up", "down"):
            raise GateUsageError(f"direction must be 'up' or 'down', not {direction!r}.")
        if not (callable(under) or type(under) in (str, int)):
            raise GateUsageError(f"under must be a function of X or a column, not {under!r}.")
        self.under = under if callable(under) else RaisedColumn(under)
        self.direction, self.label = direction, label
        score = "score" if label is None else f"score of {label}"
        self.counts = f"rows whose {score} does not {'fall' if direction == 'up' else 'rise'}"

    def needs(self) -> RequiredOutputs:
        return RequiredOutputs(tuple((rows, SCORES + LABELS) for rows in ("test", self.under)))

    def pairs(self, evaluation: EvaluatedModel, spec: MetricSpec) -> _Pairs:
        before, after = (self._scores(evaluation, rows) for rows in ("test", self.under))
        moved = (after - before) * (1 if self.direction == "up" else -1)
        notes = [] if (abs(moved) > _rounding(before, after)).any() else ["no score moves at all"]
        broken = (moved < -_rounding(before, after)).reshape(len(moved), -1).any(1)
        return _Pairs(before, after, broken, notes)

    def _scores(self, evaluation: EvaluatedModel, row_set: RowSet) -> Array:
        target = evaluation.data.target
        sample = evaluation.sample(SCORES + LABELS, row_set)
        if target.is_numeric and self.label is None:
            return sample.y_pred
        if not target.has_classes:
            why = "takes no label=" if target.is_numeric else "gives no score to compare"
            raise GateUsageError(f"A {target.task} task {why}.")
        if self.label is None and not target.is_binary:
            raise GateUsageError("Name the class whose score is meant, with label=.")
        position = (
            target.required_positive("The direction")
            if self.label is None
            else target.position(self.label, "label")
        )
        output = sample.one_against_rest(position).y_pred
        return output.astype(float) if sample.method == "predict" else output[:, 1]


class MaxFlips(_RowRule, _AgainstBaseline):
    """At most that fraction of predictions differs from the baseline's."""

    sign = -1
    counts = "predictions that differ"
    # The baseline has no score of its own here, to be compared part by part.
    judge_subgroups = Limit.judge_subgroups

    def __init__(
        self,
        limit: float,
        *,
        baseline: Any,
        tolerance: float | str | None = None,
        confidence: float | None = None,
        **options: Any,
    ) -> None:
        super().__init__(limit, tolerance, options | {"confidence": confidence})
        self._take(baseline, self.spec)
        self._baselines: WeakKeyDictionary[EvaluatedModel, EvaluatedModel] = WeakKeyDictionary()

    def measures(self, evaluation: EvaluatedModel) -> str:
        return f"from {self._baseline_name}"

    def select(self, evaluations: list[EvaluatedModel], context: Context) -> list[EvaluatedModel]:
        chosen = super().select(evaluations, context)
        self._baselines |= {each: self._baseline_for(each, context) for each in chosen}
        return chosen

    def pairs(self, evaluation: EvaluatedModel, spec: MetricSpec) -> _Pairs:
        data, baseline = evaluation.data, self._baselines[evaluation]
        if evaluation.source.kind == "clustering":
            raise GateUsageError("Two clusterings number their clusters differently.")
        if data.target.positive is not None:
            baseline = baseline.reframed(pos_label=data.target.classes[data.target.positive])
        after, theirs = _decisions(evaluation, spec), _decisions(baseline, spec)
        if after.shape != theirs.shape or baseline.data.target.is_numeric != data.target.is_numeric:
            raise GateUsageError("The baseline's predictions are of another kind than the model's.")
        # A baseline on other folds has the rows in another order.
        ours, others = (np.argsort(e.split.tested, kind="stable") for e in (evaluation, baseline))
        before = np.empty_like(theirs)
        before[ours] = theirs[others]
        pairs = _Pairs(before, after, self.differing(evaluation, before, after))
        if data.target.is_supervised and data.queries is None and pairs.broken.any():
            gain = _errors(evaluation, before) - _errors(evaluation, after)
            counts = pd.Series(np.sign(gain[pairs.broken])).value_counts()
            better, worse, same = (counts.get(sign, 0) for sign in (1, -1, 0))
            neither = f", {same:,} neither" * bool(same)
            pairs.notes.append(f"{better:,} got better, {worse:,} got worse{neither}")
        return pairs


def _errors(evaluation: EvaluatedModel, predicted: Array) -> Array:
    target, y_true = evaluation.data.target, evaluation.data.y_true[evaluation.split.tested]
    # The baseline may know a class that the model does not, so labels are compared as such.
    return target.row_errors(
        target.decode(y_true) if target.has_classes or target.is_multioutput else y_true,
        predicted,
        "predict",
    )
