"""The task of `modelgate.data`: new rows are compared with reference rows, and none is scored."""

from pytest_modelgate.tasks.unlabelled import Unlabelled


class ComparedRows(Unlabelled):
    task = "data"
    wrong_metric_advice = (
        "modelgate.data only compares rows with a reference, for gates such as max_drift. "
        "To judge a model, use modelgate.holdout."
    )
