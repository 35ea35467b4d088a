from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.messages.commands import EndRun, Pause
from nightrun.messages.services import DeferredIsDue, Sender
from nightrun.model.rights import Rights
from nightrun.model.roles import ROLES
from nightrun.rights.ownership import Ownership, Scope, rights_of_job
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.access import CreateToken

from .conftest import NOW

ADMIN, OPERATOR, EDITOR = Rights.of("admin"), Rights.of("operator", ["pay"]), Rights.of("editor", ["pay"])


@pytest.mark.parametrize(
    "command",
    [
        *({"command": "force-start", "job": job} for job in ("PAY_A", "PAY_BOX", "member", "wages", "BOTH_A")),
        {"command": "hold", "job": "PAY_[AB]*"},
        {"command": "comment", "job": "PAY_MIXED", "text": "late"},
        {"command": "comment", "text": "handing over"},
        {"command": "start", "job": "PAY_BOX", "queue": "PAY_LENT"},
        {"command": "set", "name": "PAY_DAY", "value": "1"},
        {"command": "raise", "event": "PAY_GO"},
        {"command": "order", "chain": "PAY_CHAIN"},
        {"command": "agent", "name": "PAY1", "state": "offline"},
        {"command": "resource", "unit": "pay_drive", "state": "down"},
        {"command": "defer", "at": "06:00", "action": {"command": "kill", "job": "PAY_A"}},
    ],
)
def test_a_team_acts_on_its_own(desk, command):
    assert desk.give(OPERATOR, command).accepted
    assert desk.give(Rights.of("viewer", ["pay"]), command).code == "forbidden"


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ({"command": "force-start", "job": "HR_A"}, "job HR_A belongs to team hr, and not to team pay"),
        ({"command": "kill", "job": "nobodys"}, "does not belong to team pay (jobs: PAY_*, BOTH_*; application: pay"),
        ({"command": "hold", "job": "*_A"}, "*_A also matches HR_A"),
        ({"command": "ice", "job": "PAY_MIXED"}, "box PAY_MIXED holds HR_GUEST"),
        ({"command": "each", "verb": "hold", "jobs": ["PAY_A", "HR_A"]}, "HR_A belongs"),
        ({"command": "start", "job": "PAY_A", "parent": "HR_A"}, "HR_A belongs"),
        ({"command": "start", "job": "PAY_A", "queue": "HR_Q"}, "queue HR_Q belongs"),
        ({"command": "start", "job": "PAY_BOX", "queue": "PAY_LIMIT"}, "it would run on localhost"),
        ({"command": "start", "job": "PAY_A", "resources": {"HR_TAPES": 1}}, "resource HR_TAPES belongs"),
        ({"command": "set", "name": "HR_DAY", "value": "1"}, "global HR_DAY belongs"),
        ({"command": "raise", "event": "HR_GO"}, "event HR_GO belongs"),
        ({"command": "confirm-order", "chain": "HR_CHAIN", "order": "1"}, "chain HR_CHAIN belongs"),
        ({"command": "post-notice", "board": "HR_B", "notice": "1"}, "board HR_B belongs"),
        ({"command": "delete-notice", "board": "HR_B", "notice": "1"}, "board HR_B belongs"),
        ({"command": "cancel-order", "chain": "HR_CHAIN", "order": "1"}, "chain HR_CHAIN belongs"),
        ({"command": "agent", "name": "both", "state": "offline"}, "shared with team hr"),
        ({"command": "resource", "unit": "hr_drive", "state": "down"}, "HR_TAPES belongs"),
        ({"command": "defer", "at": "06:00", "action": {"command": "kill", "job": "HR_A"}}, "HR_A belongs"),
        ({"command": "resource", "unit": "HR_TAPES/hr_drive", "state": "down"}, "HR_TAPES belongs"),
        ({"command": "pause"}, "may not pause"),
        ({"command": "alarm", "text": "fire"}, "with no job"),
        ({"command": "unsubscribe", "name": "desk"}, "whole installation"),
        ({"command": "delete", "jobs": ["BOTH_A"]}, "shared with team hr"),
        ({"command": "override", "job": "PAY_A", "keys": {"agent": "hr1"}}, "agent hr1 belongs"),
        ({"command": "override", "job": "PAY_A", "keys": {"agent": None}}, "it would run on localhost"),
        ({"command": "override", "job": "PAY_A", "keys": {"command": "echo $$HR_PAY"}}, "global HR_PAY belongs"),
    ],
)
def test_a_team_is_refused_the_rest(desk, command, why):
    desk.state.take_outgoing()
    reply = desk.give(EDITOR, command)
    assert (reply.code, desk.state.outgoing) == ("forbidden", [])
    assert why in reply.message
    assert desk.give(Rights.of("editor"), command).code != "forbidden"


