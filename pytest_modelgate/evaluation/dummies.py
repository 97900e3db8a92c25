"""The best that can be done without looking at X."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.evaluation import dummy_constants
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import ModelError, UndefinedScore
from pytest_modelgate.metrics.builtin import LABELS
from pytest_modelgate.metrics.confusion_counts import Counts, class_counts
from pytest_modelgate.metrics.count_scorer import CountScorer
from pytest_modelgate.metrics.decision_thresholds import slack
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.uncertainty import Expected, direction
from pytest_modelgate.utils.formatting import counted
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly
lazy from pytest_modelgate.evaluation import dummy_clusters

type Learner = Callable[[Data, Array], Array]
type Dummy = tuple[str, Callable[[], Score | Expected]]

# A user's loss may be lopsided, as the pinball loss is, and then so is the best constant.
_PERCENTILES = (1, 5, 10, 20, 30, 40, 60, 70, 80, 90, 95, 99)
_CLASSES_AT_EACH_END = 10
# What the dummies of an evaluation have learnt, which all its slices share.
_learnt: WeakKeyDictionary[EvaluatedModel, dict[object, Any]] = WeakKeyDictionary()


def strongest_dummy(
    evaluation: EvaluatedModel, score: Score, which: Array | slice | None = None
) -> tuple[str, Score | Expected]:
    """The best dummy on the rows of `score`, which stand at `which` among the tested rows."""
    sign, best = direction(score), None
    with quietly():
        for name, measure in _Dummies(evaluation, score, which):
            try:
                found = measure()
            except UndefinedScore, ModelError:  # A user's metric need not cope with a constant.
                continue
            if best is None or sign * (found.value - best[1].value) > 1e-12 * abs(found.value):
                best = name, found
    if best is None:
        raise UndefinedScore(f"{score.label} is undefined for every dummy")
    return best


class _Dummies:
    def __init__(
        self, evaluation: EvaluatedModel, score: Score, which: Array | slice | None
    ) -> None:
        self.evaluation, self.score = evaluation, score
        self.target, self.split = evaluation.data.target, evaluation.split
        methods = score.scorer.spec.methods(self.target)
        self.whole = self._once(methods, partial(evaluation.sample, methods))
        lengths = [len(fold.test) for fold in self.split.folds]
        folds = np.arange(len(lengths), dtype=np.int32)
        self.every_fold = self._once("folds", partial(np.repeat, folds, lengths))
        which = slice(None) if which is None else which
        self.sample, self.fold_of_row = self.whole.take(which), self.every_fold[which]

    def _once[T](self, key: object, make: Callable[[], T]) -> T:
        known = _learnt.setdefault(self.evaluation, {})
        if key not in known:
            known[key] = make()
        return known[key]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[Dummy]:
        if self.target.task == "regression":
            return self._numbers()
        if self.target.task == "clustering":
            return self._clusters()
        if self.score.metric.reads != LABELS:
            return self._scores()
        return self._labels()

    def _learnt(self, learn: Learner) -> Array:
        """What a dummy takes from the training rows of each fold."""
        data = self.evaluation.data
        sets = ((data, fold.train) for fold in self.split.folds)
        if data.train is not None:
            sets = ((each, np.arange(len(each))) for each in [data.train])
        key = (learn.func, learn.args) if isinstance(learn, partial) else learn
        return self._once(key, lambda: np.array([learn(*each) for each in sets]))

    @property
    def _has_a_past(self) -> bool:
        has_training_rows = (
            self.evaluation.source.kind == "cross-validation" or self.evaluation.data.train
        )
        return self.split.time is not None and bool(has_training_rows)

    def _scored(
        self, output: Array, method: str = "predict", chances: Array | None = None
    ) -> Score:
        sample = replace(self.sample, y_pred=output, method=method, chances=chances)
        return self.score.of_other(sample)

    def _constant(self, per_fold: Array, method: str = "predict") -> Score:
        return self._scored(per_fold[self.fold_of_row], method)

    def _on_average(self, draw: Callable[[np.random.Generator], Score]) -> Expected:
        random = np.random.default_rng(0)
        draws = int(np.clip(200_000 // self.sample.y_true.size, 3, 20))
        values = [draw(random).value for _ in range(draws)]
        return Expected(float(np.mean(values)), float(np.std(values, ddof=1) / draws**0.5))

    def _numbers(self) -> Iterator[Dummy]:
        learners: dict[str, Learner] = {
            "the mean": dummy_constants.mean,
            "the median": dummy_constants.median,
        }
        if self.score.metric.family == "custom":
            for each in _PERCENTILES:
                learners[f"percentile {each}"] = partial(dummy_constants.quantile, each / 100)
        if self.score.metric.name == "mape":
            learners["the best constant"] = dummy_constants.least_relative_error
        if self._has_a_past:
            learners["the last value"] = dummy_constants.last
        for name, learn in learners.items():
            yield name, partial(self._constant, self._learnt(learn))

    def _clusters(self) -> Iterator[Dummy]:
        if self.sample.method != "predict":
            for name, measure in dummy_clusters.references(self.evaluation):
                yield name, partial(self._once, name, measure)
            return
        found = self.sample.y_pred
        yield (
            "random clusters",
            partial(self._on_average, lambda r: self._scored(r.permutation(found))),
        )

    def _scores(self) -> Iterator[Dummy]:
        method, prior = self.sample.method, self._learnt(dummy_constants.prior)
        even = np.full_like(prior, _even_chance(self.sample))
        yield "the same score for all", partial(self._constant, even, method)
        ranking = self.score.metric.family == "ranking"
        # These averages rank classes against each other, which their shares alone can do.
        if not ranking or self.score.scorer.spec.average in ("micro", "samples"):
            yield "the class shares", partial(self._constant, prior, method)
        if ranking and self.score.metric.name != "roc_auc":
            # On few rows a random order does better than a tie: some positive gets lucky.
            shape = self.sample.y_pred.shape
            yield (
                "a random order",
                partial(self._on_average, lambda r: self._scored(r.random(shape), method)),
            )

    def _labels(self) -> Iterator[Dummy]:
        for name, chances in self._chances():
            yield name, partial(self._guessing, chances)

    def _chances(self) -> Iterator[tuple[str, Array]]:
        """Each dummy as the chance that it gives each class, in each fold."""
        prior, classes = self._learnt(dummy_constants.prior), self.target.classes
        if self.target.task == "multilabel":
            yield "the usual labels", (prior > 0.5).astype(float)
            yield "no label", np.zeros_like(prior)
            yield "every label", np.ones_like(prior)
            yield (
                "the commonest label set",
                self._learnt(dummy_constants.commonest_row).astype(float),
            )
            places = np.argsort(np.argsort(-prior, kind="stable"))
            for count in np.unique(np.geomspace(1, len(classes), 12).round().astype(int))[:-1]:
                yield (
                    f"the commonest {counted(int(count), 'label')}",
                    (places < count).astype(float),
                )
        elif self.target.task == "multioutput":
            yield "the commonest classes", _one_hot(prior.argmax(-1), len(classes))
            learners: dict[str, Learner] = {"the commonest row": dummy_constants.commonest_row}
            if not isinstance(classes[0], str):
                learners["the median"] = partial(dummy_constants.quantile, 0.5)
                learners["the mean"] = dummy_constants.class_nearest_the_mean
            for name, learn in learners.items():
                yield name, _one_hot(self._learnt(learn), len(classes))
        else:
            for position in self._constant_classes(prior):
                always = _one_hot(np.full(len(prior), position), len(classes))
                yield f"always {classes[position]!r}", always
            if np.ptp(prior.argmax(1)):
                yield "the commonest class", _one_hot(prior.argmax(1), len(classes))
        if self._has_a_past:
            last = self._learnt(dummy_constants.last)
            multilabel = self.target.task == "multilabel"
            yield (
                "the last value",
                last.astype(float) if multilabel else _one_hot(last, len(classes)),
            )
        yield "guessing by class share", prior
        yield "guessing evenly", np.full_like(prior, _even_chance(self.sample))
        if point := self.score.scorer.spec.point:
            label = self.score.scorer.label
            chances = np.full_like(prior, (1 - point[1]) / (len(classes) - 1))
            chances[:, self.target.shown_class if label is None else label] = point[1]
            yield "guessing at that rate", chances

    def _constant_classes(self, prior: Array) -> Array:
        """The classes worth always naming, commonest first. Each costs a pass over the rows."""
        ordered, scorer = np.argsort(-prior.mean(0), kind="stable"), self.score.scorer
        if scorer.label is not None:  # Against one class, all the others are alike.
            other = ordered[ordered != scorer.label][:1]
            return np.asarray(ordered[np.isin(ordered, [scorer.label, *other])])
        if not isinstance(scorer, CountScorer) or len(ordered) <= 2 * _CLASSES_AT_EACH_END:
            return ordered
        # For these metrics a constant's score follows the share of its class.
        by_size = np.argsort(self.score.sample.support, kind="stable")
        ends = [*by_size[:_CLASSES_AT_EACH_END], *by_size[-_CLASSES_AT_EACH_END:]]
        return np.asarray(ordered[np.isin(ordered, ends)])

    def _guessing(self, chances: Array) -> Score | Expected:
        scorer = self.score.scorer
        self._require_operating_point(chances)
        if isinstance(scorer, CountScorer) and scorer.takes_chances:
            return self._scored(self.fold_of_row, chances=chances)
        multilabel = self.target.task == "multilabel"
        if np.isin(chances, (0, 1)).all():
            return self._constant(chances.astype(np.int8) if multilabel else chances.argmax(-1))

        def draw(random: np.random.Generator) -> Score:
            guesses = [
                _guess(each, rows, multilabel, random)
                for each, rows in zip(chances, np.bincount(self.fold_of_row).tolist(), strict=False)
            ]
            return self._scored(np.concatenate(guesses))

        return self._on_average(draw)

    def _require_operating_point(self, chances: Array) -> None:
        """A dummy must meet the same condition as the model, or flag nothing."""
        scorer = self.score.scorer
        if scorer.spec.point is None:
            return
        guessed = replace(self.whole, y_pred=self.every_fold, method="predict", chances=chances)
        position = self.target.shown_class if scorer.label is None else scorer.label
        counts = Counts(*(count[:, position] for count in class_counts(guessed)))
        flags_nothing = not (counts.tp + counts.fp).any() and scorer.spec.point[0] == "at_precision"
        if slack(scorer.spec.point, counts)[0] < 0 and not flags_nothing:
            raise UndefinedScore("the dummy does not reach the operating point")


def _guess(chances: Array, rows: int, multilabel: bool, random: np.random.Generator) -> Array:
    if multilabel:
        return (random.random((rows, len(chances))) < chances).view(np.int8)
    if chances.ndim == 2:
        return np.column_stack([_guess(each, rows, False, random) for each in chances])
    return random.choice(len(chances), rows, p=chances / chances.sum())


def _even_chance(sample: ScoringData) -> float:
    return 0.5 if sample.target.task == "multilabel" else 1 / len(sample.target.classes)


def _one_hot(codes: Array, classes: int) -> Array:
    return np.asarray(codes[..., None] == np.arange(classes), float)
