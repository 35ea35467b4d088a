"""The variables of JS7's orders, and JobScheduler's jobs that stop."""

import json

import pytest

from formats.js7 import run, shell, workflow
from nightrun import topics
from nightrun.messages.agent import Ended, Outcome
from rules.orders.test_orders import results, under_way

DECLARED = {
    "stage": {"type": "String", "final": "'live'"},
    "rows": {"type": "Number", "default": "1"},
    "dry": {"type": "Boolean", "default": "false"},
    "desk": {"type": "String"},
}


def load(batch, preparation, **executable):
    env = {name.upper(): f"${name} orElse 'unset'" for name in ("stage", "rows", "desk", "own")}
    text = workflow(run("a"), run("b"), b=shell(executable={"env": env, **executable}))
    (batch.folder / "w.workflow.json").write_text(json.dumps(json.loads(text) | {"orderPreparation": preparation}))
    batch.do(f"apply {batch.folder}")


def env_after(batch, **values):
    """That of the second job, once the first has written these."""
    [claim] = batch.world.locks.claims.values()
    ended = {"agent": claim.agent, "try_id": claim.try_id, "outcome": Outcome.EXITED, "exit_code": 0}
    batch.world.tell(topics.DEPENDENCIES, Ended(**ended, at=batch.world.now, values=values))
    [claim] = batch.world.locks.claims.values()
    return claim.specification.env


@pytest.mark.parametrize(
    ("params", "refusal"),
    [
        ("desk=x stage=test", "stage is final"),
        ("desk=x rows=abc", "rows must be a number, not 'abc'"),
        ("desk=x dry=yes", "dry must be true or false"),
        ("desk=x row=1", "row is not declared (did you mean rows"),
        ("rows=2", "desk is required"),
    ],
)
def test_an_order_is_held_to_the_declarations(batch, params, refusal):
    load(batch, {"parameters": DECLARED})
    said = batch.refusal("order w --param " + " --param ".join(params.split()))
    assert all(part.strip() in said for part in refusal.split("("))
    batch.do("order w --param desk=x --param rows=-2.5 --param dry=true")


@pytest.mark.parametrize("preparation", [None, {}, {"parameters": {"rows": {"default": 1}}, "allowUndeclared": True}])
def test_undeclared_variables_may_be_allowed(batch, preparation):
    load(batch, preparation)
    batch.do("order w --param own=x")
    assert env_after(batch, own="job")["OWN"] == "x"


def test_arguments_and_defaults_beat_what_a_job_returns(batch):
    load(batch, {"parameters": DECLARED})
    batch.do("order w --param desk=x")
    env = env_after(batch, stage="job", rows="9", desk="job", own="job")
    assert [env[name] for name in ("STAGE", "ROWS", "DESK", "OWN")] == ["live", "1", "x", "job"]
    assert env["SCHEDULER_PARAM_DESK"] == "x"


def test_a_v1_compatible_job_gets_returned_values_as_its_parameters(batch):
    load(batch, {"parameters": DECLARED}, v1Compatible=True)
    batch.do("order w --param desk=x")
    env = env_after(batch, stage="job", desk="job")
    assert (env["DESK"], env["SCHEDULER_PARAM_DESK"], env.get("SCHEDULER_PARAM_STAGE")) == ("x", "job", None)


def test_a_standing_order_that_breaks_the_declarations_fails_with_an_error(batch):
    load(batch, {"parameters": DECLARED})
    batch.define("orders: {'w,o': {params: {stage: test}, schedule: {cron: '0 1 * * *'}}}")
    batch.at("02:00")
    assert (batch.starts("w/a"), batch.notices("w,o")) == ([], ["01:00 ERROR failed"])


def test_a_job_that_needs_an_orders_variable_does_not_start_without_one(batch):
    load(batch, None, env={"FOLDER": "$folder"})
    batch.do("start w/a", "start w/b")
    assert (batch.starts("w/a"), batch.starts("w/b")) == (["00:00"], [])
    assert "FOLDER comes from an order" in batch.world.notifications[0].message


def load_folder(batch, job="", node="", inside=""):
    script = '<script language="shell">true</script>'
    (batch.folder / "step.job.xml").write_text(f'<job order="yes" {job}>{script}{inside}</job>')
    (batch.folder / "undo.job.xml").write_text(f'<job order="yes">{script}</job>')
    (batch.folder / "c.job_chain.xml").write_text(f"""<job_chain>
        <job_chain_node state="one" job="step" next_state="end" error_state="undo" {node}/>
        <job_chain_node state="undo" job="undo"/><job_chain_node state="end"/></job_chain>""")
    batch.do(f"apply {batch.folder}")
    batch.behave("step", "1m 1", "1m")


@pytest.mark.parametrize("node", ["", 'on_error="suspend"', 'on_error="setback"'])
def test_an_order_stays_first_in_line_at_a_job_that_has_stopped(batch, node):
    load_folder(batch, node=node)
    batch.at("01:00", "order c --id first", "order c --id second")
    batch.at("02:00")
    assert (batch.status("step"), under_way(batch)) == ("ON_HOLD", ["first WAITING one", "second WAITING one"])
    batch.do("off-hold step")
    batch.at("03:00")
    assert (batch.starts("undo"), results(batch)) == ([], [("first", "SUCCESS"), ("second", "SUCCESS")])
    assert batch.notices("step") == ["01:01 ERROR failed", "02:01 RECOVERED recovered"]


@pytest.mark.parametrize(("job", "delay", "undone"), [("", "60", []), ('stop_on_error="no"', "stop", ["00:01"])])
def test_a_delay_after_errors_does_not_change_where_the_order_goes(batch, job, delay, undone):
    load_folder(batch, job=job, inside=f'<delay_after_error error_count="1" delay="{delay}"/>')
    batch.do("order c")
    batch.at("01:00")
    assert batch.starts("undo") == undone


def test_a_kill_stops_the_job_too_unless_its_order_is_canceled(batch):
    load_folder(batch)
    batch.do("order c --id gone", "cancel-order c gone --kill", "order c --id o", "kill step")
    assert (batch.status("step"), under_way(batch), batch.starts("undo")) == ("ON_HOLD", ["o WAITING one"], [])


def test_without_stop_on_error_the_order_takes_its_error_state(batch):
    load_folder(batch, job='stop_on_error="no"')
    batch.at("01:00", "order c --id o")
    batch.at("02:00")
    assert (batch.starts("undo"), results(batch)) == (["01:01"], [("o", "FAILURE")])
