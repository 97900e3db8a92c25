"""Outputs that a hint or a plot may use: those that cost no fit and no call of the model."""

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.metrics.scoring_data import ScoringData


def at_hand(evaluation: EvaluatedModel, methods: tuple[str, ...]) -> ScoringData | None:
    source = evaluation.source
    ready = tuple(method for method in methods if method in source.offers and source.has(method))
    sample = evaluation.sample(ready) if ready else None
    # A predict_proba that gives raw margins is treated as a decision function.
    return sample if sample is not None and sample.method in methods else None
