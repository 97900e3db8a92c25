"""Distances against scipy's, chance against shuffled rows, and equal values saved in other ways."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import cityblock
from scoring import holds, mark, verdict_of

from pytest_modelgate.analysis.drift import distances
from pytest_modelgate.analysis.drift.distances import Sizes, Tally
from pytest_modelgate.analysis.drift.plot_data import column_pictures
from pytest_modelgate.evaluation.evaluation import unwrapped

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
cell = st.integers(-3, 3).map(float) | st.floats(width=32)
cells = st.lists(cell, min_size=1, max_size=40).map(np.array)
LIMITS = (mark.max_missing(0.1), mark.max_unseen(0.02), mark.max_drift(0.1))


@seeded
@given(cells, cells)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_distance_of_numbers_is_scipys_with_missing_as_the_largest(old, new):
    found = distances.kolmogorov_smirnov(Tally.of(old, new), Sizes(len(old), len(new)))
    filled = (np.nan_to_num(side, nan=1e99, posinf=1e98, neginf=-1e98) for side in (old, new))
    assert found.value == pytest.approx(stats.ks_2samp(*filled, method="asymp").statistic)


@settings(seeded, max_examples=20)
@given(seed=st.integers(0, 1000))
def test_the_gates_report_the_plain_shares(evaluate, seed):
    rng = np.random.default_rng(seed)
    old = pd.Series(rng.choice(["a", "b", "c", None], 900, p=rng.dirichlet([5] * 4)))
    new = pd.Series(rng.choice(["a", "b", "c", "d", None], 700, p=rng.dirichlet([5] * 5)))
    shares = [side.fillna("-").value_counts(normalize=True) for side in (old, new)]
    expected = [
        max(0, new.isna().mean() - old.isna().mean()),
        (new == "d").mean(),
        cityblock(*shares[0].align(shares[1], fill_value=0)) / 2,
    ]
    evaluation = evaluate.data(new, reference=old)
    assert [verdict_of(evaluation, each).score for each in LIMITS] == pytest.approx(expected)


@pytest.mark.parametrize("categories", [2, 12])
def test_the_variation_by_chance_is_that_of_shuffled_rows(categories):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, categories, 1500).astype(float)
    shuffled = (rng.permutation(rows) for _ in range(400))
    shifts = [
        distances.total_variation(Tally.of(each[:1000], each[1000:]), Sizes(1000, 500))
        for each in shuffled
    ]
    values = [shift.value for shift in shifts]
    assert shifts[0].expected == pytest.approx(np.mean(values), rel=0.08)
    assert 1 < shifts[0].chance(1) / np.quantile(values, 0.99) < 2


def test_many_rare_categories_are_not_drift_unless_they_move(evaluate):
    rng = np.random.default_rng(0)
    old, new, half = (rng.integers(0, top, 2000).astype(str) for top in (400, 400, 200))
    assert holds(evaluate.data(new, reference=old), LIMITS[2])
    assert not holds(evaluate.data(half, reference=old), LIMITS[2])


def test_chance_allows_for_the_number_of_columns(evaluate):
    old, new = np.random.default_rng(0).normal(size=(2, 500, 300))
    verdict = verdict_of(evaluate.data(new, reference=old), LIMITS[2])
    assert (verdict.score > 0.1, verdict.result) == (True, "passed")


def table(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "price": rng.choice([0.1, 0.2, 0.3, np.nan], 400),
            "count": pd.array(rng.choice([1, 2, 3, None], 400), "Int64"),
            "flag": rng.choice([True, False, None], 400),
            "word": rng.choice(["x", "y", None], 400),
            "wait": pd.to_timedelta(rng.integers(0, 9, 400), unit="s"),
            "when": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 10**7, 400), unit="s"),
        }
    )


SAVED = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "arrow dictionaries": lambda X: pa.Table.from_pandas(X.astype({"word": "category"})),
    "categorical": lambda X: X.astype("category"),
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "arrow dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "array": lambda X: X.to_numpy(),
    "records": lambda X: X.to_dict("records"),
    "float32": lambda X: X.astype({"price": "float32"}),
    "rounding": lambda X: X.assign(price=X.price + 0.7 - 0.7),
    "decimals": lambda X: X.assign(price=X.price.map(lambda p: Decimal(str(p)), "ignore")),
    "another order": lambda X: X.iloc[::-1, ::-1],
}


def scores(evaluation):
    assert holds(evaluation, mark.same_schema)
    verdicts = [verdict_of(evaluation, marker) for marker in LIMITS]
    return [{part.name: part.score for part in verdict.parts} for verdict in verdicts]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_how_values_are_saved_changes_nothing(evaluate, save):
    old, new = table(0), table(1)
    expected = scores(evaluate.data(new, reference=old))
    assert scores(evaluate.data(save(new), reference=old)) == expected
    assert scores(evaluate.data(new, reference=save(old))) == expected


def test_a_sparse_matrix_equals_its_array(evaluate):
    old, new = (sparse.random_array((300, 6), density=0.2, rng=seed) for seed in (0, 1))
    expected = scores(evaluate.data(new.toarray(), reference=old.toarray()))
    assert scores(evaluate.data(new, reference=old.tocsr())) == expected


@settings(seeded, max_examples=40)
@given(old=cells, new=cells, show_rows=st.booleans())
def test_a_picture_holds_every_row_once(evaluate, old, new, show_rows):
    for sides in ((old, new), (old.astype(str), new.astype(str))):
        evaluation = evaluate.data(sides[1], reference=sides[0])
        (picture,) = column_pictures(unwrapped(evaluation), [0], show_rows)
        assert np.sum([bar[1:] for bar in picture["bars"]], 0) == pytest.approx([1, 1], abs=1e-3)


@seeded
@given(old=cells, new=cells)
def test_any_numbers_get_a_verdict(evaluate, old, new):
    evaluation = evaluate.data(np.tile(new, 3), reference=np.tile(old, 3))
    for marker in LIMITS:
        verdict = verdict_of(evaluation, marker)
        assert 0 <= verdict.score <= 1
        assert verdict.result == "failed" or verdict.score <= 3 * verdict.limit
