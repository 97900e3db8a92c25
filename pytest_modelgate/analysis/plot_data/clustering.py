"""Plot data for a clusterer: silhouettes by cluster."""

from typing import Any

import numpy as np
import pandas as pd

from pytest_modelgate.analysis.available_outputs import at_hand
from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.exceptions import UndefinedScore
from pytest_modelgate.metrics.builtin import LABELS, SILHOUETTES

MOST_CLUSTERS = 24
_SHARES = np.linspace(0, 1, 33)


def silhouettes(evaluation: EvaluatedModel) -> dict[str, Any] | None:
    """The spread of the silhouettes in each of the largest clusters."""
    try:
        sample, labels = at_hand(evaluation, SILHOUETTES), at_hand(evaluation, LABELS)
    except UndefinedScore:
        return None
    if sample is None or labels is None:
        return None
    found = labels.y_pred[sample.rows]
    largest = pd.Series(found).value_counts().index
    clusters = [
        {
            "name": str(cluster),
            "rows": (labels.y_pred == cluster).sum(),
            "quantiles": np.quantile(sample.y_pred[found == cluster], _SHARES).round(4),
        }
        for cluster in sorted(largest[:MOST_CLUSTERS])
    ]
    return {"clusters": clusters, "of": len(largest), "mean": sample.y_pred.mean()}
