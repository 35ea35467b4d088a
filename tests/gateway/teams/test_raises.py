from nightrun.messages.commands import RaiseEvent
from nightrun.model.chain import Chain
from nightrun.model.estate import Definitions
from nightrun.model.job import Job
from nightrun.model.rights import Rights
from nightrun.rights.commands import own_listeners
from nightrun.rights.ownership import Ownership, Scope
from nightrun.rights.reach import beyond_reach

LISTENER = {"command": "x", "on_event": "GO"}
ESTATE = Definitions(
    teams={"pay": {"jobs": ["PAY_*"], "events": ["GO"]}, "hr": {"jobs": ["HR_*"]}},
    jobs={
        **dict.fromkeys(("PAY_A", "HR_A", "nobodys"), LISTENER),
        "PAY_MIXED": {"type": "box", "on_event": "GO"},
        "HR_GUEST": {"command": "x", "box": "PAY_MIXED"},
    },
)


def test_a_raise_gives_any_parameter_only_to_jobs_that_its_sender_could_start():
    command = RaiseEvent(event="GO", params={"DB_HOST": "x"})
    assert own_listeners(Rights.of("operator", ["pay"]), ESTATE, command) == ("PAY_A",)
    assert own_listeners(Rights.of("operator"), ESTATE, command) is None


def test_a_job_or_step_sends_orders_only_to_its_teams_chains():
    scope = Scope.of(Rights.of("editor", ["pay"]), "editor", Ownership(ESTATE.teams, ESTATE.jobs))
    sends = {"on_exit": [{"chain": "HR_FLOW"}]}
    for definition in (Job(command="x", **sends), Chain(steps={"a": {"job": "PAY_A", **sends}})):
        assert any("chain HR_FLOW" in fault for fault in beyond_reach(scope, ESTATE, definition, "/jobs.yaml"))
