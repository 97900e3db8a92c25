import itertools
import warnings

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.utils import all_estimators

from pytest_modelgate.models import cacheability
from pytest_modelgate.models.fingerprint import fingerprint
from pytest_modelgate.utils.user_code import seeded


def frame():
    return pd.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": pd.Categorical(["u", "v"])})


def variants():
    return [
        frame(),
        frame().rename(columns={"a": "A"}),
        frame()[["b", "a", "c"]],
        frame().astype({"a": "int32"}),
        frame().astype({"a": "Int64"}),
        frame().astype({"a": "int64[pyarrow]"}),
        frame().astype({"b": object}),
        frame().assign(a=[1, 3]),
        frame().assign(b=["x", "z"]),
        frame().assign(b=["xy", ""]),
        frame().assign(b=["x", None]),
        frame().assign(b=["x", "nan"]),
        frame().assign(c=pd.Categorical(["u", "v"], ["v", "u"])),
        frame().assign(c=pd.Categorical(["u", "v"], ordered=True)),
        frame().assign(c=pd.Categorical(["u", "v"], ["u", "v", "w"])),
        frame().set_axis([1, 0]),
        pd.Series([[1], [2]], dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
        pd.Series([[1], [3]], dtype=pd.ArrowDtype(pa.list_(pa.int64()))),
        pl.from_pandas(frame()),
        pl.from_pandas(frame().assign(a=[1, 3])),
        pl.Series("a", [1.0, None]),
        pl.Series("a", [1.0, np.nan]),
        pl.Series("a", ["u"], pl.Enum(["u", "v"])),
        pl.Series("a", ["u"], pl.Enum(["v", "u"])),
        np.zeros((2, 3)),
        np.zeros((3, 2)),
        np.zeros((2, 3), np.int64),
        np.array([[1, 2], [3, 4]]),
        np.array([[1, 2], [3, 4]]).T,
        np.array([1, "1"], object),
        np.array(["1", 1], object),
        np.array(["2020-01-01"], "datetime64[D]"),
        sparse.csr_array([[0, 1], [0, 0]]),
        sparse.csc_array([[0, 0], [1, 0]]),
        sparse.csr_array([[0, 1, 0], [0, 0, 0]]),
        1,
        1.0,
        True,
        "1",
        np.float32(1),
        np.log1p,
        np.expm1,
        {1: 2},
        {"1": 2},
        [["a"], "b"],
        ["a", ["b"]],
    ]


def test_values_that_differ_in_anything_have_different_fingerprints():
    marks = [fingerprint(value) for value in variants()]
    assert None not in marks
    assert len(set(marks)) == len(marks)
    assert marks == [fingerprint(value) for value in variants()]


def test_every_piece_of_a_large_array_counts_in_its_own_place():
    values = np.zeros(2**25 + 1, np.uint8)
    marks = [fingerprint(values)]
    for at in (0, 2**24 - 1, 2**24, 2**25 - 1, 2**25):
        values[at] = 1
        marks.append(fingerprint(values))
        values[at] = 0
    assert len(set(marks)) == len(marks)
    assert fingerprint(values) == marks[0]


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(PLAIN, min_size=2, max_size=5))
def test_plain_values_share_a_fingerprint_only_if_they_are_the_same(values):
    for one, other in itertools.combinations(values, 2):
        assert (fingerprint(one) == fingerprint(other)) == (repr(one) == repr(other))


class Frame(pd.DataFrame):
    pass


@pytest.mark.parametrize(
    "value",
    [
        Frame({"a": [1]}),
        pd.Series([object()]),
        np.ma.masked_array([1]),
        np.frompyfunc(abs, 1, 1),
        np.random.RandomState(0),
        len,
        xgboost.XGBClassifier(objective=len),
        lightgbm.LGBMClassifier(fs="splits.json"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_is_not_on_the_list_has_no_fingerprint(value):
    assert fingerprint(value) is None


def test_an_untouched_scikit_learn_counts_as_unpatched():
    assert cacheability.is_unpatched()


def _result(estimator, X, y):
    estimator.fit(X, y)
    method = next(m for m in ("predict", "transform", "fit_predict") if hasattr(estimator, m))
    result = getattr(estimator, method)(X)
    return result.toarray() if sparse.issparse(result) else result


def test_every_listed_estimator_depends_on_its_arguments_alone():
    """Those that need arguments or another kind of input are built of, or like, these."""
    X, y = (each[::5] for each in load_iris(return_X_y=True))
    small = {
        "n_estimators": 3,
        "max_iter": 5,
        "n_components": 2,
        "n_clusters": 2,
        "random_state": 0,
    }
    tried = set()
    for name, kind in all_estimators():
        if not cacheability.is_listed_class(kind):
            continue
        with warnings.catch_warnings(action="ignore"):
            try:
                estimator = kind()
                estimator.set_params(
                    **{k: v for k, v in small.items() if k in estimator.get_params()}
                )
                with seeded(1):
                    first = _result(clone(estimator), X, y)
            except Exception:
                continue
            with seeded(2):
                np.testing.assert_array_equal(first, _result(clone(estimator), X, y), name)
        assert fingerprint(estimator) is not None, name
        tried.add(name)
    assert len(tried) > 120