def test_a_change_that_is_being_decided_counts_too(desk):
    desk.answers = False
    desk.apply(ADMIN, "jobs: {HR_NEW: {command: work, box: PAY_BOX}}")
    assert "holds HR_NEW" in desk.give(OPERATOR, {"command": "ice", "job": "PAY_BOX"}).message


def test_roles_in_several_teams_do_not_mix(desk):
    rights = Rights(role="viewer", teams={"pay": "editor", "hr": "operator"})
    assert desk.give(rights, {"command": "hold", "job": "HR_A"}).accepted
    assert not desk.give(rights, {"command": "override", "job": "HR_A"}).accepted
    assert not desk.give(rights, {"command": "pause"}).accepted


def test_a_jobs_token_has_its_teams_rights_and_keeps_no_more_when_the_job_is_deleted(desk):
    ownership = Ownership(desk.state.estate.teams, desk.state.estate.jobs)
    for job, target, is_accepted in [
        ("member", "PAY_A", True),
        ("member", "HR_A", False),
        ("nobodys", "HR_A", True),
        ("deleted", "HR_A", False),
    ]:
        reply = desk.give(rights_of_job(ownership, job), {"command": "start", "job": target}, as_job=job, as_run=1)
        assert reply.accepted is is_accepted


def test_a_deferred_command_is_judged_by_whose_the_job_is_then(desk):
    desk.give(ADMIN, CreateToken(name="ann", role="operator", teams=("pay",)))
    desk.apply(ADMIN, "jobs: {wages: {command: work, labels: {application: people}}}")
    sender = Sender(teams={"pay": "operator"}, at=NOW)
    due = DeferredIsDue(number=1, by="ann", sender=sender, action=EndRun(command="kill", job="wages"))
    CORE.decide(desk.state, due, NOW + timedelta(hours=1))
    assert "wages belongs to team hr" in desk.state.outgoing[-1][1].reason


def test_teams_share_no_command_ids():
    ids = {Actor("ann").having(each).submits("1", Pause(), None).id for each in (ADMIN, OPERATOR, EDITOR)}
    assert len(ids | {Actor("ann").submits(each, Pause(), None).id for each in ids - {"1"}}) == 5


@pytest.mark.parametrize(
    ("expires", "moment"),
    [("90d", "2027-05-30"), ("2027-03-01", "2027-03-02"), ("2027/3/4", "2027-03-05"), (" 2027-03-02 14:30", None)],
)
def test_a_token_expires_as_people_write_it(desk, expires, moment):
    assert desk.give(ADMIN, CreateToken(name="ann", role="viewer", expires=expires)).accepted
    assert desk.state.tokens["ann"].expires == datetime.fromisoformat(moment or expires.strip()).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"teams": ("Pay",)}, "did you mean pay?"),
        ({"teams": ("pay",), "role": "admin"}, "has no team"),
        ({"expires": "2027-02-27"}, "has passed"),
        ({"expires": "01/02/2030"}, "is not a time"),
        ({"expires": "90"}, "is not a time"),
        ({"expires": "9999-12-31"}, "is not a time"),
    ],
)
def test_a_token_that_could_not_work_is_refused(desk, fields, why):
    assert why in desk.give(ADMIN, CreateToken(**{"name": "ann", "role": "viewer"} | fields)).message
    assert not desk.state.tokens


roles = st.dictionaries(st.sampled_from(["pay", "hr", "gone"]), st.sampled_from(ROLES[:3]))


def test_rights_in_several_teams_are_the_sum_of_each(desk):
    estate = desk.state.estate
    ownership = Ownership(estate.teams, estate.jobs)

    @given(roles, st.sampled_from(ROLES))
    def holds(teams, role):
        apart = [Scope.of(Rights.of(held, [team]), role, ownership).jobs for team, held in teams.items()]
        assert Scope.of(Rights(teams=teams), role, ownership).jobs == frozenset().union(*apart)

    holds()


def test_repeating_a_members_items_needs_the_box_that_it_reopens(desk):
    reply = desk.give(Rights.of("operator", ["hr"]), {"command": "rerun", "job": "HR_GUEST", "failed_items": True})
    assert (reply.code, "PAY_MIXED" in reply.message) == ("forbidden", True)
