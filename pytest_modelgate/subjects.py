"""What a test's gates judge: all that it makes or receives, and its own model, but no baseline."""

from dataclasses import dataclass, field, replace

from pytest_modelgate.discovery import Belongings, Received
from pytest_modelgate.evaluation.evaluation import Evaluation
from pytest_modelgate.fixture import ModelGate
from pytest_modelgate.markers import Marks
from pytest_modelgate.origins import require_used
from pytest_modelgate.workshop import Maker, Workshop


@dataclass
class Subjects:
    made: list[Evaluation] = field(default_factory=list)
    main: Received = field(default_factory=dict)
    others: Received = field(default_factory=dict)
    # Of the test's own model, made by the plugin.
    own: list[Evaluation] = field(default_factory=list)

    @property
    def sole(self) -> Evaluation | None:
        """The one that the test is mainly about, if there is just one."""
        first = [*(self.made or self.main or self.own)]
        return first[0] if len(first) == 1 else None


def subjects_of(belongings: Belongings, body: Maker, marks: Marks, workshop: Workshop) -> Subjects:
    if not (marks.gates or body.made or belongings.has("modelgate")):
        return Subjects()
    made, main, others = belongings.evaluations(marks, body.made)
    if not marks.gates:
        return Subjects(made, main)
    found, only = [*made, *main, *others], {gate.only for gate in marks.gates}
    names = {*(each.name for each in found), *main.values(), *others.values()}
    own: list[Evaluation] = []
    if not found or (only - names and _is_left_out(belongings, marks, found, bool(made), workshop)):
        with workshop.working_for(replace(body, open_ended=False, made=own)):
            belongings.evaluate(ModelGate(workshop), marks, bool(found))
    require_used(marks.own, [workshop.origins[each] for each in found + own], not (made or own))
    others = {each: name for each, name in others.items() if only & {None, name, each.name}}
    main, others = (_obeying(each, belongings, marks, workshop) for each in (main, others))
    return Subjects(made, main, others, own)


def _is_left_out(
    belongings: Belongings, marks: Marks, found: list[Evaluation], made: bool, workshop: Workshop
) -> bool:
    """Whether the test has a model that no evaluation stands for, not even a baseline."""
    if not belongings.has_own_model(marks, made):
        return False
    model, look = belongings.model(marks.model)
    # Equal settings say nothing of what this one has learnt, or of how it does on its own rows.
    equal_will_do = not (look.fitted or belongings.plan(marks))
    fixture = marks.model if belongings.is_fixture(marks.model) else None
    baselines = map(belongings.get, marks.baseline_fixtures)
    origins = [workshop.origins[e] for e in (*found, *baselines) if isinstance(e, Evaluation)]
    return not any(origin.stands_for(model, fixture, equal_will_do) for origin in origins)


def _obeying(
    received: Received, belongings: Belongings, marks: Marks, workshop: Workshop
) -> Received:
    origins, request = workshop.origins, belongings.request
    now = {each: origins[each].obeying(each, marks.settings, request) for each in received}
    # The members of a comparison share one list of rivals, and so must their stand-ins.
    rivals: dict[int, list[Evaluation]] = {}
    for each, stand_in in now.items():
        if stand_in is not each:
            stand_ins = [now.get(rival, rival) for rival in each.rivals]
            stand_in.rivals = rivals.setdefault(id(each.rivals), stand_ins)
    return {now[each]: name for each, name in received.items()}
