"""The `modelgate` fixture."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, Literal

from pytest_modelgate.evaluation.call import Call
from pytest_modelgate.evaluation.comparison import Comparison
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.exceptions import GateUsageError

type Task = Literal["classification", "regression", "text", "ranking", "interval"]
type Length = str | timedelta | int


class ModelGate:
    """The `modelgate` fixture. Its methods make the evaluations that a test's gates check.

    Examples
    --------
    >>> @pytest.mark.min_accuracy(0.9)
    ... def test_model(modelgate):
    ...     modelgate.cross_validate(model, X, y)
    """

    def __init__(self, evaluate: Callable[[Call], list[EvaluatedModel]]) -> None:
        self._evaluate = evaluate

    def cross_validate(
        self,
        model: Any,
        X: Any,
        y: Any,
        *,
        cv: Any = None,
        params: Mapping[str, Any] | None = None,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        slices: Any = None,
        task: Task | None = None,
        horizon: Length | None = None,
        gap: Length | None = None,
        season: Length | None = None,
        series: Any = None,
        name: str | None = None,
        cache_key: Any = None,
    ) -> Evaluation:
        """Fit a clone of the model on each fold, and predict the rows that the fold leaves out.

        Parameters
        ----------
        model : estimator or callable
            An unfitted estimator, a function of no arguments that builds one, or a function
            `train(X, y)` that returns anything that `holdout` takes.
        X : array-like, dataframe or sparse matrix
            The features, one row per sample.
        y : array-like
            The targets.
        cv : int, float, splitter or iterable, optional
            The number of folds, the test share of one split, a splitter, or (train, test) pairs.
            The default is the `modelgate_cv` setting.
        params : dict, optional
            Further keywords for `fit`. One that has an entry for each row is cut to the fold.
        groups : array-like or str, optional
            Each row's group, or the name of that column. Rows of one group are not independent.
        time : array-like, str or False, optional
            Each row's time, or the name of that column. A date index is used unless this is False.
        sample_weight : array-like or str, optional
            Each row's weight, or the name of that column.
        pos_label : label, optional
            The positive class, if there are two classes. For 0/1 and -1/1 labels it is 1.
        slices : dataframe or dict, optional
            Further columns for `by=`, which the model does not see.
        task : {"classification", "regression", "text", "ranking", "interval"}, optional
            Needed only if neither the model nor the targets tell, as for text or intervals.
        horizon, gap, season : str, timedelta or int, optional
            For a forecast: the length of each tested window, the time between the last known row
            and the window, and the period of the seasonal dummy. A number counts timestamps.
        series : array-like or str, optional
            Each row's time series, or the name of that column.
        name : str, optional
            What reports, the score record and `only=` call this evaluation.
        cache_key : plain value or path, or a list or dict of them, optional
            All that your code's outputs depend on, besides the data, folds and seed. They are then
            reused until it changes. A path stands for the contents of its file or folder.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.cross_validate(model, X, y, cv=10)
        """
        return Evaluation(*self._evaluate(Call("cross_validate", locals())))

    def compare(
        self,
        models: Mapping[str, Any],
        X: Any,
        y: Any,
        *,
        cv: Any = None,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        slices: Any = None,
        task: Task | None = None,
        horizon: Length | None = None,
        gap: Length | None = None,
        season: Length | None = None,
        series: Any = None,
        cache_key: Any = None,
    ) -> Comparison:
        """Cross-validate several models on the same folds.

        Parameters
        ----------
        models : dict
            Two or more unfitted estimators, by name.
        X : array-like, dataframe or sparse matrix
            The features, one row per sample.
        y : array-like
            The targets.
        cv : int, float, splitter or iterable, optional
            The number of folds, the test share of one split, a splitter, or (train, test) pairs.
            The default is the `modelgate_cv` setting.
        groups : array-like or str, optional
            Each row's group, or the name of that column. Rows of one group are not independent.
        time : array-like, str or False, optional
            Each row's time, or the name of that column. A date index is used unless this is False.
        sample_weight : array-like or str, optional
            Each row's weight, or the name of that column.
        pos_label : label, optional
            The positive class, if there are two classes. For 0/1 and -1/1 labels it is 1.
        slices : dataframe or dict, optional
            Further columns for `by=`, which the model does not see.
        task : {"classification", "regression", "text", "ranking", "interval"}, optional
            Needed only if neither the model nor the targets tell, as for text or intervals.
        horizon, gap, season : str, timedelta or int, optional
            For a forecast: the length of each tested window, the time between the last known row
            and the window, and the period of the seasonal dummy. A number counts timestamps.
        series : array-like or str, optional
            Each row's time series, or the name of that column.
        cache_key : plain value or path, or a list or dict of them, optional
            All that your code's outputs depend on, besides the data, folds and seed. They are then
            reused until it changes. A path stands for the contents of its file or folder.

        Returns
        -------
        Comparison

        Examples
        --------
        >>> comparison = modelgate.compare({"linear": model, "bayes": GaussianNB()}, X, y)
        """
        named = isinstance(models, Mapping) and all(isinstance(n, str) and n for n in models)
        if not named or len(models) < 2:
            raise GateUsageError(
                "compare takes two or more models by name: {'lr': ..., 'svm': ...}."
            )
        return Comparison(self._evaluate(Call("compare", locals())))

    def holdout(
        self,
        model: Any,
        X_test: Any,
        y_test: Any = None,
        *,
        train: Any = None,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        slices: Any = None,
        task: Task | None = None,
        horizon: Length | None = None,
        gap: Length | None = None,
        season: Length | None = None,
        series: Any = None,
        name: str | None = None,
        cache_key: Any = None,
    ) -> Evaluation:
        """Score a fitted model on rows that it has not seen. The model is never refitted.

        Parameters
        ----------
        model : estimator or callable
            A fitted model with a `predict` method, a torch Module, a transformers pipeline, or a
            function of X that returns labels, numbers, class scores or texts.
        X_test : array-like or DataLoader
            The test features, or batches of (X, y).
        y_test : array-like, optional
            The test targets. Without them, only gates that need no labels can be used.
        train : tuple or DataLoader, optional
            The (X, y) that the model learnt from. Dummy baselines and some gates use it.
        groups : array-like or str, optional
            Each row's group, or the name of that column. Rows of one group are not independent.
        time : array-like, str or False, optional
            Each row's time, or the name of that column. A date index is used unless this is False.
        sample_weight : array-like or str, optional
            Each row's weight, or the name of that column.
        pos_label : label, optional
            The positive class, if there are two classes. For 0/1 and -1/1 labels it is 1.
        slices : dataframe or dict, optional
            Further columns for `by=`, which the model does not see.
        task : {"classification", "regression", "text", "ranking", "interval"}, optional
            Needed only if neither the model nor the targets tell, as for text or intervals.
        horizon, gap, season : str, timedelta or int, optional
            For a forecast: the length of each tested window, the time between the last known row
            and the window, and the period of the seasonal dummy. A number counts timestamps.
        series : array-like or str, optional
            Each row's time series, or the name of that column.
        name : str, optional
            What reports, the score record and `only=` call this evaluation.
        cache_key : plain value or path, or a list or dict of them, optional
            All that your code's outputs depend on, besides the data, folds and seed. They are then
            reused until it changes. A path stands for the contents of its file or folder.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.holdout(model.fit(X[::2], y[::2]), X[1::2], y[1::2])
        """
        return Evaluation(*self._evaluate(Call("holdout", locals())))

    def predictions(
        self,
        y_true: Any,
        y_pred: Any = None,
        *,
        y_score: Any = None,
        y_train: Any = None,
        classes: Any = None,
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        pos_label: Any = None,
        slices: Any = None,
        task: Task | None = None,
        horizon: Length | None = None,
        gap: Length | None = None,
        season: Length | None = None,
        series: Any = None,
        name: str | None = None,
    ) -> Evaluation:
        """Score predictions that were made elsewhere, by any framework or service.

        Parameters
        ----------
        y_true : array-like
            The true targets.
        y_pred : array-like, optional
            The predicted labels or numbers.
        y_score : array-like, optional
            Probabilities or logits: a column for each class, or one for the positive class.
        y_train : array-like, optional
            The training targets, for dummy baselines to learn from.
        classes : list, optional
            All the classes, in the order of the columns of `y_score`.
        groups : array-like or str, optional
            Each row's group, or the name of that column. Rows of one group are not independent.
        time : array-like, str or False, optional
            Each row's time, or the name of that column. A date index is used unless this is False.
        sample_weight : array-like or str, optional
            Each row's weight, or the name of that column.
        pos_label : label, optional
            The positive class, if there are two classes. For 0/1 and -1/1 labels it is 1.
        slices : dataframe or dict, optional
            Further columns for `by=`, which the model does not see.
        task : {"classification", "regression", "text", "ranking", "interval"}, optional
            Needed only if neither the model nor the targets tell, as for text or intervals.
        horizon, gap, season : str, timedelta or int, optional
            For a forecast: the length of each tested window, the time between the last known row
            and the window, and the period of the seasonal dummy. A number counts timestamps.
        series : array-like or str, optional
            Each row's time series, or the name of that column.
        name : str, optional
            What reports, the score record and `only=` call this evaluation.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.predictions([0, 1, 1, 0], y_score=[0.1, 0.8, 0.7, 0.4])
        """
        return Evaluation(*self._evaluate(Call("predictions", locals())))

    def scores(
        self,
        scores: Any,
        *,
        better: Literal["higher", "lower"] | Mapping[str, Literal["higher", "lower"]],
        groups: Any = None,
        time: Any = None,
        sample_weight: Any = None,
        slices: Any = None,
        name: str | None = None,
    ) -> Evaluation:
        """Gate numbers that were worked out elsewhere, such as a judge's mark for each answer.

        Parameters
        ----------
        scores : dict or dataframe
            One number for each row, in each named column. Gates name a column as their metric.
        better : {"higher", "lower"} or dict
            Which way is better, for all columns or for each by name.
        groups : array-like, optional
            Each row's group, such as its prompt. Rows of one group are not independent.
        time : array-like or False, optional
            Each row's time. A date index is used unless this is False.
        sample_weight : array-like, optional
            Each row's weight.
        slices : dataframe or dict, optional
            Further columns for `by=`.
        name : str, optional
            What reports, the score record and `only=` call this evaluation.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.scores({"judge": [0.9, 0.7, 1.0]}, better="higher")
        """
        return Evaluation(*self._evaluate(Call("scores", locals())))

    def rankings(
        self,
        relevant: Any,
        ranked: Any,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        slices: Any = None,
        name: str | None = None,
    ) -> Evaluation:
        """Score the lists of ids that a search or a recommender returned.

        Parameters
        ----------
        relevant : list or dict
            For each query, a set of the relevant ids, or a dict of their grades.
        ranked : list, array or dict
            For each query, a list of the returned ids, best first.
        groups : array-like, optional
            Each query's group, such as its user. Queries of one group are not independent.
        sample_weight : array-like, optional
            Each query's weight.
        slices : dataframe or dict, optional
            Columns for `by=`, with a row for each query.
        name : str, optional
            What reports, the score record and `only=` call this evaluation.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.rankings([{"a"}, {"b": 2, "c": 1}], [["a", "c"], ["c", "b"]])
        """
        return Evaluation(*self._evaluate(Call("rankings", locals())))

    def cluster(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        slices: Any = None,
        name: str | None = None,
        cache_key: Any = None,
    ) -> Evaluation:
        """Fit a clone of a clusterer on all the rows.

        Parameters
        ----------
        model : estimator or callable
            An unfitted clusterer, or a function of no arguments that builds one.
        X : array-like, dataframe or sparse matrix
            The features, one row per sample.
        y : array-like, optional
            Known labels to compare the clusters with.
        groups : array-like or str, optional
            Each row's group, or the name of that column. Rows of one group are not independent.
        sample_weight : array-like or str, optional
            Each row's weight, or the name of that column.
        slices : dataframe or dict, optional
            Further columns for `by=`, which the model does not see.
        name : str, optional
            What reports, the score record and `only=` call this evaluation.
        cache_key : plain value or path, or a list or dict of them, optional
            All that your code's outputs depend on, besides the data, folds and seed. They are then
            reused until it changes. A path stands for the contents of its file or folder.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.cluster(KMeans(3), X)
        """
        return Evaluation(*self._evaluate(Call("cluster", locals())))

    def data(
        self,
        X: Any,
        *,
        reference: Any,
        model: Any = None,
        task: Literal["regression"] | None = None,
        groups: Any = None,
        time: Any = None,
        slices: Any = None,
        name: str | None = None,
        cache_key: Any = None,
    ) -> Evaluation:
        """Compare new rows with reference rows, for gates such as `max_drift`. It needs no labels.

        Parameters
        ----------
        X : array-like, dataframe or sparse matrix
            The new rows.
        reference : array-like, dataframe or sparse matrix
            The rows that they should resemble, usually those that the model learnt from.
        model : estimator, optional
            A fitted model, for `max_prediction_drift`.
        task : {"regression"}, optional
            Says that a network's or function's columns are targets, and not scores of classes.
        groups : array-like or str, optional
            Each row's group, or the name of that column. Rows of one group are not independent.
        time : array-like, str or False, optional
            Each row's time, or the name of that column. A date index is used unless this is False.
        slices : dataframe or dict, optional
            Further columns of the new rows for `by=`, which are not compared.
        name : str, optional
            What reports and `only=` call this evaluation.
        cache_key : plain value or path, or a list or dict of them, optional
            All that your code's outputs depend on, besides the data, folds and seed. They are then
            reused until it changes. A path stands for the contents of its file or folder.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> evaluation = modelgate.data(X[1::2], reference=X[::2])
        """
        return Evaluation(*self._evaluate(Call("data", locals())))
