"""Learning and validation curves: the same evaluation again, with one thing varied."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.data.folds import Fold
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.results import Curve
from pytest_modelgate.utils import arguments
from pytest_modelgate.utils.formatting import did_you_mean

_SHARES = np.linspace(0.1, 1, 5)


def learning_curve(
    evaluation: EvaluatedModel, spec: MetricSpec, sizes: Iterable[float] | None
) -> pd.DataFrame:
    factory = evaluation.required_factory("A learning curve")
    split, time = evaluation.split, evaluation.split.time
    max_rows = min(len(fold.train) for fold in split.folds)
    counts = sorted({_rows(size, max_rows) for size in (_SHARES if sizes is None else sizes)})
    # The first rows of a file are seldom a fair sample; a time series uses its latest rows.
    shuffler = np.random.RandomState(evaluation.fitter.seed)
    orders = [
        shuffler.permutation(fold.train) if time is None else fold.train for fold in split.folds
    ]

    def trained_on(count: int) -> EvaluatedModel:
        folds = [
            Fold(fold.test, fold.rows, order[:count] if time is None else order[-count:])
            for fold, order in zip(split.folds, orders, strict=True)
        ]
        name = f"{evaluation.name} on {count:,} rows"
        return evaluation.refitted(
            factory, name, RequiredOutputs.of(spec, "train"), replace(split, folds=folds)
        )

    return _curve(evaluation, spec, "rows", counts, map(trained_on, counts))


def _rows(size: Any, max_rows: int) -> int:
    value = arguments.positive("A size", size)
    count = int(value) if isinstance(size, Integral) else int(value * max_rows)
    if not 1 <= count <= max_rows:
        raise GateUsageError(
            f"A size is a share up to 1.0, or a number of rows up to {max_rows:,}, not {size!r}."
        )
    return count


def validation_curve(
    evaluation: EvaluatedModel, param: str, values: Iterable[Any], spec: MetricSpec
) -> pd.DataFrame:
    factory = evaluation.required_factory("A validation curve")
    known = factory.example.get_params() if hasattr(factory.example, "get_params") else {}
    if param not in known:
        nested = [name for name in known if name.endswith(f"__{param}")]
        hint = f" Did you mean {nested[-1]}?" if nested else did_you_mean(param, known)
        raise GateUsageError(f"{evaluation.name} has no parameter {param!r}.{hint}")

    def with_value(value: Any) -> EvaluatedModel:
        varied = EstimatorFactory(
            lambda: factory.fresh().set_params(**{param: value}), factory.seed, factory.params
        )
        name = f"{evaluation.name} with {param}={value}"
        return evaluation.refitted(varied, name, RequiredOutputs.of(spec, "train"))

    points = list(values)
    return _curve(evaluation, spec, param, points, map(with_value, points))


def _curve(
    evaluation: EvaluatedModel,
    spec: MetricSpec,
    varied: str,
    points: list[Any],
    variants: Iterable[EvaluatedModel],
) -> pd.DataFrame:
    if not points:
        raise GateUsageError(f"The curve has no points. Give at least one value for {varied}.")
    scores = [(each.measure(spec, "train").value, each.measure(spec)) for each in variants]
    train = [value for value, _ in scores]
    test, error = [score.value for _, score in scores], [score.error for _, score in scores]
    plain = [p.item() if isinstance(p, np.generic) else p for p in points]
    numeric = all(type(point) in (int, float) and np.isfinite(point) for point in plain)
    shown = plain if numeric else list(map(str, plain))
    evaluation.curves.append(Curve(varied, str(spec), shown, train, test, error))
    sign = spec.sign
    columns = {"train": np.multiply(train, sign), "test": np.multiply(test, sign), "error": error}
    return pd.DataFrame(
        columns,
        pd.Index(points, name=varied, tupleize_cols=False, dtype=None if numeric else object),
    )
