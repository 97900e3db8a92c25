"""The adapter for scikit-learn's own estimators, which may still hold the user's code."""

import re
from typing import Any

from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.preprocessing import TargetEncoder

from pytest_modelgate.data.containers import is_from
from pytest_modelgate.models.adapter import Adapter, Capabilities
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.models.introspection import parts_of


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
        if (key := fingerprint(self.model)) is None:
            return Capabilities()
        return Capabilities(
            cache_key=key,
            is_thread_safe=not any(map(_must_run_alone, parts_of(self.model))),
            records_warnings=True,
            uses_processes=False,
            is_forest=type(self.model).__name__.startswith(("RandomForest", "ExtraTrees")),
        )


def _must_run_alone(part: Any) -> bool:
    """It has workers of its own, or uses state that threads share.

    liblinear and libsvm have one random generator, and newton-cd silences ConvergenceWarning.
    """
    settings = [vars(part).get(name) for name in ("solver", "param_grid", "param_distributions")]
    return (
        getattr(part, "n_jobs", None) not in (None, 1)
        or type(part).__name__ in ("LinearSVC", "LinearSVR")
        or getattr(part, "probability", None) is True
        or bool(re.search("liblinear|newton-cd|probability|n_jobs", repr(settings)))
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
