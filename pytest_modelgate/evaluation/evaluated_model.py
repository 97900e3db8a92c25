"""A model's predictions on held-out rows, and everything that can be asked of them."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pytest_modelgate.data.containers import column_names
from pytest_modelgate.data.dataset import Data, with_slices
from pytest_modelgate.data.folds import Split, spans
from pytest_modelgate.data.targets import with_positive
from pytest_modelgate.evaluation.cross_val_predictions import CrossValidator, CrossValPredictions
from pytest_modelgate.evaluation.prediction_source import PredictionSource, needs_a_model
from pytest_modelgate.evaluation.scorer_inputs import inputs_for
from pytest_modelgate.exceptions import GateUsageError, ModelError, UndefinedScore
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.outputs import first_offered
from pytest_modelgate.fitting.required_outputs import RequiredOutputs, RowSet
from pytest_modelgate.metrics.builtin import LABELS, METRICS, PROBABILITIES, SILHOUETTES
from pytest_modelgate.metrics.jackknife_blocks import FEWEST_WINDOWS, Blocks
from pytest_modelgate.metrics.score import Score, scorer_for
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.spec import MetricSpec
from pytest_modelgate.models.estimator_factory import EstimatorFactory
from pytest_modelgate.results import Curve
from pytest_modelgate.tasks.class_scores import are_probabilities
from pytest_modelgate.utils.array_cache import ArrayCache
from pytest_modelgate.utils.typing import Array
lazy from pytest_modelgate.evaluation.holdout_predictions import required_training_rows
lazy from pytest_modelgate.evaluation.per_query_data import by_query, judged_queries
lazy from pytest_modelgate.fitting.clustering import NOISE
lazy from pytest_modelgate.metrics.query_scorer import QueryData
lazy from pytest_modelgate.tasks.naive_forecasts import mase_scale


class EvaluatedModel:
    """The predictions and scores behind a user's `Evaluation`. The gates read this."""

    def __init__(
        self,
        source: PredictionSource,
        data: Data,
        split: Split,
        fitter: Fitter,
        given_name: str | None,
    ) -> None:
        if split.windows and "horizon" not in column_names(data.slices) + column_names(data.X):
            data = with_slices(data, {"horizon": split.windows.distance})
        self.source, self.data, self.split, self.fitter = source, data, split, fitter
        self.given_name = given_name
        self.curves: list[Curve] = []
        # All the evaluations of the comparison that this one is part of.
        self.rivals: list[EvaluatedModel] = []
        self._scores: dict[tuple[object, ...], Score] = {}
        self._queries: dict[RowSet, tuple[QueryData, list[slice]]] = {}
        self._samples = ArrayCache()

    @property
    def name(self) -> str:
        return self.given_name or self.source.name

    @property
    def default_metric(self) -> str:
        return MetricSpec.default(self.data.target).metric.name

    @cached_property
    def blocks(self) -> Blocks:
        data, split = self.data, self.split
        # Windows share their history as folds do, even if the forecasts were made elsewhere.
        has_folds = len(split.folds) > 1 or split.windows is not None
        blocks = Blocks(len(data), split.tested, data.groups, split.time, has_folds)
        if split.windows and len(split.windows.names) >= FEWEST_WINDOWS:
            return replace(blocks, windows=split.windows.of_row)
        return blocks

    @property
    def has_training_rows(self) -> bool:
        return self.source.kind == "cross-validation" or self.data.train is not None

    @cached_property
    def mase_scale(self) -> Array:
        """For a holdout's training rows, and then for each row of the data."""
        return mase_scale(self.data, self.split, self.has_training_rows)

    def measure(
        self,
        spec: MetricSpec,
        row_set: RowSet = "test",
        blocks: Blocks | None = None,
        scaled_as: EvaluatedModel | None = None,
    ) -> Score:
        """To pair the score with another evaluation's, pass its `blocks`, and it as `scaled_as`."""
        key = (replace(spec, negated=False), row_set, id(blocks or self.blocks))
        if key not in self._scores:
            scorer = scorer_for(spec, self.data.target)
            sample = self.sample(spec.methods(self.data.target), row_set, str(spec))
            self._require_probabilities(spec, sample)
            folds = self._folds(sample, row_set)
            if row_set == "train":
                blocks = Blocks(len(sample), sample.rows, None, None, len(folds) > 1)
            scorer.inputs = inputs_for(self.source, self.data, folds, row_set)
            if self.data.target.is_ranking:
                sample, folds = self.queries(row_set)
            elif spec.metric is METRICS["mase"]:
                sample = (scaled_as or self)._scaled(sample, row_set)
            self._scores[key] = Score(scorer, sample, folds, blocks or self.blocks)
        return self._scores[key]

    def _folds(self, sample: ScoringData, row_set: RowSet) -> list[slice]:
        if self.source.kind != "cross-validation":
            return spans([len(sample)])
        if row_set == "train":
            return spans(len(fold.train) for fold in self.split.folds)
        return self.split.spans

    def _data_of(self, row_set: RowSet) -> Data:
        is_apart = row_set == "train" and self.source.kind == "holdout"
        return required_training_rows(self.data) if is_apart else self.data

    def queries(self, row_set: RowSet = "test") -> tuple[QueryData, list[slice]]:
        """For a ranking: the queries that can be judged, and the slice that each fold tests."""
        if row_set not in self._queries:
            data, sample = self._data_of(row_set), self.sample(LABELS, row_set)
            if self.source.lists is None:
                self._queries[row_set] = by_query(data, sample, self._folds(sample, row_set))
            else:
                queries = judged_queries(data, self.source.lists, sample.rows)
                self._queries[row_set] = queries, spans([len(queries)])
        return self._queries[row_set]

    def _scaled(self, sample: ScoringData, row_set: RowSet) -> ScoringData:
        """A row whose series gives no scale gets no weight, and counts as unjudged."""
        start = 0 if row_set == "train" else len(self.mase_scale) - len(self.data)
        scale = self.mase_scale[start + sample.rows]
        usable = (scale > 0).reshape(len(scale), -1).all(1)
        if not usable.any():
            raise UndefinedScore(
                "mase is undefined: in the training rows the target never changes, or no two "
                "are a season apart"
            )
        weight = sample.weight if usable.all() else sample.weights * usable
        return replace(sample, scale=np.where(scale > 0, scale, np.inf), weight=weight)

    def _require_probabilities(self, spec: MetricSpec, sample: ScoringData) -> None:
        methods = spec.methods(self.data.target)
        ranking_is_enough = sample.method in methods and spec.threshold is None
        if sample.method != first_offered(methods, self.source.offers) and not ranking_is_enough:
            raise ModelError(
                f"{self.source.name}: predict_proba gave something that {spec} cannot score.\n"
                "Its output must be probabilities: from 0 to 1, and adding up to 1."
            )

    def sample(
        self, methods: tuple[str, ...] = LABELS, row_set: RowSet = "test", use: str = "This"
    ) -> ScoringData:
        method = first_offered(methods, self.source.offers)
        if method is None:
            raise GateUsageError(self._lacks(methods, use))
        output = self.source.output(row_set, method)
        # The scores of all classes and metrics share it, and with it what is counted from it.
        key = method, row_set
        return self._samples.get(output, key, lambda: self._sample(output, method, row_set))

    def _sample(self, output: Array, method: str, row_set: RowSet) -> ScoringData:
        if method == "predict_proba" and not are_probabilities(output, self.data.target):
            method = "decision_function"  # Raw margins still put the rows in order.
        data, rows = self._data_of(row_set), self.split.tested
        if data is not self.data:
            rows = np.arange(len(data))
        elif row_set == "train":
            rows = np.concatenate([fold.train for fold in self.split.folds])
        in_order = self.source.kind != "cross-validation"
        y_true, weight = (
            each if each is None or in_order else each[rows] for each in (data.y_true, data.weight)
        )
        assert y_true is not None
        data.target.check_predictions(output, lambda which: data.row_names(rows[which]))
        sample = ScoringData(self.data.target, rows, y_true, output, method, weight)
        return self._with_silhouettes(sample) if method in SILHOUETTES else sample

    def _with_silhouettes(self, sample: ScoringData) -> ScoringData:
        if np.isfinite(sample.y_pred).any():
            return sample.take(np.isfinite(sample.y_pred))
        found = len(set(self.source.output("test", "predict").tolist()) - {NOISE})
        causes = {0: "the model takes every row for noise", 1: "the model found only one cluster"}
        cause = causes.get(found, "each row is a cluster of its own, or X holds no distances")
        raise UndefinedScore(f"silhouette is undefined: {cause}")

    def _lacks(self, methods: tuple[str, ...], use: str) -> str:
        if self.source.why_no_scores and methods != LABELS:
            return f"{use} needs scores. {self.source.why_no_scores}"
        if self.source.kind == "predictions":
            if methods == LABELS:
                return f"{use} needs labels. Pass y_pred, or cut the scores with threshold=."
            if methods == PROBABILITIES and len(self.source.offers) > (
                LABELS[0] in self.source.offers
            ):
                return f"{use} needs probabilities, and y_score's are not from 0 to 1 with sum 1."
            return f"{use} needs scores, not labels. Pass y_score."
        advice = "Gate a metric of labels, or wrap the model in CalibratedClassifierCV."
        lacks = f"{use} needs {' or '.join(methods)}, which {self.source.name} does not have."
        return f"{lacks} {'Cut its scores with threshold=.' if methods == LABELS else advice}"

    def reframed(
        self, pos_label: object = None, slices: Any = None, name: str | None = None
    ) -> EvaluatedModel:
        """The same predictions, with settings that play no part in the fit."""
        data = replace(self.data, target=with_positive(self.data.target, pos_label))
        source = (
            self.source if data.target == self.data.target else self.source.with_other_positive()
        )
        other = EvaluatedModel(
            source, with_slices(data, slices), self.split, self.fitter, name or self.given_name
        )
        other.curves = self.curves
        return other

    def required_factory(self, use: str) -> EstimatorFactory:
        if self.source.kind == "predictions":
            raise needs_a_model()
        if not isinstance(self.source, CrossValPredictions) or self.source.kind == "clustering":
            raise GateUsageError(f"{use} fits the model again, so it needs cross_validate.")
        return self.source.factory

    def refitted(
        self,
        factory: EstimatorFactory,
        name: str,
        required: RequiredOutputs,
        split: Split | None = None,
    ) -> EvaluatedModel:
        """Another model on the same folds, or this one on other folds."""
        split = split or self.split
        (source,) = CrossValidator(self.fitter, self.data, split).fit({name: factory}, required)
        return EvaluatedModel(source, self.data, split, self.fitter, None)
