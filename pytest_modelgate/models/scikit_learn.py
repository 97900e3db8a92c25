"""The adapter for scikit-learn's own estimators, which may still hold the user's code."""

import re
from numbers import Integral
from typing import Any

from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.models.adapter import Adapter, Capabilities
from pytest_modelgate.models.cacheability import is_booster
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.introspection import parts_of

_THREADS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")


class ScikitLearnAdapter(Adapter):
    @staticmethod
    def accepts(model: Any) -> bool:
        return is_from("sklearn", model)

    def _is_fitted_after_all(self) -> bool:
        """A FixedThresholdClassifier around a fitted model needs no fit of its own."""
        return hasattr(self.model, "classes_")

    def uses_randomness(self) -> bool:
        has_seed = any(hasattr(part, "random_state") for part in parts_of(self.model))
        return has_seed or fingerprint(self.model) is None

    def capabilities(self) -> Capabilities:
        return library_capabilities(self.model)


def library_capabilities(model: Any) -> Capabilities:
    """The defaults, unless it is made of scikit-learn's and the boosters' code alone."""
    if (key := fingerprint(model)) is None:
        return Capabilities()
    is_forest = type(model).__name__.startswith(("RandomForest", "ExtraTrees"))
    is_usual_booster = is_booster(model) and model.objective in (None, "binary:logistic")
    return Capabilities(
        cache_key=key,
        is_thread_safe=not any(map(_must_run_alone, parts_of(model))),
        records_warnings=True,
        uses_processes=False,
        is_forest=is_forest,
        predicts_likeliest=is_forest or is_usual_booster,
    )


def thread_settings(booster: Any) -> dict[str, int | None]:
    """Its number of threads, under each name that it is given by."""
    params = booster.get_params(deep=False)
    given = {name: params[name] for name in _THREADS if isinstance(params.get(name), Integral)}
    return {"n_jobs": None} | given


def _must_run_alone(part: Any) -> bool:
    """It has workers of its own, or uses state that threads share.

    liblinear and libsvm have one random generator, and newton-cd silences ConvergenceWarning.
    """
    if is_booster(part):
        return any((count or 0) > 1 for count in thread_settings(part).values())
    settings = [vars(part).get(name) for name in ("solver", "param_grid", "param_distributions")]
    return (
        getattr(part, "n_jobs", None) not in (None, 1)
        or type(part).__name__ in ("LinearSVC", "LinearSVR")
        or getattr(part, "probability", None) is True
        or bool(re.search("liblinear|newton-cd|probability|n_jobs|thread", repr(settings)))
    )


def with_seeded_encoders(model: Any, seed: int, stratify: bool) -> Any:
    """A TargetEncoder has no seed, and shuffles by the global generator unless given a splitter."""
    for part in parts_of(model):
        if (
            isinstance(part, TargetEncoder)
            and isinstance(part.cv, int)
            and vars(part).get("shuffle", "deprecated") == "deprecated"
            and vars(part).get("random_state", "deprecated") == "deprecated"
        ):
            has_classes = stratify and part.target_type != "continuous"
            splitter = StratifiedKFold if has_classes else KFold
            part.cv = splitter(part.cv, shuffle=True, random_state=seed)
    return model
