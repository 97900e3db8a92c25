"""The `modelgate` fixture."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, TypedDict, Unpack

from pytest_modelgate import arguments
from pytest_modelgate.errors import GateUsageError
from pytest_modelgate.evaluation import build, given
from pytest_modelgate.evaluation.comparison import Comparison
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.evaluation.needs import Request
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.inputs.settings import Settings

type Build = Callable[[Settings, Fitter, Request], list[Evaluation]]


class Host(Protocol):
    """Adds the settings of the markers in force, and hands the evaluations to the gates."""

    def make(
        self, keywords: dict[str, Any], takes: tuple[str, ...], X: Any, build: Build, *models: Any
    ) -> list[Evaluation]: ...


class ClusterKeywords(TypedDict, total=False):
    sample_weight: Any
    groups: Any
    slices: Any
    name: str | None


class RowKeywords(ClusterKeywords, total=False):
    time: Any
    pos_label: Any
    task: Literal["classification", "regression"] | None


class FoldKeywords(RowKeywords, total=False):
    cv: Any


class PredictionKeywords(RowKeywords, total=False):
    classes: Any


class ModelGate:
    """Makes the evaluations that a test's gates judge."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def _make(
        self, keywords: Mapping[str, Any], kind: type, X: Any, make: Build, *models: Any
    ) -> list[Evaluation]:
        takes = tuple(kind.__annotations__)
        arguments.only_known(keywords, takes)
        passed = {name: value for name, value in keywords.items() if value is not None}
        return self._host.make(passed, takes, X, make, *models)

    def cross_validate(
        self, model: Any, X: Any, y: Any, **keywords: Unpack[FoldKeywords]
    ) -> Evaluation:
        """Fit a fresh copy of `model`, or of what the function `model` returns, on each fold."""

        def make(settings: Settings, fitter: Fitter, request: Request) -> list[Evaluation]:
            return build.cross_validate({settings.name: model}, X, y, settings, fitter, request)

        return self._make(keywords, FoldKeywords, X, make, model)[0]

    def compare(
        self, models: Mapping[str, Any], X: Any, y: Any, **keywords: Unpack[FoldKeywords]
    ) -> Comparison:
        """Cross-validate several models, given by name, on the very same folds."""
        named = isinstance(models, Mapping) and all(isinstance(n, str) and n for n in models)
        if not named or len(models) < 2 or "name" in keywords:
            raise GateUsageError(
                "compare takes two or more models by name: {'lr': ..., 'svm': ...}."
            )
        candidates: dict[str | None, Any] = {name: models[name] for name in models}
        return Comparison(
            self._make(
                keywords,
                FoldKeywords,
                X,
                lambda *how: build.cross_validate(candidates, X, y, *how),
                *candidates.values(),
            )
        )

    def holdout(
        self,
        model: Any,
        X_test: Any,
        y_test: Any,
        *,
        train: tuple[Any, Any] | None = None,
        **keywords: Unpack[RowKeywords],
    ) -> Evaluation:
        """Score a fitted model. `train` is the (X, y) that it learnt from."""
        return self._make(
            keywords,
            RowKeywords,
            X_test,
            lambda *how: [build.holdout(model, X_test, y_test, train, *how)],
            model,
        )[0]

    def predictions(
        self,
        y_true: Any,
        y_pred: Any = None,
        *,
        y_score: Any = None,
        y_train: Any = None,
        **keywords: Unpack[PredictionKeywords],
    ) -> Evaluation:
        """Score the output of any framework or service."""

        def make(settings: Settings, fitter: Fitter, request: Request) -> list[Evaluation]:
            return [given.predictions(y_true, y_pred, y_score, y_train, settings, fitter)]

        return self._make(keywords, PredictionKeywords, None, make)[0]

    def cluster(
        self, model: Any, X: Any, y: Any = None, **keywords: Unpack[ClusterKeywords]
    ) -> Evaluation:
        """Fit a clusterer on all rows. `y` holds known labels to compare the clusters with."""
        return self._make(
            keywords, ClusterKeywords, X, lambda *how: [build.cluster(model, X, y, *how)], model
        )[0]
