"""New rows that have no labels yet, against the rows that the model learnt from."""

import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
training_rows, this_month, y_train, _ = train_test_split(X, y, test_size=0.5, random_state=0)
production = Ridge().fit(training_rows, y_train)


@pytest.mark.same_schema
@pytest.mark.max_missing(0.05)
@pytest.mark.max_unseen(0.05)
@pytest.mark.max_drift(0.15)
@pytest.mark.max_prediction_drift(0.15)
def test_this_month(modelgate):
    modelgate.data(this_month, reference=training_rows, model=production)


@pytest.mark.xfail(reason="blood pressure arrives in kPa", strict=True)
@pytest.mark.max_drift(0.15)
def test_a_change_of_units(modelgate):
    modelgate.data(this_month.assign(bp=this_month.bp * 0.133), reference=training_rows)
