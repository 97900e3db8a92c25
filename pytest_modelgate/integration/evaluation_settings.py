"""What an evaluation was made from, and which of a test's settings it can still obey."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pytest
from sklearn.base import BaseEstimator

from pytest_modelgate.data.containers import column_names
from pytest_modelgate.data.settings import KEYWORDS
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.integration.fixture_resolver import fixture_value
from pytest_modelgate.integration.markers import ROLES
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.utils.formatting import did_you_mean
lazy from pytest_modelgate.evaluation.first_folds import on_all_folds

# In a marker, text for one of these names a column of X or else a fixture.
_MAY_NAME_A_FIXTURE = ("cv", "groups", "time", "sample_weight", "slices", "classes", "series")
# These play no part in a fit, so an evaluation that is made already can still take them.
_LATE = ("pos_label", "slices", "name")


@dataclass(frozen=True)
class EvaluationSettings:
    # The keywords of its kind of evaluation; the markers' settings then; and what it was given.
    takes: tuple[str, ...]
    seen: dict[str, Any]
    used: dict[str, Any]
    # The models in the call, and the fixtures that the caller used.
    models: tuple[Any, ...]
    inputs: frozenset[str]

    def stands_for(self, model: Any, fixture: str | None, equal_will_do: bool) -> bool:
        """Whether it is of this model, or could be of one that was derived from it."""
        if any(_same(each, model) if equal_will_do else each is model for each in self.models):
            return True
        ours, theirs = _predictors(self.models), _predictors(model)
        unrelated = ours and theirs and ours.isdisjoint(theirs)
        return not unrelated and (fixture is None or fixture in self.inputs)

    def with_settings(
        self,
        evaluation: EvaluatedModel,
        settings: dict[str, Any],
        request: pytest.FixtureRequest | None,
    ) -> EvaluatedModel:
        """A received evaluation under the settings of the test that receives it."""
        late = {}
        for name, value in settings.items():
            if name not in self.takes or self.seen.get(name) is value:
                continue
            if _same(self.used.get(name), value) or (name == "name" and evaluation.rivals):
                continue
            if name not in _LATE or name in self.used:
                how = "with another value" if name in self.used else "without it"
                raise GateUsageError(
                    f"This test sets {name}=, and the evaluation that it receives was made before, "
                    f"{how}. Pass {name}= where the fixture makes it, or evaluate in the test."
                )
            late[name] = resolved(name, value, evaluation.data.X, request)
        return on_all_folds(evaluation).reframed(**late) if late else evaluation


def require_used(
    own: frozenset[str], origins: Iterable[EvaluationSettings], only_received: bool
) -> None:
    """A setting on the test itself that nothing obeys was meant to change what is judged."""
    taken = {name for origin in origins for name in origin.takes}
    if unused := sorted(own.intersection(KEYWORDS) - taken):
        raise GateUsageError(
            f"This test sets {unused[0]}=, which its kind of evaluation does not take. "
            "Leave it out, or evaluate in another way."
        )
    if only_received and (unused := sorted(own.intersection(ROLES))):
        raise GateUsageError(
            f"This test sets {unused[0]}=, and also receives an evaluation, which the gates would "
            f"judge instead. Leave out {unused[0]}=, or the fixture that gives the evaluation."
        )


def resolved(name: str, value: Any, X: Any, request: pytest.FixtureRequest | None) -> Any:
    """A marker's setting, with a fixture's name replaced by its value."""
    if name not in _MAY_NAME_A_FIXTURE or not isinstance(value, str):
        return value
    try:
        return value if value in column_names(X) else fixture_value(request, value)
    except GateUsageError as error:
        hint = did_you_mean(value, map(str, column_names(X))) or f" {error}"
        raise GateUsageError(f"{name}={value!r} names no column of X.{hint}") from None


def _predictors(value: Any) -> set[type]:
    """The classes of the estimators in it that predict, pipelines aside."""
    if isinstance(value, list | tuple):
        return set().union(*map(_predictors, value))
    if not isinstance(value, BaseEstimator):
        return set()
    own = {type(value)} if hasattr(value, "predict") and not hasattr(value, "steps") else set()
    return own | _predictors(list(value.get_params(deep=False).values()))


def _same(one: Any, other: Any) -> bool:
    return one is other or ((key := fingerprint(one)) is not None and key == fingerprint(other))
