"""Modules and tensors under the data gates and the gates that need no labels."""

import numpy as np
import pandas as pd
import pytest

torch = pytest.importorskip("torch", reason="needs torch: python3.15 dev.py test-deep-learning")
mark = pytest.mark
random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(300, 3)), columns=list("abc"))
y = 2 * X["a"] + random.normal(size=300)


def linear(*weights):
    module = torch.nn.Linear(3, len(weights), bias=False)
    module.weight.data = torch.tensor(weights).float()
    return module


def test_prediction_drift_sees_a_module_change_every_decision(judge):
    # The two logits change places, so class 0 turns into class 1 in every row.
    reference, new = (X.assign(b=X["a"] + step) for step in (-0.05, 0.05))
    module = linear([1, 0, 0], [0, 1, 0])
    judge(
        lambda gate: gate.data(new, reference=reference, model=module),
        mark.max_prediction_drift(0.1),
    ).assert_missed()


def test_prediction_drift_ignores_a_shift_of_all_logits(judge):
    module = linear([1, 0, 1], [0, 1, 1])
    judge(
        lambda gate: gate.data(X.assign(c=X["c"] + 3), reference=X, model=module),
        mark.max_prediction_drift(0.1),
    ).assert_passed()


def test_a_float32_copy_of_a_regression_has_no_flips(judge):
    judge(
        lambda gate: gate.holdout(linear([2.1, 0.3, 0]), X, y),
        mark.max_flips(0.01, baseline=lambda X: 2.1 * X["a"] + 0.3 * X["b"]),
    ).assert_passed()


@mark.parametrize(
    "rows",
    [X.assign(c=X["c"] > 0), (X * 20 + 128).astype("uint8")],
    ids=["a boolean column", "uint8"],
)
def test_a_frame_of_numbers_reaches_a_module_as_floats(judge, rows):
    judge(
        lambda gate: gate.holdout(linear([2, 0, 0]), rows, 2 * rows["a"].astype(float)),
        mark.min_r2(0.99),
    ).assert_passed()


@mark.parametrize(
    "convert", [torch.Tensor.bfloat16, torch.Tensor.requires_grad_], ids=["bfloat16", "gradient"]
)
def test_data_gates_read_any_tensor(judge, convert):
    rows = convert(torch.tensor(X.to_numpy()))
    judge(lambda gate: gate.data(rows, reference=rows), mark.max_drift(0.1)).assert_passed()


def test_the_columns_of_a_regression_drift_each_by_itself(judge):
    def body(gate):
        module = linear([1, 0, 1], [0, 1, 1])
        gate.data(X.assign(c=X["c"] + 3), reference=X, model=module, task="regression")

    judge(body, mark.max_prediction_drift(0.1)).assert_missed("predict[0]", "predict[1]")


def test_the_probabilities_of_a_module_can_drift_while_its_labels_stay(judge):
    def body(gate):
        gate.data(5 * X, reference=X, model=linear([1, 0, 0], [0, 1, 0]))

    marks = (mark.max_prediction_drift(0.1, over=over) for over in ("predict", "predict_proba"))
    assert sorted(judge(body, *marks).results) == ["failed", "passed"]


def test_another_activation_is_noticed(judge):
    class Net(torch.nn.Module):
        def __init__(self, activation):
            super().__init__()
            self.activation = activation

        def forward(self, rows):
            return self.activation(rows)

    def using(activation):
        labels = np.arange(100) % 2
        rows = np.eye(2, dtype="f")[labels] * 3
        return lambda m: m.holdout(Net(activation), rows, labels, cache_key="v1")

    judge(using(torch.tanh), mark.min_accuracy(0.9)).assert_passed()
    judge(using(torch.cos), mark.min_accuracy(0.9)).assert_missed()
