"""Numbers and names where there is little room."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_modelgate.reports.html.labels import (
    distinct_labels,
    log_tick_labels,
    rounded_count,
    tick_labels,
)
from pytest_modelgate.reports.html.svg import plot
from pytest_modelgate.utils.formatting import as_typed, difference, number, with_error

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([500, 1000, 1500], "500 1,000 1,500"),
        ([0, 5e5, 1e6, 1.5e6], "0 0.5M 1.0M 1.5M"),
        ([-1e-4, -5e-5, 0], "-0.00010 -0.00005 0"),
        ([5e-10, 1e-9], "0.5e-9 1.0e-9"),
        ([1_000_001, 1_000_002], "1,000,001 1,000,002"),
    ],
)
def test_the_ticks_of_an_axis_share_one_format(values, labels):
    assert tick_labels(values) == labels.split()


def test_so_do_those_of_a_log_scale():
    assert log_tick_labels([0.001, 1, 1000]) == ["0.001", "1", "1,000"]
    assert log_tick_labels([1e-6, 1, 2500]) == ["1e-6", "1e0", "2.5e3"]


@seeded
@given(st.integers(-20, 20), st.sampled_from([1, 2, 5]), st.integers(-(10**6), 10**6))
def test_a_tick_reads_back_as_its_value(power, size, first):
    step = size * 10.0**power
    values = [(first + at) * step for at in range(5)]
    spelt = str.maketrans({",": "", "k": "e3", "M": "e6", "G": "e9"})
    read = [float(label.translate(spelt)) for label in tick_labels(values)]
    assert read == pytest.approx(values, rel=0, abs=step / 100)


@seeded
@given(
    st.lists(st.tuples(*[st.sampled_from(["", "a", "b", "x" * 9, "…"])] * 5).map("".join)),
    st.integers(4, 30),
)
def test_names_that_differ_get_labels_that_differ(names, most):
    labels = distinct_labels(names, most)
    assert len(set(labels)) == len(set(names))
    assert all(len(label) <= most + 6 for label in labels)


def test_a_label_keeps_the_part_in_which_names_differ():
    names = [f"card_payment_{kind}_fee_was_charged" for kind in ("extra", "wrong")]
    assert distinct_labels(names, 18) == ["…yment_extra_fee_…", "…yment_wrong_fee_…"]


def test_any_plot_thins_out_and_tells_apart_its_own_labels():
    def draw(axes):
        axes.set_xticks(range(40), [f"2024-01-{day}" for day in range(40)])
        axes.set_yticks(range(3), [f"the product category {at} of the shop" for at in range(3)])

    texts = re.findall("<text[^>]*>(.*?)</text>", plot(draw, "day", "product"))
    assert 2 <= sum(text.startswith("2024") for text in texts) <= 3
    assert len({text for text in texts if "…" in text}) == 3


def test_small_scores_keep_three_digits():
    assert list(map(number, [0.00412, 0.00381, 0.004, 0.0000454])) == [
        "0.00412",
        "0.00381",
        "0.004",
        "0.0000454",
    ]
    assert with_error(0.004, 0.00013) == "0.00400 +/- 0.00013"
    assert with_error(0.01234, 0.0002) == "0.0123 +/- 0.0002"
    assert (as_typed(4e-5), as_typed(0.8)) == ("0.00004", "0.8")


def test_a_difference_has_the_decimals_of_its_scores_and_is_never_zero():
    assert difference(0.835, 0.84167) == "-0.007"
    assert difference(0.9006, 0.9004) == "+0.0002"


def test_a_rounded_count_has_at_most_four_characters():
    counts = [1000, 9949, 9960, 120_400, 999_600, 3.5e10]
    assert list(map(rounded_count, counts)) == ["1.0k", "9.9k", "10k", "120k", "1.0M", "35G"]
