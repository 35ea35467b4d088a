"""What is left of a report for a team, without a server."""

import random
from typing import get_args
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, TypeAdapter

from nightrun.errors import Forbidden
from nightrun.model.kept_masks import hide_secrets
from nightrun.model.rights import Rights
from nightrun.model.teams import Team
from nightrun.reports.deadlines import PathStep
from nightrun.reports.forecast import ForecastRun
from nightrun.reports.history import Runbook
from nightrun.reports.jobs import GlobalReport, JobReport, MemberRun, Reason, RunReport, TryReport
from nightrun.rights.ownership import Ownership
from nightrun_gateway.api.app import build_api
from nightrun_gateway.auth.permits import Routes
from nightrun_gateway.auth.route_rules import Teams
from nightrun_notifier.rules.rows import Routing
from nightrun_queries.graphs.outline import Entry, Outline
from nightrun_queries.visibility.redaction import Redactor, _to_look_into, blanks
from nightrun_queries.visibility.sight import Sight
from nightrun_queries.visibility.views import VIEWS

TEAMS = {name: Team(jobs=f"{name}_*", globals=f"{name}_*", application=name) for name in ("pay", "hr")}
OUTLINE = Outline([Entry("pay_box", is_box=True), Entry("hr_in", "pay_box"), Entry("pay_a"), Entry("hr_a")])
OPERATOR = Rights.of("operator", ["pay"])
RUN = {"run": 1, "status": "FAILURE", "message": "private", "params": {"P": "private"}}
RUN |= dict.fromkeys(("start", "end", "exit_code", "parent", "date"))


def sight(rights=OPERATOR):
    return Sight(rights, Ownership(TEAMS, OUTLINE.jobs), OUTLINE)


def shown(answer, rights=OPERATOR, views=VIEWS, **more):
    return Redactor(views, sight(rights)).shown(answer, **more)


def models_in(kind):
    is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
    return {kind} if is_model else {model for each in get_args(kind) for model in models_in(each)}


def test_each_route_that_is_redacted_answers_with_reports_that_have_a_view():
    for route in Routes(build_api(Mock()).routes):
        if route.rule.teams in (Teams.REDACTED, Teams.REDACTED_BY_JOB):
            assert set() < models_in(route.answer) <= VIEWS.keys(), route.name


def test_each_field_is_public_or_has_something_to_stand_in_for_it():
    for kind, view in VIEWS.items():
        if view.public is not None:
            assert blanks(kind, view.public).keys() == kind.model_fields.keys() - view.public.split()


def test_a_field_or_a_class_that_is_added_later_is_withheld():
    class Later(RunReport):
        output: str

    views = VIEWS | {Later: VIEWS[RunReport]}
    own, theirs = (Later(job=job, output="private", **RUN) for job in ("pay_a", "hr_a"))
    assert shown([own, theirs], views=views) == [
        own,
        Later(job="hr_a", output="", **RUN | {"message": None, "params": {}}),
    ]
    with pytest.raises(Forbidden, match="nothing says whether a team may see the status"):
        shown(own)


def test_a_list_loses_the_globals_of_others_and_keeps_those_of_nobody():
    rows = [GlobalReport(name=name, value="", set_at="2030-01-01T00:00Z", set_by="") for name in ("pay_x", "hr_x", "x")]
    assert [row.name for row in shown(rows)] == ["pay_x", "x"]


