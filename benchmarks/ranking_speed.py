"""Scoring a ranking, against sorting its rows by query and score. All times are CPU times."""

import time
import tracemalloc

import numpy as np
from tabulate import tabulate
from without_skill import modelgate


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def measured(rows, repeats):
    random = np.random.default_rng(0)
    query, scores = random.integers(0, rows // 50, rows), random.random(rows)
    relevance = random.choice(4, rows, p=[0.7, 0.15, 0.1, 0.05])

    def score():
        evaluation = modelgate.predictions(relevance, y_score=scores, groups=query, task="ranking")
        return evaluation.score("ndcg", k=10)

    scoring, sorting = (
        seconds(score, repeats),
        seconds(lambda: np.lexsort((scores, query)), repeats),
    )
    tracemalloc.start()
    score()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{rows:,}", scoring / sorting, 1e9 * scoring / rows, peak / rows


if __name__ == "__main__":
    header = ["rows", "scoring / np.lexsort", "ns per row", "peak bytes per row"]
    print(tabulate([measured(10**6, 3), measured(10**7, 1)], header, floatfmt=".2f"))
