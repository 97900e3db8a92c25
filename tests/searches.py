"""Search results for the tests of ranking."""

import numpy as np
import pandas as pd


def searches(queries=80, seed=0):
    """Queries of uneven lengths, with their rows mixed, and something relevant in each."""
    random = np.random.default_rng(seed)
    query = random.permutation(np.repeat(np.arange(queries), random.integers(4, 16, queries)))
    X = pd.DataFrame(random.normal(size=(len(query), 3)), columns=["match", "clicks", "noise"])
    merit = X["match"] + X["clicks"] / 2 + random.normal(0, 0.6, len(query))
    best = merit == merit.groupby(query).transform("max")
    return X, np.maximum(np.digitize(merit, [0.7, 1.8]), best.to_numpy()), query


def ranking(evaluate, y, scores, query, **keywords):
    return evaluate.predictions(y, y_score=scores, groups=query, task="ranking", **keywords)
