"""The record as a file that people save, merge and edit."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from suites import RECORD, entries, suite

from pytest_modelgate import GateUsageError
from pytest_modelgate.record import json_file
from pytest_modelgate.record.entries import Entry, Key

VERSION_1 = Path(__file__).parent / "released" / "version-1.json"
VERSION_2 = VERSION_1.with_stem("version-2")
TEXT = VERSION_1.read_text(encoding="utf-8")
# The tests that the files in released/ were written for.
SOURCE = suite("""
    @mark.no_regression("accuracy")
    def test_labels(modelgate): scored(modelgate, name="größe")
    class TestIris:
        @mark.no_regression("log_loss", "f1")
        @mark.parametrize("model", [GaussianNB()], ids=["bayes"])
        def test_folds(self, model, X, y): pass
""")


@pytest.mark.parametrize("released", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_record_of_each_version_is_still_obeyed(run, released):
    shutil.copy(released, RECORD)
    outcome = run(source=SOURCE).assert_outcomes(passed=2)
    assert [len(verdict["notes"]) for verdict in outcome.verdicts] == [1, 1, 1]
    assert outcome.verdicts[0]["reference"] == 0.9
    run(source=SOURCE.replace("name=", "0.8, name=")).assert_outcomes(passed=1, failed=1)


def test_a_version_1_record_is_upgraded_and_loses_no_score(run):
    shutil.copy(VERSION_1, RECORD)
    before = entries()
    run("--modelgate-update", "-k", "labels", source=SOURCE.replace("name=", "0.89, name="))
    assert json.loads(Path(RECORD).read_bytes())["version"] == 2
    assert entries()[:2] == before[:2]
    run("--modelgate-update").assert_outcomes(passed=2)
    assert [each["score"] for each in entries()] == [each["score"] for each in before]
    assert all("blocks" in each and "tolerance" not in each for each in entries())


def test_the_file_is_written_sorted_and_in_one_form(tmp_path):
    json_file.write(tmp_path / RECORD, dict(reversed(json_file.read(VERSION_2).items())))
    assert (tmp_path / RECORD).read_bytes() == VERSION_2.read_bytes()


@pytest.mark.parametrize(
    ("field", "value"), [("blocks", "1 2"), ("folds", "0,9"), ("error", -1), ("rows", "400")]
)
def test_a_wrong_edit_of_a_version_2_field_is_named(tmp_path, field, value):
    content = json.loads(VERSION_2.read_bytes())
    content["scores"][0][field] = value
    (tmp_path / RECORD).write_text(json.dumps(content))
    with pytest.raises(GateUsageError, match=f'number 1 .*"{field}"'):
        json_file.read(tmp_path / RECORD)


def reordered(text):
    content = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    return json.dumps(content | {"scores": content["scores"][::-1] * 2})


@pytest.mark.parametrize(
    "saved",
    [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, TEXT.replace("  ", "\t"), reordered(TEXT)],
    ids=["crlf", "byte order mark", "tabs", "reordered and repeated"],
)
def test_another_way_of_saving_it_means_the_same(tmp_path, saved):
    (tmp_path / RECORD).write_bytes(saved.encode())
    assert json_file.read(tmp_path / RECORD) == json_file.read(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"score": 0.9,', '"score": "0.9",', r'test_labels größe accuracy\): "score" must be'),
        ('"score": 0.9,', '"score": NaN,', "must be a finite number"),
        ('"score": 0.9,', '"score": true,', "must be a finite number"),
        ('"score": 0.9,', '"score": 0,9,', "not valid JSON .* line 24"),
        ('"score": 0.9,', "", '"score" is missing'),
        ('"score": 0.9,', '"score": 0.9, "why": "",', '"why" is not a field'),
        ('"score": 0.9,', '"score": 0.9, "score": 0.8,', '"score" twice in the entry for test_'),
        ('"tolerance": ', '"tolerance": -', "cannot be negative"),
        ('"log_loss"', '"f1"', "two entries for"),
        ('"version": 1', '"version": "1"', "must hold just"),
        (TEXT, "[]", "must hold just"),
        (TEXT, "", "not valid JSON"),
    ],
    ids=range(12),
)
def test_a_wrong_edit_is_named(tmp_path, old, new, says):
    (tmp_path / RECORD).write_text(TEXT.replace(old, new), encoding="utf-8")
    with pytest.raises(GateUsageError, match=says):
        json_file.read(tmp_path / RECORD)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (TEXT[:200].encode(), "is not valid JSON"),
        (TEXT.encode("utf-16"), "in UTF-8"),
        (f"<<<<<<< HEAD\n{TEXT}=======\n>>>>>>> main\n".encode(), "merge conflict markers"),
        (b'{"version": 3, "entries": {}}', "Upgrade pytest-modelgate"),
    ],
    ids=["cut short", "utf-16", "conflict", "newer"],
)
def test_a_record_that_cannot_be_read_fails_the_run_and_is_left_as_it_is(run, content, says):
    Path(RECORD).write_bytes(content)
    run(source=SOURCE).assert_outcomes(failed=2).says(says)
    for flag in ("update", "accept", "prune"):
        assert run(f"--modelgate-{flag}").says(says).result.ret == pytest.ExitCode.USAGE_ERROR
    assert Path(RECORD).read_bytes() == content


_texts = st.text() | st.sampled_from(["\n=======\n", "\\\udc80", "\ufeff", "\u2028<<<<<<<"])
_sizes = st.floats(0, 1e300)
_fields = st.tuples(st.floats(-1e300, 1e300), _texts, _texts, _sizes, st.integers(0, 10**9))
_entries = _fields.map(lambda fields: Entry(*fields))


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.builds(Key, _texts, _texts, _texts), _entries, max_size=5))
def test_any_record_survives_a_write_and_a_read(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "any-record.json"
    json_file.write(path, entries)
    assert json_file.read(path) == entries
