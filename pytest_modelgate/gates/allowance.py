"""How much noise may excuse. With few rows or groups it would otherwise excuse anything."""

from collections.abc import Callable

from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.evaluation.dummies import strongest_dummy
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.gates.gate import Finding
from pytest_modelgate.gates.pieces import Piece
from pytest_modelgate.metrics.noise import best_case
from pytest_modelgate.text import number

_SHARE_OF_THE_LEAD = 0.25


def most_excused(limit: float) -> float:
    return 2 * limit + 1e-12


def excuse_gap(finding: Finding, chance: float, *, capped: bool = True) -> Finding:
    """A gap over its limit passes if chance explains it, up to twice the limit."""
    if finding.holds or finding.value > chance:
        return finding
    if capped and finding.value > most_excused(finding.limit):
        finding.notes.append("over twice the limit, which chance does not excuse")
        finding.advice = (
            f"Chance alone could give up to {number(chance)}, so the rows or groups are too few "
            "to hold this limit. Test on more of them, or raise the limit."
        )
    else:
        finding.excused = True
        finding.notes.append(f"over the limit, but chance alone gives up to {number(chance)}")
    return finding


def excuse_small_slice(finding: Finding, piece: Piece) -> Finding:
    """A small slice is red only if even the best score that fits its rows misses the limit."""
    if piece.small and not finding.holds and not finding.allows_for_noise:
        best = best_case(piece.score, finding.sign, piece.among)
        finding.excused = finding.sign * (best - finding.limit) >= 0
        finding.advice = f"On its {piece.rows:,} rows it is at best {number(best)}."
    return finding


def cap_noise(
    finding: Finding, piece: Piece, evaluation: Evaluation, row_noise: Callable[[], float]
) -> Finding:
    """For a limit that is a reference less noise: it may not give up much of the reference's lead.

    `row_noise` is the drop that is significant if rows count as independent.
    """
    finding.allows_for_noise = True
    assert finding.reference is not None
    drop = finding.sign * (finding.reference - finding.value)
    if drop <= 0 or finding.margin < 0 or piece.small:
        return finding
    try:
        dummy = strongest_dummy(evaluation, piece.score, piece.which)[1].value
    except GateUsageError:
        return finding
    lead = finding.sign * (finding.reference - dummy)
    if lead <= 0 or drop <= _SHARE_OF_THE_LEAD * lead:
        return finding
    allowed = max(_SHARE_OF_THE_LEAD * lead, row_noise())
    lost = f"{min(drop / lead, 1):.0%} of the lead over a dummy ({number(dummy)}) is lost"
    more_rows = "Test on more rows, or set tolerance=."
    if drop > allowed:
        finding.advice = f"{lost}, which noise does not excuse."
    elif drop >= lead * (1 - 1e-9) and piece.which is None:
        allowed, finding.strict = lead * (1 - 1e-9), True
        finding.advice = f"{lost}, and the rows are too few to tell why. {more_rows}"
    else:
        finding.notes.append(f"{lost}, but the rows are too few to tell: test on more")
        return finding
    finding.limit, finding.excused = finding.reference - finding.sign * allowed, False
    finding.reason = (
        f"That is the {number(finding.reference)} of {finding.reference_name}, "
        f"less {number(allowed)}."
    )
    return finding