@pytest.mark.parametrize("kind", [JobReport, ForecastRun, TryReport, GlobalReport, PathStep])
@settings(max_examples=12, derandomize=True, deadline=None)
@given(data=st.data())
def test_a_list_is_shown_the_same_from_its_json(kind, data):
    at = st.sampled_from(["2030-01-01T00:00:00Z", None])
    values = {
        **dict.fromkeys(("job", "name"), st.sampled_from(["pay_a", "hr_a"])),
        **dict.fromkeys(("start", "end", "next_start", "delayed_start"), at),
        **dict.fromkeys(("message", "waits_for"), st.sampled_from(["but hr_x is 'private'", None])),
        **dict.fromkeys(("run", "try", "exit_code"), st.just(1)),
        **dict.fromkeys(("noexec", "monitor", "guessed"), st.booleans()),
        **dict.fromkeys(("type", "agent", "value", "set_by", "id"), st.just("word")),
        "override": st.sampled_from([[], ["command"]]),
        "booked": st.sampled_from([[], [{"run": 2, "at": "2030-01-01T00:00:00Z"}]]),
        "status": st.just("FAILURE"),
        "set_at": st.just("2030-01-01T00:00:00Z"),
    }
    keys = {field.serialization_alias or name: field for name, field in kind.model_fields.items()}
    row = {key: values.get(key, st.none()) for key, field in keys.items() if key in values or field.is_required()}
    adapter = TypeAdapter(list[kind])
    reports = adapter.validate_python(data.draw(st.lists(st.fixed_dictionaries(row), max_size=4)))
    found = Redactor(VIEWS, sight()).shown_json(adapter.dump_json(reports, by_alias=True), list[kind])
    assert found == adapter.dump_json(shown(reports), by_alias=True)


def test_a_condition_cannot_be_worded_so_as_to_bring_out_anothers_global():
    dice = random.Random(1)
    pieces = [", but pay_x is 'a'", " pay_a needs ", "\n", '"', "; ", ", but x is '"]
    for _ in range(200):
        wanted = "".join(dice.choices(pieces, k=dice.randrange(4)))
        message = f'pay_a needs v(hr_x) = "{wanted}", but hr_x is {"private" + wanted!r}'
        assert "private" not in shown(Reason(job="pay_a", kind="condition", message=message)).message


def test_a_runbook_from_another_teams_box_is_withheld():
    book = Runbook(runbook="private", runbook_from="hr_a", notes="ours", notes_from="pay_a")
    assert shown(book, is_own=True) == Runbook(runbook=None, runbook_from=None, notes="ours", notes_from="pay_a")


@pytest.mark.parametrize("rights", [OPERATOR, Rights(role="viewer", teams={"pay": "operator"})])
@pytest.mark.parametrize(
    ("cure", "is_offered"),
    [("start pay_a", True), ("set pay_x=1", True), ("set x=1", False), ("resume", False), ("start pay_box", False)],
)
def test_a_cure_is_offered_only_to_those_who_may_give_it(rights, cure, is_offered):
    reason = Reason(job="pay_a", kind="request", message="", cure=f"nightrun {cure}")
    assert bool(shown(reason, rights).cure) == is_offered


def test_an_earlier_definition_stays_with_the_team_that_had_it():
    assert sight().was_own("moved", {"labels": {"application": "pay"}})
    assert not sight().was_own("moved", {"labels": {"application": "hr"}})


def test_only_attributes_that_are_known_to_be_harmless_are_shown():
    lines = hide_secrets({"jil": ["owner: bob@db", "sap_logon: x9", "watch_login: x9"]})["jil"]
    assert lines == ["owner: bob@db", "sap_logon: ${HIDDEN}", "watch_login: ${HIDDEN}"]


def test_a_deadlines_warning_does_not_quote_another_teams_condition():
    cause = 'hr_a needs v(hr_x) = "private"'
    causes = [Routing(teams=TEAMS).cause_for(job, cause) for job in ("pay_a", "hr_b", "nobodys")]
    assert causes == ["hr_a is in the way", cause, cause]


def test_passing_over_plain_fields_changes_no_answer(monkeypatch):
    runs = [RunReport(job=job, **RUN | {"message": "hr_a needs private"}) for job in ("pay_a", "hr_a")]
    answer = [MemberRun(run=run, tries=[], depth=1, box="pay_box") for run in runs]
    quick = shown(answer)
    assert "private" not in quick[0].run.message + repr(quick[1])
    for kind in VIEWS:
        passed_over = kind.model_fields.keys() - _to_look_into(kind)
        assert not any(models_in(kind.model_fields[name].annotation) for name in passed_over), kind
    monkeypatch.setattr("nightrun_queries.visibility.redaction._to_look_into", lambda kind: kind.model_fields)
    assert shown(answer) == quick
