"""Scoring a dummy's predictions on the same rows and folds as the model's."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.folds import Split
from pytest_modelgate.exceptions import UndefinedScore
from pytest_modelgate.metrics.confusion_counts import Counts, class_counts
from pytest_modelgate.metrics.count_scorer import CountScorer
from pytest_modelgate.metrics.decision_thresholds import slack
from pytest_modelgate.metrics.score import Score
from pytest_modelgate.metrics.scoring_data import ScoringData
from pytest_modelgate.metrics.uncertainty import Expected
from pytest_modelgate.utils.typing import Array

type Learner = Callable[[Data, Array], Array]
type Dummy = tuple[str, Callable[[], Score | Expected]]


@dataclass
class DummyScorer:
    data: Data
    split: Split
    # The model's score, and where its rows stand among all tested rows.
    score: Score
    which: Array | slice
    all_tested: ScoringData
    # Whether the folds run forward in time and the training rows are known.
    has_earlier_rows: bool
    # The scores of the same clusterer on points that have no clusters.
    on_random_points: Callable[[], Iterable[Dummy]]
    cache: dict[object, Any]

    def __post_init__(self) -> None:
        lengths = [len(fold.test) for fold in self.split.folds]
        folds = np.arange(len(lengths), dtype=np.int32)
        self.every_fold = self.cached("folds", partial(np.repeat, folds, lengths))
        is_scaled = self.score.sample.scale is not None
        self.sample = self.score.sample if is_scaled else self.all_tested.take(self.which)
        self.fold_of_row = self.every_fold[self.which]

    def cached[T](self, key: object, make: Callable[[], T]) -> T:
        if key not in self.cache:
            self.cache[key] = make()
        return self.cache[key]  # type: ignore[no-any-return]

    def fitted(self, learn: Learner) -> Array:
        """What a dummy learns from the training rows of each fold."""
        sets = ((self.data, fold.train) for fold in self.split.folds)
        if self.data.train is not None:
            sets = ((each, np.arange(len(each))) for each in [self.data.train])
        return self.cached(self.key_of(learn), lambda: np.array([learn(*each) for each in sets]))

    @staticmethod
    def key_of(learn: Learner) -> object:
        return (learn.func, learn.args) if isinstance(learn, partial) else learn

    def scored(self, y_pred: Array, method: str = "predict", chances: Array | None = None) -> Score:
        sample = replace(self.sample, y_pred=y_pred, method=method, chances=chances)
        return self.score.of_other(sample)

    def where_known(self, y_pred: Array) -> Score:
        """Takes a value for every tested row. Where it is NaN, the model gains no lead."""
        own = y_pred[self.which]
        return self.scored(np.where(np.isnan(own), self.sample.y_pred, own))

    def constant(self, per_fold: Array, method: str = "predict") -> Score:
        return self.scored(per_fold[self.fold_of_row], method)

    def random(
        self, draw: Callable[[np.random.Generator], Array], method: str = "predict"
    ) -> Expected:
        """The mean score of several draws of random predictions."""
        random = np.random.default_rng(0)
        draws = int(np.clip(200_000 // self.sample.y_true.size, 3, 20))
        values = [self.scored(draw(random), method).value for _ in range(draws)]
        return Expected(float(np.mean(values)), float(np.std(values, ddof=1) / draws**0.5))

    def guessing(self, chances: Array) -> Score | Expected:
        scorer = self.score.scorer
        self._require_operating_point(chances)
        if isinstance(scorer, CountScorer) and scorer.takes_chances:
            return self.scored(self.fold_of_row, chances=chances)
        multilabel = self.data.target.is_multilabel
        if np.isin(chances, (0, 1)).all():
            return self.constant(chances.astype(np.int8) if multilabel else chances.argmax(-1))

        def draw(random: np.random.Generator) -> Array:
            guesses = [
                _guess(each, rows, multilabel, random)
                for each, rows in zip(chances, np.bincount(self.fold_of_row).tolist(), strict=False)
            ]
            return np.concatenate(guesses)

        return self.random(draw)

    def _require_operating_point(self, chances: Array) -> None:
        """A dummy must meet the same condition as the model, or flag nothing."""
        scorer = self.score.scorer
        if scorer.spec.point is None:
            return
        guessed = replace(
            self.all_tested, y_pred=self.every_fold, method="predict", chances=chances
        )
        counts = Counts(*(count[:, scorer.scored_class] for count in class_counts(guessed)))
        flags_nothing = not (counts.tp + counts.fp).any() and scorer.spec.point[0] == "at_precision"
        if slack(scorer.spec.point, counts)[0] < 0 and not flags_nothing:
            raise UndefinedScore("the dummy does not reach the operating point")


def _guess(chances: Array, rows: int, multilabel: bool, random: np.random.Generator) -> Array:
    if multilabel:
        return (random.random((rows, len(chances))) < chances).view(np.int8)
    if chances.ndim == 2:
        return np.column_stack([_guess(each, rows, False, random) for each in chances])
    return random.choice(len(chances), rows, p=chances / chances.sum())
