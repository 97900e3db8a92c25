"""Which models come out much the same from one training set to the next."""

import re
from typing import Any

from pytest_modelgate.models.introspection import last_step, parts_of

# Averages of many trees, convex losses and counts. A network or SGD can fail on one fold alone, and
# so can a search, or a single tree, that is torn between two choices.
_STEADY = re.compile(
    r"(lightgbm|xgboost)\.sklearn|sklearn\.(naive_bayes|discriminant_analysis|neighbors|svm"
    r"|linear_model\._(logistic|ridge)|ensemble\._(forest|gb|hist_gradient_boosting))"
)


def is_steady(model: Any) -> bool:
    predictors = [part for part in parts_of(last_step(model)) if hasattr(part, "fit")]
    return bool(predictors) and all(_STEADY.match(type(each).__module__) for each in predictors)
