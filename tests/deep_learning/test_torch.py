"""Real torch modules, tensors and loaders, with no wrapper around them."""

import copy

import numpy as np
import pandas as pd
import pytest
from scoring import exactly, holds, mark, refused, verdict_of
from sklearn.metrics import accuracy_score, f1_score, log_loss, roc_auc_score
from sklearn.model_selection import KFold

import pytest_modelgate

torch = pytest.importorskip("torch", reason="needs torch: python3.15 dev.py test-deep-learning")
nn, DataLoader, TensorDataset = (
    torch.nn,
    torch.utils.data.DataLoader,
    torch.utils.data.TensorDataset,
)

X = torch.randn(600, 4, generator=torch.Generator().manual_seed(0))
Y = (X[:, 0] + X[:, 1] / 2 > 0).long()


def linear(*rows, bias=0.0):
    layer = nn.Linear(4, len(rows))
    layer.weight.data, layer.bias.data[:] = torch.tensor(rows, dtype=torch.float32), bias
    return layer


def two_logits():
    return nn.Sequential(nn.Dropout(0.5), linear([-1, 0, 0, 0], [1, 0, 0, 0]))


def fitted(net, X, y, steps=30):
    optimiser = torch.optim.Adam(net.parameters(), 0.02)
    for _ in range(steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(net(X), y).backward()
        optimiser.step()
    return net


def train(X, y):
    return fitted(nn.Linear(4, 2), X, y)


def test_one_pass_in_eval_mode_gives_every_score_and_leaves_the_module_as_it_was(evaluate):
    net, calls = nn.Sequential(nn.ReLU(inplace=True), nn.BatchNorm1d(4), two_logits()), []
    net[1].eval()
    net.register_forward_hook(
        lambda _, rows, __: calls.append((len(rows[0]), torch.is_grad_enabled()))
    )
    rows, modes = X.clone(), [part.training for part in net.modules()]
    evaluation = evaluate.holdout(net, rows, Y)
    scores = [evaluation.score(name) for name in ("accuracy", "roc_auc", "log_loss")]
    assert calls == [(256, False), (256, False), (88, False)]
    assert [part.training for part in net.modules()] == modes
    assert torch.equal(rows, X)
    chances = net.eval()(X.clone()).double().softmax(1).detach().numpy()
    by_hand = (
        accuracy_score(Y, chances.argmax(1)),
        roc_auc_score(Y, chances[:, 1]),
        log_loss(Y, chances),
    )
    assert scores == pytest.approx(by_hand)


@pytest.mark.parametrize(
    "rows", [X, X.double().numpy(), pd.DataFrame(X.numpy()), list(X), X.tolist()]
)
@pytest.mark.parametrize("last", [nn.Identity(), nn.Sigmoid(), nn.Flatten(0)])
def test_one_logit_or_probability_for_rows_in_any_container(evaluate, rows, last):
    evaluation = evaluate.holdout(
        nn.Sequential(linear([1, 0, 0, 0]), last), rows, Y.float()[:, None]
    )
    assert evaluation.score("f1") == exactly(f1_score(Y, X[:, 0] > 0))


def test_the_one_output_is_of_class_1_whichever_class_is_positive(evaluate):
    evaluation = evaluate.holdout(linear([1, 0, 0, 0]), X, Y, pos_label=0)
    assert evaluation.score("f1") == exactly(f1_score(Y, X[:, 0] > 0, pos_label=0))


def test_regression_multilabel_and_classes_that_the_test_rows_lack(evaluate):
    net = linear([1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0])
    assert evaluate.holdout(linear([1, 0, 0, 0]), X, X[:, 0] + 2).score("mae") == pytest.approx(2)
    assert evaluate.holdout(net, X, X[:, :3] + 2).score("mae") == pytest.approx(2)
    assert evaluate.holdout(net, X, X[:, :3] > 0).score("accuracy") == 1
    y = X[:, :2].argmax(1) + 1
    assert evaluate.holdout(net, X, y).score("accuracy") == exactly(
        accuracy_score(y, X[:, :3].argmax(1))
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_a_tensor_keeps_its_dtype_under_every_gate(evaluate, dtype):
    net, rows = two_logits().to(dtype), X.to(dtype).requires_grad_()
    options = {"slices": {"side": X[:, 2] > 0}, "groups": torch.arange(600) // 2}
    evaluation = evaluate.holdout(net, rows[:300], Y[:300], train=(rows[300:], Y[300:]))
    for gate in (
        mark.max_drop("f1", 0.1, under="noise"),
        mark.min_monotonicity(1, under=0),
        mark.no_leakage(allow=[0]),
    ):
        assert holds(evaluation, gate)
    assert holds(evaluate.holdout(net, rows, Y, **options), mark.min_accuracy(0.7, by="side"))


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"shuffle": True, "drop_last": True}])
def test_a_loader_is_read_once_whole_and_in_order(evaluate, options):
    reads = []

    class Counted(TensorDataset):
        def __getitem__(self, row):
            reads.append(row)
            return super().__getitem__(row)

    evaluation = evaluate.holdout(two_logits(), DataLoader(Counted(X, Y), 64, **options))
    table = evaluation.predictions()
    assert reads == list(range(600))
    assert (table.y_true.tolist(), table.y_pred.tolist()) == (Y.tolist(), (X[:, 0] > 0).tolist())


