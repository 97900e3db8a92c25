"""Several models on the same folds."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.evaluation import Evaluation, MetricLike, spec_of
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.metrics.uncertainty import direction
from pytest_modelgate.utils.formatting import listed


class Comparison(Mapping[str, Evaluation]):
    """What `modelgate.compare` returns: each model's evaluation, by name.

    Examples
    --------
    >>> comparison = modelgate.compare({"linear": model, "bayes": GaussianNB()}, X, y)
    >>> accuracy = comparison["linear"].score("accuracy")
    """

    def __init__(self, evaluated: list[EvaluatedModel]) -> None:
        self._evaluated = evaluated
        self._by_name = {each.name: Evaluation(each) for each in evaluated}
        for each in evaluated:
            each.rivals = evaluated

    def __getitem__(self, name: str) -> Evaluation:
        if name not in self._by_name:
            raise KeyError(f"{name!r} is not one of the compared models: {listed(self._by_name)}")
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return f"<Comparison of {listed(self._by_name)}>"

    def table(
        self,
        metric: MetricLike | None = None,
        *,
        average: str | None = None,
        label: Any = None,
        threshold: float | None = None,
        at_precision: float | None = None,
        at_recall: float | None = None,
        at_fpr: float | None = None,
        k: int | None = None,
        quantile: float | None = None,
        level: float | None = None,
    ) -> pd.DataFrame:
        """Each model's score and standard error, best first.

        Parameters
        ----------
        metric : str, scorer or callable, optional
            The metric to rank by. The default depends on the task.
        average : {"macro", "weighted", "micro", "samples"}, optional
            How the scores of the classes are combined.
        label : label, optional
            The class to score against the rest.
        threshold, at_precision, at_recall, at_fpr : float, optional
            The decision threshold, or the precision, recall or false positive rate that picks it.
        k, quantile, level : int or float, optional
            The metric's own parameters, such as `k=5` for top-five accuracy.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> table = comparison.table("roc_auc")
        """
        return self._table(locals())

    def best(
        self,
        metric: MetricLike | None = None,
        *,
        average: str | None = None,
        label: Any = None,
        threshold: float | None = None,
        at_precision: float | None = None,
        at_recall: float | None = None,
        at_fpr: float | None = None,
        k: int | None = None,
        quantile: float | None = None,
        level: float | None = None,
    ) -> str:
        """The name of the model with the best score.

        Parameters
        ----------
        metric : str, scorer or callable, optional
            The metric to rank by. The default depends on the task.
        average : {"macro", "weighted", "micro", "samples"}, optional
            How the scores of the classes are combined.
        label : label, optional
            The class to score against the rest.
        threshold, at_precision, at_recall, at_fpr : float, optional
            The decision threshold, or the precision, recall or false positive rate that picks it.
        k, quantile, level : int or float, optional
            The metric's own parameters, such as `k=5` for top-five accuracy.

        Returns
        -------
        str

        Examples
        --------
        >>> name = comparison.best("roc_auc")
        """
        return str(self._table(locals()).index[0])

    def _table(self, arguments: dict[str, Any]) -> pd.DataFrame:
        if arguments["metric"] is None:
            target = self._evaluated[0].data.target
            given = {name: value for name, value in arguments.items() if value is not None}
            arguments = {"metric": target.default_metric, **target.default_options} | given
        spec = spec_of(arguments)
        rows = {e.name: (spec.sign * s.value, s.error) for e, s in ranked(self._evaluated, spec)}
        table = pd.DataFrame.from_dict(rows, orient="index", columns=["score", "error"])
        return table.rename_axis("model")


def ranked(
    evaluations: list[EvaluatedModel], spec: MetricSpec
) -> list[tuple[EvaluatedModel, Score]]:
    scores = [(evaluation, evaluation.measure(spec)) for evaluation in evaluations]
    sign = direction(scores[0][1])
    return sorted(scores, key=lambda pair: -sign * pair[1].value)
