"""Ranking metrics: one value for each query, and the mean of those."""

from dataclasses import dataclass, replace

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.mean_scorer import MeanScorer
from pytest_modelgate.metrics.ranked_lists import RankedLists
from pytest_modelgate.metrics.scoring_data import ScoringData


@dataclass(frozen=True, kw_only=True)
class QueryData(ScoringData):
    """An entry for each query: `rows` has its first row, and `y_true` its number in `lists`."""

    lists: RankedLists


class QueryScorer(MeanScorer):
    def prepare(self) -> None:
        spec, name = self.spec, self.metric.name
        if self.metric.family == "custom":
            raise GateUsageError(
                f"{name} scores rows, and a ranking is scored query by query. "
                f"{self.target.wrong_metric_advice}"
            )
        if spec.average or spec.uses_threshold:
            raise GateUsageError("A ranking has no classes to average and no threshold. Use k=.")
        self._k = spec.parameter("k")
        if self._k is None and name in ("precision", "recall", "hit_rate"):
            raise GateUsageError(
                f"Over whole lists, {name} is the same in any order. Say how many of the top "
                "results count, such as k=10."
            )
        # The search for weak slices takes the first term for a loss.
        self.formula = lambda sample: [1 - sample.y_pred, sample.y_pred]
        self.metric = self.metric._replace(
            family="mean", sklearn=None, finish=lambda _, mean: mean, needs=None
        )

    def view(self, sample: ScoringData) -> ScoringData:
        assert isinstance(sample, QueryData)
        values = sample.lists.values(self.metric.name, self._k)
        return replace(sample, y_pred=values[sample.y_true])

    def notes(self, sample: ScoringData) -> list[str]:
        assert isinstance(sample, QueryData)
        share = (sample.lists.shuffled.values("ndcg", None)[sample.y_true] > 1 - 1e-9).mean()
        return [f"{share:.0%} of the queries are perfect in any order"] * int(share > 0.05)

    def trials(self, sample: ScoringData) -> float | None:
        return sample.effective_rows