def test_a_loader_with_a_sampler_of_its_own_keeps_rows_with_labels_and_refuses_slices(evaluate):
    sampler = torch.utils.data.WeightedRandomSampler(torch.ones(600), 600, replacement=False)
    loader = DataLoader(TensorDataset(X, Y), 64, sampler=sampler)
    assert evaluate.holdout(two_logits(), loader).score("accuracy") == exactly(
        accuracy_score(Y, X[:, 0] > 0)
    )
    with refused("cannot be matched"):
        evaluate.holdout(two_logits(), loader, slices={"side": Y})


def test_bad_input_gets_its_cause(evaluate):
    with refused("join them with torch.cat"):
        evaluate.predictions(list(Y.split(100)), list(Y.split(100)))
    with refused("the pair (X, y)"):
        evaluate.holdout(two_logits(), DataLoader([{"x": row} for row in X], 64))
    with refused("returns a tuple"):
        evaluate.holdout(nn.GRU(4, 2), X, Y)
    with refused("train(X, y)"):
        evaluate.cross_validate(two_logits(), X, Y)
    with refused("missing in 600 rows"):
        evaluate.holdout(linear([1, 0, 0, 0], bias=torch.nan), X, Y)


def test_a_module_that_the_folds_share_or_that_is_trained_already_is_refused(evaluate):
    shared, trained = nn.Linear(4, 2), train(X, Y)
    with refused("made outside it"):
        evaluate.cross_validate(lambda X, y: fitted(shared, X, y), X, Y)
    with refused("made outside it"):
        evaluate.cross_validate(lambda X, y: trained, X, Y)
    with refused("has seen the test rows"):
        evaluate.cross_validate(lambda X, y: fitted(copy.deepcopy(trained), X, y, 1), X, Y)


def test_a_frozen_backbone_and_a_copied_start_are_allowed(evaluate):
    backbone, start = linear(*torch.eye(4).tolist()).requires_grad_(False), nn.Linear(4, 2)

    def on_backbone(X, y):
        return fitted(nn.Sequential(backbone, copy.deepcopy(start)), X, y, 100)

    assert evaluate.cross_validate(on_backbone, X, Y, cv=2).score("accuracy") > 0.9


def test_training_on_after_the_call_changes_nothing(evaluate):
    net = two_logits()
    evaluation = evaluate.holdout(net, X, Y)
    before = verdict_of(evaluate.holdout(net, X, Y), mark.max_drop("f1", 0.1, under="noise"))
    net[1].weight.data *= -1
    assert verdict_of(evaluation, mark.max_drop("f1", 0.1, under="noise")) == before


