"""How often the five data gates are red on sound rows, and how often they name a broken column.

python benchmarks/data_gates.py [runs]
"""

import sys

import numpy as np
import public_data
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from tabulate import tabulate

from pytest_modelgate import ModelGate
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluation import unwrapped
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.run_gates import judge_all
from pytest_modelgate.integration.markers import make_gate

LIMITS = {
    "same_schema": (),
    "max_missing": (0.1,),
    "max_unseen": (0.02,),
    "max_drift": (0.1,),
    "max_prediction_drift": (0.1,),
}
modelgate = ModelGate(
    lambda call: call.evaluate(Settings(**call.keywords), Fitter(), RequiredOutputs())
)


def red_verdicts(new, reference, model=None):
    names = list(LIMITS)[: 4 if model is None else 5]
    gates = [make_gate(name, LIMITS[name], {}) for name in names]
    evaluation = unwrapped(modelgate.data(new, reference=reference, model=model))
    (result,), problems = judge_all(gates, [evaluation], Context(None, None), True)
    assert not problems, problems
    return [verdict for verdict in result.verdicts if verdict.result == "failed"]


def two_samples(X, rows, rng):
    order = rng.permutation(len(X))
    return order[:rows], order[rows : 2 * rows]


def fitted(X, y):
    kind = HistGradientBoostingClassifier if y.nunique() == 2 else HistGradientBoostingRegressor
    numbers = ("passthrough", make_column_selector(dtype_include="number"))
    last = kind(max_iter=20, max_depth=4, random_state=0)
    return make_pipeline(make_column_transformer(numbers), last).fit(X, y)


def false_alarms(X, y, rows, runs):
    red = 0
    for seed in range(runs):
        old, new = two_samples(X, rows, np.random.default_rng(seed))
        model = fitted(X.iloc[old], y.iloc[old])
        red += bool(red_verdicts(X.iloc[new], X.iloc[old], model))
    return red / runs


def some(cells, share, rng):
    return rng.random(len(cells)) < share


# Each fault: the columns that it can befall, and what becomes of one.
FAULTS = {
    "units": ("number", lambda cells, rng: cells * rng.choice([0.001, 0.01, 2.54, 60, 1000])),
    "letter case": ("str", lambda cells, rng: cells.str.swapcase()),
    "a third blank": (None, lambda cells, rng: cells.mask(some(cells, 1 / 3, rng))),
    "-999 in a fifth": ("number", lambda cells, rng: cells.mask(some(cells, 0.2, rng), -999)),
    "swapped": (None, None),
    "constant": (None, lambda cells, rng: cells.iloc[rng.integers(len(cells))]),
    "numbers to text": ("number", lambda cells, rng: cells.astype(str)),
}


def named_first(X, fault, runs):
    """The share of runs that are red, with a broken column first in every red gate."""
    kind, change = FAULTS[fault]
    columns = list((X if kind is None else X.select_dtypes(kind)).columns)
    if not columns:
        return None
    found = 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        old, new = (X.iloc[rows] for rows in two_samples(X, 2000, rng))
        if change is None:
            one, other = broken = rng.choice(columns, 2, replace=False).tolist()
            new = new.rename(columns={one: other, other: one})
        else:
            broken = [columns[seed % len(columns)]]
            new = new.assign(**{broken[0]: change(new[broken[0]], rng)})
        firsts = [verdict.message.split("`")[1] for verdict in red_verdicts(new, old)]
        found += bool(firsts) and set(firsts) <= set(broken)
    return found / runs


def main(runs=100):
    sets = {name: getattr(public_data, name)() for name in ("adult", "housing", "mammography")}
    sizes = (500, 2000, 20_000)
    table = [
        [name, *(false_alarms(X, y, n, runs) if 2 * n <= len(X) else None for n in sizes)]
        for name, (X, y) in sets.items()
    ]
    print(tabulate(table, ["Red on sound rows", *sizes], floatfmt=".1%"), end="\n\n", flush=True)
    table = [[fault, *(named_first(X, fault, runs) for X, _ in sets.values())] for fault in FAULTS]
    print(tabulate(table, ["Red, and named first", *sets], floatfmt=".1%"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
