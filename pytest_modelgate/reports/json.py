"""The run as JSON. docs/reports.md describes the shape."""

import json
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from pytest_modelgate.results import Run, TestResult

VERSION = 1
_FOR_DRAWING = ("title", "scope", "at_least", "is_gap", "label")


def render(run: Run) -> str:
    fits, reused = run.fits
    report = {
        "version": VERSION,
        "succeeded": run.succeeded,
        "counts": run.counts,
        "fits": fits,
        "reused": reused,
        "notices": run.notices + run.errors,
        "tests": [_test(test) for test in run.tests],
    }
    # JSON has no NaN or infinity, which a curve's points, for one, may hold.
    return (
        json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None), indent=2) + "\n"
    )


def _test(test: TestResult) -> dict[str, Any]:
    evaluations = [asdict(replace(each, pictures=None)) for each in test.evaluations]
    for evaluation in evaluations:
        del evaluation["pictures"]
        for verdict, name in product(evaluation["verdicts"], _FOR_DRAWING):
            del verdict[name]
    return {
        "test": test.test,
        "outcome": test.outcome,
        "error": test.error,
        "raised": test.raised,
        "evaluations": evaluations,
    }
