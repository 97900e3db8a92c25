"""Plot data for a ranking: its scores at each depth, beside those of a random order."""

from typing import Any

import numpy as np

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel

_DEPTHS = (1, 2, 3, 5, 10, 20, 50, 100, 300, 1000)


def score_by_k(evaluation: EvaluatedModel) -> dict[str, Any]:
    sample, _ = evaluation.queries()
    lists = sample.lists
    longest = max(1, min(int(lists.length.max()), _DEPTHS[-1]))
    depths = [k for k in _DEPTHS if 1.3 * k < longest] + [longest]
    orders = {"model": lists, "random": lists.shuffled}

    def means(metric: str) -> dict[str, Any]:
        return {
            name: [
                np.average(each.values(metric, k)[sample.y_true], weights=sample.weight)
                for k in depths
            ]
            for name, each in orders.items()
        }

    return {
        "k": depths,
        "queries": len(sample),
        "scores": {m: means(m) for m in ("ndcg", "recall")},
    }
