"""The adapter for a model. A new kind of model is one module and one entry here."""

from typing import Any

from pytest_modelgate.models.adapter import Adapter
from pytest_modelgate.models.boosters import BoosterAdapter
from pytest_modelgate.models.functions import FunctionAdapter, TrainFunctionAdapter
from pytest_modelgate.models.introspection import last_step
from pytest_modelgate.models.rankers import RankerAdapter
from pytest_modelgate.models.scikit_learn import ScikitLearnAdapter
from pytest_modelgate.models.statsmodels_results import StatsmodelsAdapter
from pytest_modelgate.models.torch_modules import TorchAdapter
from pytest_modelgate.models.transformers_pipelines import TransformersAdapter

# The first one that accepts a model is used.
ADAPTERS: list[type[Adapter]] = [
    RankerAdapter,
    ScikitLearnAdapter,
    BoosterAdapter,
    StatsmodelsAdapter,
    TorchAdapter,
    TransformersAdapter,
    TrainFunctionAdapter,
    FunctionAdapter,
    Adapter,
]


def adapter_for(model: Any) -> Adapter:
    return next(adapter for adapter in ADAPTERS if adapter.accepts(model))(model)


def is_fitted(model: Any) -> bool:
    return adapter_for(last_step(model)).is_fitted()
