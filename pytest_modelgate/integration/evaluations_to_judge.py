"""What a test's gates judge: all that it makes or receives, and its own model, but no baseline."""

from dataclasses import dataclass, field, replace

from pytest_modelgate.evaluation.evaluated_model import EvaluatedModel
from pytest_modelgate.integration.evaluation_factory import Caller, EvaluationFactory
from pytest_modelgate.integration.evaluation_settings import require_used
from pytest_modelgate.integration.fixture_resolver import FixtureResolver, Received
from pytest_modelgate.integration.markers import Marks


@dataclass
class EvaluationsToJudge:
    made: list[EvaluatedModel] = field(default_factory=list)
    main: Received = field(default_factory=dict)
    others: Received = field(default_factory=dict)
    # Of the test's own model, made by the plugin.
    own: list[EvaluatedModel] = field(default_factory=list)

    @property
    def sole(self) -> EvaluatedModel | None:
        """The one that the test is mainly about, if there is just one."""
        first = [*(self.made or self.main or self.own)]
        return first[0] if len(first) == 1 else None


def evaluations_to_judge(
    resolver: FixtureResolver, body: Caller, marks: Marks, factory: EvaluationFactory
) -> EvaluationsToJudge:
    if not (marks.gates or body.made or resolver.has("modelgate")):
        return EvaluationsToJudge()
    made, main, others = resolver.evaluations(marks, body.made)
    if not marks.gates:
        return EvaluationsToJudge(made, main)
    found, only = [*made, *main, *others], {gate.only for gate in marks.gates}
    names = {*(each.name for each in found), *main.values(), *others.values()}
    own: list[EvaluatedModel] = []
    if not found or (only - names and _is_left_out(resolver, marks, found, bool(made), factory)):
        own = factory.make(
            resolver.call(marks, bool(found)), replace(body, open_ended=False, made=[])
        )
    require_used(marks.own, [factory.origins[each] for each in found + own], not (made or own))
    others = {each: name for each, name in others.items() if only & {None, name, each.name}}
    main, others = (_with_settings(each, resolver, marks, factory) for each in (main, others))
    made, own = ([factory.to_judge(each, marks) for each in group] for group in (made, own))
    main, others = ({factory.to_judge(e, marks): n for e, n in g.items()} for g in (main, others))
    return EvaluationsToJudge(made, main, others, own)


def _is_left_out(
    resolver: FixtureResolver,
    marks: Marks,
    found: list[EvaluatedModel],
    made: bool,
    factory: EvaluationFactory,
) -> bool:
    """Whether the test has a model that no evaluation stands for, not even a baseline."""
    if not resolver.has_own_model(marks, made):
        return False
    model, snapshot = resolver.model(marks.model)
    # Equal settings say nothing of what this one has learnt, or of how it does on its own rows.
    equal_will_do = not (snapshot.fitted or resolver.plan(marks))
    fixture = marks.model if resolver.is_fixture(marks.model) else None
    baselines = map(resolver.get, marks.baseline_fixtures)
    origins = [factory.origins[e] for e in (*found, *baselines) if isinstance(e, EvaluatedModel)]
    return not any(origin.stands_for(model, fixture, equal_will_do) for origin in origins)


def _with_settings(
    received: Received, resolver: FixtureResolver, marks: Marks, factory: EvaluationFactory
) -> Received:
    origins, request = factory.origins, resolver.request
    now = {each: origins[each].with_settings(each, marks.settings, request) for each in received}
    # The members of a comparison share one list of rivals, and so must their stand-ins.
    rivals: dict[int, list[EvaluatedModel]] = {}
    for each, stand_in in now.items():
        if stand_in is not each:
            stand_ins = [now.get(rival, rival) for rival in each.rivals]
            stand_in.rivals = rivals.setdefault(id(each.rivals), stand_ins)
    return {now[each]: name for each, name in received.items()}
