"""Input past a limit is refused before any fit, and in little memory."""

import tracemalloc

import numpy as np
import pytest
from pytest import mark
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold, LeaveOneOut, TimeSeriesSplit

from pytest_modelgate.data.packed_folds import Replays

X, y = np.arange(1200.0)[:, None], np.arange(1200) % 2


class NeverFitted(DummyClassifier):
    def fit(self, X, y):
        raise AssertionError("fitted")


def test_too_many_slices_are_refused_before_a_fit(judge):
    outcome = judge(lambda m: m.cross_validate(NeverFitted(), X, y), mark.min_f1(0.5, by=0))
    outcome.assert_refused("min_f1: by=0 gives 1,200 slices, and the limit is 500")


def test_too_many_columns_to_search_are_refused_before_a_fit(judge):
    wide = np.zeros((20, 2001))
    outcome = judge(
        lambda m: m.cross_validate(NeverFitted(), wide, y[:20]), mark.max_slice_drop("f1", 0.1)
    )
    outcome.assert_refused("There are 2,001 columns to search")


def test_a_gate_for_another_evaluation_refuses_nothing(judge):
    def body(modelgate):
        modelgate.cross_validate(DummyClassifier(), X, y, name="fine")
        modelgate.cross_validate(DummyClassifier(), X // 600, y, name="coarse")

    judge(body, mark.min_accuracy(0.1, by=0, only="coarse")).assert_passed()


@pytest.mark.parametrize("cv", [KFold(3), KFold(40, shuffle=True), TimeSeriesSplit(4)], ids=repr)
@pytest.mark.parametrize("kind", [np.asarray, np.ndarray.tolist])
def test_a_generator_gives_the_same_folds_each_time(cv, kind):
    pairs = list(cv.split(X))
    generator, replays = ((kind(train), kind(test)) for train, test in pairs), Replays()
    for _ in range(2):
        for replayed, pair in zip(replays.of(generator), pairs, strict=True):
            assert all(map(np.array_equal, replayed, pair, strict=True))


def test_leave_one_out_pairs_are_kept_in_little_memory():
    replays = Replays()
    tracemalloc.start()
    try:
        folds = sum(1 for _ in replays.of(LeaveOneOut().split(X)))
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert kept < folds * len(X)  # Listing the rows takes eight times that.
