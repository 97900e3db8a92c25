import os

import pytest
from works import chosen


@pytest.mark.min_accuracy(0.6)
@pytest.mark.min_f1(0.4)
@pytest.mark.min_roc_auc(0.7)
@pytest.mark.beats_baseline
def test_model(modelgate):
    modelgate.cross_validate(*chosen(), cache_key=os.environ.get("CACHE_KEY"))
