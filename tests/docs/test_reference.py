"""The reference page against the code's own tables."""

import re
from pathlib import Path

import pytest
from scoring import gate_of, mark

import pytest_modelgate
from pytest_modelgate import GateUsageError, ModelGate, options
from pytest_modelgate.data.settings import KEYWORDS
from pytest_modelgate.gates.registry import GATES, usage
from pytest_modelgate.integration import markers
from pytest_modelgate.metrics.builtin import ALIASES, METRICS

PAGE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8")


def table(heading, position=0):
    """The rows of a table under that heading, its header first."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    lines = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[position].splitlines()
    del lines[1]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def quoted(cell):
    return re.findall(r"`(.+?)`", cell)


def first_column(heading, position=0):
    return [name for row in table(heading, position)[1:] for name in quoted(row[0])]


def test_every_gate_is_listed_with_its_arguments():
    assert first_column("Markers") == list(map(usage, GATES))


def test_every_metric_is_listed_as_the_code_has_it():
    assert first_column("Metrics") == list(METRICS)
    for cells, row in zip(table("Metrics")[1:], METRICS.values(), strict=True):
        _, marker, better, tasks, meaning, others = cells
        assert quoted(marker) == [row.marker] * row.has_marker
        assert better == {True: "higher", False: "lower", None: "neither"}[row.higher_is_better]
        assert tasks.replace("classes", "binary, multiclass") == ", ".join(row.tasks)
        assert meaning.lower() == row.summary.lower()
        assert quoted(others) == [alias for alias, name in ALIASES.items() if name == row.name]


def test_flags_settings_and_public_names_are_all_listed():
    assert first_column("Flags") == [*options.FLAGS, "--modelgate-report=KIND:PATH"]
    defaults = {quoted(name)[0]: quoted(value)[0] for name, value, _ in table("Ini options")[1:]}
    assert defaults == {name: str(row[1]).lower() for name, row in options.INI.items()}
    assert set(first_column("Settings marker")) == {*markers.ROLES, *markers.FLAGS, *KEYWORDS}
    assert set(first_column("Public names")) == set(pytest_modelgate.__all__)
    methods = {name for name in vars(ModelGate) if not name.startswith("_")}
    assert {call.partition("(")[0] for call in first_column("Fixture")} == methods
    for call in first_column("Fixture", 1):
        kind, method = call.partition("(")[0].split(".")
        assert callable(getattr(getattr(pytest_modelgate, kind), method))


USES = [
    mark.min_score("recall", 0.5),
    mark.max_score("false_negative_rate", 0.5),
    mark.beats_baseline("recall"),
    mark.no_worse_than("old", "recall"),
    mark.is_best("new", "recall"),
    mark.max_drop("recall", 0.1, under="noise"),
    mark.no_regression("recall"),
    mark.max_overfit("recall", 0.1),
    mark.max_gap("recall", 0.1, by="shop"),
    mark.max_slice_drop("recall", 0.1),
    mark.max_confusion(0.1),
    mark.min_invariance(0.9, under="noise"),
    mark.min_monotonicity(0.9, under="age"),
    mark.max_flips(0.1, baseline="old"),
    mark.min_ratio("recall", 0.8, by="shop"),
    mark.min_rows_per_feature,
    mark.no_leakage,
    mark.max_latency(1),
    mark.max_model_size(1),
    mark.same_schema,
    mark.max_missing(0.1),
    mark.max_unseen(0.1),
    mark.max_drift(0.1),
    mark.max_prediction_drift(0.1),
]
VALUES = {
    "average": "macro",
    "label": 1,
    "per_class": True,
    "per_fold": True,
    "by": "shop",
    "min_rows": 50,
}


@pytest.mark.parametrize("name", GATES)
def test_a_gate_takes_just_the_options_that_the_page_says(name):
    (use,) = [each for each in USES if each.name == name]
    header, *rows = table("Which gate takes which option")
    (row,) = [each for each in rows if name in quoted(each[0])]
    for column, cell in zip(header[1:], row[1:], strict=True):
        names = quoted(column)
        marker = use.with_args(**{option: VALUES.get(option, 0.9) for option in names})
        if cell:
            gate_of(marker)
        else:
            with pytest.raises((GateUsageError, TypeError), match="|".join(names)):
                gate_of(marker)