def test_size_is_that_of_the_weights_counted_once(evaluate):
    layer = nn.Linear(4, 4)
    verdict = verdict_of(evaluate.holdout(nn.Sequential(layer, layer), X), mark.max_model_size(1))
    assert (verdict.score, verdict.notes) == (exactly(20 * 4 / 1e6), ["MB, weights"])
    with refused("cannot be measured"):
        holds(evaluate.holdout(nn.Identity(), X), mark.max_model_size(1))


def test_a_metric_may_take_and_return_tensors(evaluate):
    @pytest_modelgate.metric(better="lower", per_row=True)
    def cost(y_true, y_pred, X):
        return X.abs().sum() * (y_true != y_pred)

    expected = (X.abs().sum(1) * ((X[:, 0] > 0) != Y)).mean().item()
    assert evaluate.holdout(two_logits(), X, Y).score(cost) == pytest.approx(expected)


SUITE = """
import os
import numpy as np
import pytest

X = np.random.default_rng(0).normal(size=(400, 4)).astype("f")

def train(X, y, steps=int(os.environ["STEPS"])):
    import torch
    net = torch.nn.Linear(4, 2)
    optimiser = torch.optim.SGD(net.parameters(), 0.5)
    for _ in range(steps):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(net(torch.tensor(X)), torch.tensor(y)).backward()
        optimiser.step()
    return net

@pytest.mark.no_regression("log_loss")
def test_net(modelgate):
    first, second = (modelgate.cross_validate(train, X, (X[:, 0] > 0) * 1, name=n) for n in "ab")
    assert first.score("log_loss") == second.score("log_loss")
"""


def test_a_network_is_recorded_over_seeds_even_if_it_imports_torch_itself(
    run, pytester, monkeypatch
):
    monkeypatch.setenv("STEPS", "30")
    run("--modelgate-update", source=SUITE, subprocess=True).assert_passed()
    record = (pytester.path / "modelgate-scores.json").read_text()
    assert "seed_spread" in record
    monkeypatch.setenv("STEPS", "2")
    run(subprocess=True).assert_missed("what changed", "steps")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_mnist_is_cross_validated_and_its_quantised_copy_is_held_to_it(evaluate, data_folder):
    with np.load(data_folder / "mnist.npz") as mnist:
        rows = np.random.default_rng(0).permutation(70_000)[:4000]
        X, y = torch.tensor(mnist["X"][rows]) / 255, torch.tensor(mnist["y"][rows]).long()

    def train(X, y):
        return fitted(
            nn.Sequential(nn.Linear(784, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 10)), X, y
        )

    folds, state = list(KFold(3).split(X)), torch.get_rng_state()
    first, second = (evaluate.cross_validate(train, X, y, cv=folds) for _ in range(2))
    assert torch.equal(state, torch.get_rng_state())
    by_hand = []
    for learn, test in folds:
        torch.manual_seed(0)
        net = train(X[learn], y[learn]).eval()
        by_hand.append(accuracy_score(y[test], net(X[test]).argmax(1)))
    assert first.score("accuracy") == second.score("accuracy") == exactly(np.mean(by_hand))
    assert min(by_hand) > 0.85

    small = torch.ao.quantization.quantize_dynamic(net, {nn.Linear})
    crude = copy.deepcopy(net)
    crude[0].weight.data = (crude[0].weight.data * 2).round() / 2
    gates = mark.no_worse_than(net, "accuracy"), mark.max_flips(0.02, baseline=net)
    assert not any(holds(evaluate.holdout(crude, X[test], y[test]), gate) for gate in gates)
    evaluation = evaluate.holdout(small, X[test], y[test])
    worse, flips = (verdict_of(evaluation, gate) for gate in gates)
    labels = torch.cat([small(batch) for batch in X[test].split(256)]).argmax(1)
    assert (worse.result, flips.result) == ("passed", "passed")
    assert (worse.score, worse.reference) == exactly((accuracy_score(y[test], labels), by_hand[-1]))
    assert flips.score == exactly((labels != net(X[test]).argmax(1)).double().mean().item())
    size = verdict_of(evaluation, mark.max_model_size(1)).score
    assert size == pytest.approx((784 * 32 + 32 * 10 + 4 * 42) / 1e6, rel=0.01)
