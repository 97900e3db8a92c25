"""The same model under other seeds, to learn how far training alone moves its score."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from pytest_modelgate.evaluation.cross_val_predictions import CrossValPredictions
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.metrics.spec import MetricSpec

SEEDS = 5
# Far apart, since the members of an ensemble get consecutive seeds.
_STEP = 1009

_refits: WeakKeyDictionary[EvaluatedModel, list[EvaluatedModel]] = WeakKeyDictionary()


def under_other_seeds(evaluation: EvaluatedModel, spec: MetricSpec) -> list[EvaluatedModel]:
    """Empty if the model uses no randomness, or if the plugin does not fit it."""
    source = evaluation.source
    if not (isinstance(source, CrossValPredictions) and source.factory.uses_randomness):
        return []
    if evaluation not in _refits:
        required = replace(RequiredOutputs.of(spec), open_ended=True)
        seeds = ((source.factory.seed + at * _STEP) % 2**32 for at in range(1, SEEDS))
        _refits[evaluation] = [
            evaluation.refitted(
                source.factory.with_seed(seed), f"{evaluation.name} with seed {seed}", required
            )
            for seed in seeds
        ]
    return _refits[evaluation]
