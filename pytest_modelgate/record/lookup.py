"""The record as tests see it: read once and never written. Each test's changes are kept aside."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.record.entries import Entry, Key, Mode
from pytest_modelgate.results import PendingEntry
from pytest_modelgate.utils.formatting import listed
lazy from pytest_modelgate.record import json_file
lazy from pytest_modelgate.record.deleted_tests import DeletedTests


@dataclass
class Record:
    path: Path
    mode: Mode

    @cached_property
    def entries(self) -> dict[Key, Entry]:
        return json_file.read(self.path)

    @cached_property
    def deleted_tests(self) -> DeletedTests:
        return DeletedTests(self.path.parent)

    @cached_property
    def by_content(self) -> dict[tuple[str, ...], list[Key]]:
        found: dict[tuple[str, ...], list[Key]] = defaultdict(list)
        for key, entry in self.entries.items():
            found[key.metric, entry.split, entry.targets].append(key)
        return found

    @cached_property
    def by_gate(self) -> dict[tuple[str | None, ...], list[Key]]:
        found: dict[tuple[str | None, ...], list[Key]] = defaultdict(list)
        for key, entry in self.entries.items():
            found[key.test, key.name, entry.gate].append(key)
        return found


@dataclass
class RecordOfTest:
    """One test's part of the record."""

    record: Record
    test: str
    # The test as it is typed on the command line.
    argument: str
    # The test's parameter id is a position, which a reordering would hand to another model.
    positional_id: str | None
    # Fixtures tell apart the evaluations that have no name, but for the test's one main evaluation.
    fixtures: Mapping[Any, str | None] = field(default_factory=dict)
    sole: object = None
    pending: dict[Key, PendingEntry] = field(default_factory=dict)

    def command(self, mode: Mode) -> str:
        return f"pytest {self.argument} --modelgate-{mode}"

    def name_of(self, evaluation: Any) -> str:
        fixture = None if evaluation is self.sole else self.fixtures.get(evaluation)
        return str(evaluation.given_name or fixture or "")

    def key(self, evaluation: Any, metric: str) -> Key:
        if self.positional_id and not evaluation.given_name:
            raise GateUsageError(
                f"The parameter id {self.positional_id!r} is a position, so reordering the "
                "parameters would swap their records. Give them ids=, or the evaluation a name=."
            )
        return Key(self.test, self.name_of(evaluation), metric)

    def find(self, key: Key, now: Entry) -> tuple[Key, Entry | None]:
        """The entry for this key, or else the one that it had before a rename, with its key."""
        entries = self.record.entries
        if key in entries:
            return key, entries[key]
        alike = self.record.by_content.get((key.metric, now.split, now.targets), ())
        orphans = [each for each in alike if self._is_orphan(each)]
        # A rename seldom changes the parameters or name too, and a move keeps the function's name.
        for part in (_parameters, lambda k: k.name, lambda k: k.test.rpartition("::")[2]):
            orphans = [each for each in orphans if part(each) == part(key)] or orphans
        if len(orphans) > 1 and self.record.mode != "accept":
            for each in orphans:  # So that they are not pruned before the user has chosen.
                self.pending[each] = PendingEntry(list(key), now.score, old_key=list(each))
            raise GateUsageError(
                f"The record has no entry for {key}, and several of tests that no longer exist "
                f"could be its own: {listed(orphans, 4)}. If one is, rename it in "
                f"{self.record.path.name}. To start a new one:\n    {self.command('accept')}"
            )
        return (orphans[0], entries[orphans[0]]) if len(orphans) == 1 else (key, None)

    def _is_orphan(self, key: Key) -> bool:
        if key.test != self.test:
            return key.test in self.record.deleted_tests
        # With positional ids, the other names belong to the test's other parameters.
        return not self.positional_id and key.name not in map(self.name_of, self.fixtures)

    def propose(self, pending: PendingEntry) -> None:
        """What an update will do, if the test passes."""
        key = Key(*pending.key)
        if self.pending.setdefault(key, pending).score != pending.score:
            raise GateUsageError(
                f"Two scores of this test would share the entry for {key.metric}. "
                "Give each evaluation a name=, and each metric function a name of its own."
            )


def _parameters(key: Key) -> str:
    return key.test.partition("::")[2].partition("[")[2]
