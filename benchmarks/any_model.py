"""What gating a torch module, or a million scores, costs beside doing it by hand.

Usage: python benchmarks/any_model.py (needs torch, from the deep-learning group)
"""

import time

import numpy as np
import pandas as pd
import torch
from torch import nn

from pytest_modelgate import ModelGate
from pytest_modelgate.data.settings import Settings
from pytest_modelgate.evaluation.evaluation import unwrapped
from pytest_modelgate.fitting.fitter import Fitter
from pytest_modelgate.fitting.required_outputs import RequiredOutputs
from pytest_modelgate.gates.base import Context
from pytest_modelgate.gates.run_gates import judge_all
from pytest_modelgate.integration.markers import make_gate

REPEATS = 5
modelgate = ModelGate(
    lambda call: call.evaluate(
        Settings(**call.keywords), Fitter(), RequiredOutputs(open_ended=True)
    )
)


def compare(title, gated, by_hand):
    """The lowest CPU time of each, taken in turns."""
    times = np.empty((REPEATS, 2))
    for repeat, side in np.ndindex(times.shape):
        start = time.process_time()
        (gated, by_hand)[side]()
        times[repeat, side] = time.process_time() - start
    ours, theirs = times.min(0)
    print(f"{title}: {ours:.3f} s against {theirs:.3f} s, {ours / theirs:.2f} times")


def judge(evaluation, *gates):
    made = [make_gate(*gate) for gate in gates]
    _, problems = judge_all(made, [unwrapped(evaluation)], Context(None, None), True)
    assert not problems, problems


def module(title, net):
    X, y = torch.rand(10_000, 1, 28, 28), torch.randint(10, (10_000,))

    def loop():
        with torch.no_grad():
            labels = torch.cat([net.eval()(batch) for batch in X.split(256)]).argmax(1)
        return (labels == y).float().mean()

    compare(title, lambda: judge(modelgate.holdout(net, X, y), ("min_accuracy", (0.01,), {})), loop)


def scores(title, topics):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((1_000_000, 5)), columns=list("abcde"))
    table["topic"] = pd.Series(topics).take(random.integers(len(topics), size=len(table))).array

    def gated():
        evaluation = modelgate.scores(
            table[list("abcde")], better="higher", slices=table[["topic"]]
        )
        judge(evaluation, *(("min_score", (name, 0.4), {"by": "topic"}) for name in "abcde"))

    compare(title, gated, lambda: [table.groupby("topic")[name].mean() for name in "abcde"])


if __name__ == "__main__":
    convolutions = [nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 16, 3), nn.ReLU()]
    module("A small CNN", nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(16 * 11 * 11, 10)))
    dense = [nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10)]
    module("A dense network", nn.Sequential(*dense))
    scores("Five gates by a text column", [f"topic {number}" for number in range(20)])
    scores("Five gates by a number column", range(20))
