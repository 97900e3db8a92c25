"""Model quality gates for pytest."""

lazy from pytest_modelgate.api import ModelGate
lazy from pytest_modelgate.evaluation.comparison import Comparison
lazy from pytest_modelgate.evaluation.evaluation import Evaluation
lazy from pytest_modelgate.exceptions import GateFailed, GateUsageError, ModelError
lazy from pytest_modelgate.metrics.decorator import metric

__all__ = [
    "Comparison",
    "Evaluation",
    "GateFailed",
    "GateUsageError",
    "ModelError",
    "ModelGate",
    "metric",
]
