"""The record as tests see it: read once, never written, with each test's claims kept aside."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_modelgate.exceptions import GateUsageError
from pytest_modelgate.record.entries import Change, Entry, Key, Mode, change_for
from pytest_modelgate.results import PendingEntry
lazy from pytest_modelgate.record import json_file


@dataclass
class Record:
    path: Path
    mode: Mode

    @cached_property
    def entries(self) -> dict[Key, Entry]:
        return json_file.read(self.path)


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

    @property
    def updating(self) -> bool:
        return self.record.mode != "check"

    def command(self, mode: Mode) -> str:
        return f"pytest {self.argument} --modelgate-{mode}"

    def key(self, evaluation: object, name: str | None, metric: str) -> Key:
        if self.positional_id and not name:
            raise GateUsageError(
                f"The parameter id {self.positional_id!r} is a position, so reordering the "
                "parameters would swap their records. Give them ids=, or the evaluation a name=."
            )
        fixture = None if evaluation is self.sole else self.fixtures.get(evaluation)
        return Key(self.test, name or fixture or "", metric)

    def claim(
        self, key: Key, now: Entry, sign: int, tolerance: float | None
    ) -> tuple[Entry | None, Change | None]:
        """The recorded entry, and what this run will do to it if the test passes."""
        claim = PendingEntry(list(key), now._asdict(), sign, tolerance)
        if self.pending.setdefault(key, claim).entry != claim.entry:
            raise GateUsageError(
                f"Two scores of this test would share the entry for {key.metric}. "
                "Give each evaluation a name=, and each metric function a name of its own."
            )
        recorded = self.record.entries.get(key)
        return recorded, change_for(recorded, now, sign, tolerance, self.record.mode)
