"""Which models come out much the same from one training set to the next."""

import re
from typing import Any

from pytest_modelgate.models.introspection import last_step, parts_of
from pytest_modelgate.models.reachable_objects import is_own

# Only averages of many trees. A network, SGD, a search or a clustering can fail on one fold alone,
# and so can a linear model, if that fold trains on one extreme row.
_STEADY = re.compile(r"(lightgbm|xgboost)\.sklearn|sklearn\.ensemble\._(forest|gb|hist_gradient)")
_STEADY_STEPS = re.compile(r"sklearn\.(pipeline|compose|preprocessing|impute|feature_extraction)")
# With larger steps, boosting can diverge.
_MOST_LEARNING_RATE = 0.3


def is_steady(model: Any) -> bool:
    predictors = [part for part in parts_of(last_step(model)) if hasattr(part, "fit")]
    steps = (type(part).__module__ for part in parts_of(model) if hasattr(part, "transform"))
    return (
        bool(predictors)
        and all(map(_is_steady_predictor, predictors))
        and all(_STEADY_STEPS.match(each) or is_own(each) for each in steps)
    )


def _is_steady_predictor(model: Any) -> bool:
    if not _STEADY.match(type(model).__module__):
        return False
    params = model.get_params(deep=False)
    rates = (params.get(name) or 0 for name in ("learning_rate", "eta"))
    return all(rate <= _MOST_LEARNING_RATE for rate in rates)
