"""An evaluation as users see it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.first_folds import on_all_folds
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.metrics.spec import OPTIONS, MetricSpec
from pytest_modelgate.tasks.unlabelled import NEEDS_LABELS, Unlabelled
lazy from pytest_modelgate.evaluation import classification_tables, curves
lazy from pytest_modelgate.evaluation.prediction_table import prediction_table

type MetricLike = str | Callable[..., Any]


class Evaluation:
    """A model's predictions on test rows, as the methods of `modelgate` return them.

    Examples
    --------
    >>> evaluation = modelgate.cross_validate(model, X, y)
    >>> assert evaluation.score("accuracy") > 0.9
    """

    def __init__(self, evaluated: EvaluatedModel) -> None:
        self._made = evaluated

    @property
    def _evaluated(self) -> EvaluatedModel:
        """Under --modelgate-quick, reading a score fits the folds that were left out."""
        return on_all_folds(self._made)

    @property
    def name(self) -> str:
        """The `name=` that was given, or else the name of the model's class."""
        return self._made.name

    def __repr__(self) -> str:
        rows, split = len(self._made.data), self._made.split.description
        return f"<Evaluation of {self.name}: {rows:,} rows, {split}>"

    def score(
        self,
        metric: MetricLike,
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
    ) -> float:
        """The mean score of the folds, or that of all test rows if a fold has too few.

        Parameters
        ----------
        metric : str, scorer or callable
            A name such as "f1", a scikit-learn scorer, or a function of (y_true, y_pred).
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
        float

        Examples
        --------
        >>> recall = evaluation.score("recall", threshold=0.3)
        """
        spec = spec_of(locals())
        return self._evaluated.measure(spec).value * spec.sign

    def fold_scores(
        self,
        metric: MetricLike,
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
    ) -> np.ndarray:
        """The score of each fold.

        Parameters
        ----------
        metric : str, scorer or callable
            A name such as "f1", a scikit-learn scorer, or a function of (y_true, y_pred).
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
        ndarray

        Examples
        --------
        >>> lowest = evaluation.fold_scores("f1").min()
        """
        spec = spec_of(locals())
        return np.array(self._evaluated.measure(spec).fold_values) * spec.sign

    def predictions(self) -> pd.DataFrame:
        """A row for each tested row, in the order and with the index of the data.

        Returns
        -------
        DataFrame
            The columns `y_true`, `y_pred`, `fold` (from 1) and, if the model gives scores,
            `score_<class>` for each class. For `modelgate.scores`, its own columns.

        Examples
        --------
        >>> wrong = evaluation.predictions().query("y_true != y_pred")
        """
        return prediction_table(self._evaluated)

    def confusion_matrix(self, normalize: bool = False) -> pd.DataFrame:
        """A row for each actual class, and a column for each predicted one.

        Parameters
        ----------
        normalize : bool, default False
            Give shares of each actual class instead of counts.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> missed = evaluation.confusion_matrix().loc[1, 0]
        """
        return classification_tables.confusion_matrix(_labelled(self._evaluated), normalize)

    def classification_report(self) -> pd.DataFrame:
        """Precision, recall, F1 and support for each class, over all test rows.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> recall = evaluation.classification_report().loc[1, "recall"]
        """
        return classification_tables.classification_report(_labelled(self._evaluated))

    def learning_curve(
        self,
        metric: MetricLike,
        sizes: Iterable[float] | None = None,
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
        """Refit the model on more and more of the training rows.

        Parameters
        ----------
        metric : str, scorer or callable
            A name such as "f1", a scikit-learn scorer, or a function of (y_true, y_pred).
        sizes : list of float or int, optional
            Shares or numbers of training rows. The default is five shares from 0.1 to 1.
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
            The train score, the test score and its standard error, for each size.

        Examples
        --------
        >>> curve = evaluation.learning_curve("accuracy", [0.5, 1.0])
        """
        return curves.learning_curve(self._evaluated, spec_of(locals()), sizes)

    def validation_curve(
        self,
        param: str,
        values: Iterable[Any],
        metric: MetricLike,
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
        """Refit the model with each value of one of its parameters.

        Parameters
        ----------
        param : str
            The parameter's name, as for `set_params`.
        values : list
            The values to try.
        metric : str, scorer or callable
            A name such as "f1", a scikit-learn scorer, or a function of (y_true, y_pred).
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
            The train score, the test score and its standard error, for each value.

        Examples
        --------
        >>> curve = evaluation.validation_curve("max_iter", [50, 100], "accuracy")
        """
        return curves.validation_curve(self._evaluated, param, values, spec_of(locals()))


def _labelled(evaluated: EvaluatedModel) -> EvaluatedModel:
    if isinstance(evaluated.data.target, Unlabelled):
        raise GateUsageError(NEEDS_LABELS)
    return evaluated


def spec_of(arguments: dict[str, Any]) -> MetricSpec:
    return MetricSpec.parse(arguments["metric"], **{name: arguments.get(name) for name in OPTIONS})


def unwrapped(value: Any) -> Any:
    """What stands behind a user's evaluation. Anything else stays as it is."""
    return value._made if isinstance(value, Evaluation) else value
