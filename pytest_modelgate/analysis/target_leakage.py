"""Features that predict the target almost perfectly, alone or in a simple combination."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pytest_modelgate.data.containers import column_label, column_names, columns, take
from pytest_modelgate.data.dataset import Data
from pytest_modelgate.data.row_hashes import row_hashes
from pytest_modelgate.exceptions import UndefinedScore
from pytest_modelgate.utils.formatting import listed
from pytest_modelgate.utils.typing import Array
from pytest_modelgate.utils.user_code import quietly

# Balanced accuracy or R2, on rows that the probe did not learn from. Iris's best column gets 0.96.
ALONE, COMBINED_R2, COMBINED_ACCURACY = 0.98, 0.998, 0.99
FEWEST_ROWS, _FEWEST_OF_A_CLASS = 40, 100
_WEAK = 0.75
_MOST_ROWS, _MOST_CELLS = 20_000, 1_500_000
_MOST_COLUMNS, _MOST_OUTPUTS, _MOST_TERMS = 1_000, 20, 3


def target_leaks(data: Data, allow: tuple[object, ...]) -> tuple[list[str], list[str]]:
    """What is wrong, if anything, and notes on what was looked at."""
    data.columns(allow)  # A misspelt name would allow nothing.
    if data.train is not None and len(data.train) > len(data) and len(data) < 1_000:
        data = data.train
    names = [name for name in column_names(data.X) if name not in allow]
    if not names:
        return [], ["X has no columns to check, so only duplicate rows were looked for"]
    rows = _probed_rows(data, min(len(names), _MOST_COLUMNS))
    if len(rows) < FEWEST_ROWS:
        raise UndefinedScore(
            f"a leak cannot be told from luck on under {FEWEST_ROWS} distinct rows"
        )
    X, columns_of_y = take(data.X, rows), data.y_true[rows].reshape(len(rows), -1).T
    is_regression, half = data.target.is_numeric, _half(data, rows)
    notes = [f"only the first {_MOST_OUTPUTS} outputs were checked"] * (
        len(columns_of_y) > _MOST_OUTPUTS
    )
    alone: dict[Any, float] = {}
    sums: dict[str, float] = {}
    with quietly():
        for y_true in (each for each in columns_of_y[:_MOST_OUTPUTS] if np.ptp(each)):
            probe = _Probe(y_true, half, is_regression)
            table = columns(X, _screened(X, names, y_true, is_regression))
            scores = {name: probe.alone(_as_numbers(values)) for name, values in table.items()}
            alone |= {name: score for name, score in scores.items() if score >= ALONE}
            rest = {n: v for n, v in table.items() if n not in alone and v.dtype.kind in "biuf"}
            sums |= dict(probe.combined(rest, scores))
    measure = "R2" if is_regression else "balanced accuracy"
    leaks = []
    if alone:
        found = listed(
            f"{column_label(name)} ({measure} {score:.3f})" for name, score in alone.items()
        )
        leaks.append(f"The target is given away by {found}.")
    leaks += [f"The target is given away by {how} ({measure} {s:.3f})." for how, s in sums.items()]
    if leaks:
        leaks.append(
            "Drop what is not known at prediction time, or accept a column with allow=['its name']."
        )
    return leaks, notes


def _probed_rows(data: Data, width: int) -> Array:
    """Distinct rows, since a probe could memorise duplicates, with enough of each class."""
    most = int(np.clip(_MOST_CELLS // width, 2_000, _MOST_ROWS))
    rows = np.random.default_rng(0).permutation(len(data))
    if data.target.one_class_per_row:
        place_in_class = pd.Series(data.y_true[rows]).groupby(data.y_true[rows]).cumcount()
        rows = rows[np.argsort(place_in_class.to_numpy(), kind="stable")]
    rows = rows[:most]
    pairs = pd.DataFrame({"X": row_hashes(take(data.X, rows)), "y": row_hashes(data.y_true[rows])})
    return np.asarray(rows[~pairs.duplicated().to_numpy()])


def _half(data: Data, rows: Array) -> Array:
    """The rows to learn from, kept apart from the rest as the evaluation keeps its own."""
    half = np.zeros(len(rows), bool)
    if data.groups is not None:
        half = pd.factorize(data.groups[rows])[0] % 2 == 0
    elif data.time is not None:
        half = data.time[rows] < np.median(data.time[rows])
    if 0.2 <= half.mean() <= 0.8:
        return half
    return np.asarray(np.random.default_rng(0).permutation(len(rows)) % 2 == 0)


def _screened(X: Any, names: list[Any], y_true: Array, is_regression: bool) -> list[Any]:
    """Of very many columns, those that go most with the target."""
    if len(names) <= _MOST_COLUMNS or not (sparse.issparse(X) or isinstance(X, np.ndarray)):
        return names
    test = f_regression if is_regression else f_classif
    strength = np.nan_to_num(test(X if sparse.issparse(X) else np.nan_to_num(X), y_true)[0])
    return sorted(names, key=lambda name: -strength[name])[: _MOST_COLUMNS // 5]


def _as_numbers(values: pd.Series) -> Array:
    """Ranks, which keep the order of numbers and give text and missing values a place."""
    sortable = values if values.dtype.kind in "biufM" else values.astype(str)
    return np.asarray(pd.factorize(sortable, sort=True)[0], np.float32)


class _Probe:
    """Simple models that learn from one half of the rows and are scored on the other, both ways."""

    def __init__(self, y_true: Array, half: Array, is_regression: bool) -> None:
        self.y_true, self.is_regression = y_true, is_regression
        self.sides = [(half, ~half), (~half, half)]
        self.ranks = rankdata(y_true)

    def _score(self, model: Any, X: Array, y_true: Array) -> float:
        predicted = np.zeros(len(y_true))
        for learn, test in self.sides:
            if not np.ptp(y_true[learn]):
                return 0.0
            predicted[test] = model.fit(X[learn], y_true[learn]).predict(X[test])
        if self.is_regression:
            return float(1 - ((predicted - y_true) ** 2).mean() / y_true.var())
        sizes = np.bincount(y_true)
        # A class of a few rows says nothing either way.
        recalls = np.bincount(y_true, predicted == y_true)[sizes >= 5] / sizes[sizes >= 5]
        return float(recalls.mean()) if len(recalls) > 1 else 0.0

    def alone(self, feature: Array) -> float:
        if not np.ptp(feature):
            return 0.0
        # A category code may need a leaf for each of its values.
        values = len(np.unique(feature))
        leaves = values if values <= len(feature) / 10 else 0
        if self.is_regression:
            tree = DecisionTreeRegressor(max_leaf_nodes=max(64, leaves), random_state=0)
            # A tree cannot follow a trend into the other half; the order of the rows shows it.
            in_step = float(np.corrcoef(rankdata(feature), self.ranks)[0, 1] ** 2)
            learnt = self._score(tree, feature[:, None], self.ranks)
            return max(learnt, in_step if in_step >= COMBINED_R2 else 0)
        leaves = max(16, leaves, 4 * len(np.unique(self.y_true)))
        tree = DecisionTreeClassifier(
            max_leaf_nodes=leaves, class_weight="balanced", random_state=0
        )
        return self._score(tree, feature[:, None], self.y_true)

    def combined(
        self, table: dict[Any, pd.Series], alone: dict[Any, float]
    ) -> Iterator[tuple[str, float]]:
        """A weighted sum of up to three columns; for regression, a product or ratio too."""
        if len(table) < 2:
            return
        names = [column_label(name) for name in table]
        X = np.column_stack([each.to_numpy(float, na_value=np.nan) for each in table.values()])
        forms = {"a weighted sum of": (X, self.y_true.astype(float))}
        if self.is_regression and (self.y_true > 0).all():
            forms["a product or ratio of"] = (np.log(X), np.log(self.y_true))
        for form, (terms, y_true) in forms.items():
            terms = _standardised(terms)
            for chosen in _best_subsets(terms, _standardised(y_true[:, None])[:, 0]):
                if self.is_regression:
                    score = self._score(LinearRegression(), terms[:, chosen], y_true)
                else:
                    linear = LogisticRegression(C=1e6, class_weight="balanced")
                    score = self._score(linear, terms[:, chosen], self.y_true)
                # On few rows, easy classes can reach this score without a leak. So require many
                # rows, or columns that are each weak alone.
                enough = (
                    self.is_regression
                    or np.bincount(self.y_true)[self.y_true].min() >= _FEWEST_OF_A_CLASS
                    or max(alone[list(table)[at]] for at in chosen) < _WEAK
                )
                if score >= (COMBINED_R2 if self.is_regression else COMBINED_ACCURACY) and enough:
                    yield f"{form} {' and '.join(names[at] for at in sorted(chosen))}", score
                    return


def _standardised(X: Array) -> Array:
    X = np.where(np.isfinite(X), X, np.nan)
    return np.asarray(np.nan_to_num((X - np.nanmean(X, 0)) / np.nanstd(X, 0), posinf=0, neginf=0))


def _best_subsets(X: Array, y: Array) -> Iterator[list[int]]:
    """The pair of columns that fits best, then with the best third.

    All pairs are tried, since neither of `end` and `start` need go with `end - start` alone.
    """
    gram, links = X.T @ X / len(X), X.T @ y / len(X)
    own = np.diag(gram)
    spread = np.outer(own, own) - gram**2
    explained = (
        np.outer(links**2, own) + np.outer(own, links**2) - 2 * np.outer(links, links) * gram
    )
    fits = np.where(spread > 1e-12, explained / np.maximum(spread, 1e-12), -1)
    chosen = [int(at) for at in np.unravel_index(fits.argmax(), fits.shape)]
    if fits.max() < 0:
        return
    yield chosen
    while len(chosen) < min(_MOST_TERMS, X.shape[1]):
        rest = X - X[:, chosen] @ np.linalg.lstsq(X[:, chosen], X)[0]
        sizes = (rest**2).mean(0)
        chosen = [*chosen, int(np.where(sizes > 1e-12, (rest.T @ y) ** 2 / sizes, -1).argmax())]
        yield chosen
