"""JobScheduler's nested chains and <commands>, played from their files."""

import pytest

from nightrun.formats.load import load_or_refuse
from rules.simulator.foresight import Foresight

PLUGIN = 'xmlns="https://jobscheduler-plugins.sos-berlin.com/NodeOrderPlugin"'


def job(inside="", order="yes"):
    return f'<job order="{order}" stop_on_error="no"><script language="shell">work</script>{inside}</job>'


def chain(*jobs, inside=""):
    nodes = (
        f'<job_chain_node state="{each}" job="{each}" error_state="bad">{inside}</job_chain_node>' for each in jobs
    )
    return f'<job_chain>{"".join(nodes)}<job_chain_node state="ok"/><job_chain_node state="bad"/></job_chain>'


def write(batch, files):
    (folder := batch.folder / "live").mkdir()
    for name, text in files.items():
        (folder / f"{name}.xml").write_text(text)
    return folder


def ran(batch):
    batch.at("01:00")
    return [(run.job, run.params) for run in batch.world.runs.values()]


NESTED = {
    **{f"{name}.job": job() for name in ("a", "b", "c", "mend")},
    "one.job_chain": chain("a", "b"),
    "two.job_chain": chain("c"),
    "repair.job_chain": chain("mend"),
    "all.job_chain": """<job_chain>
        <job_chain_node.job_chain state="1" job_chain="ONE" error_state="3"/>
        <job_chain_node.job_chain state="2" job_chain="two" next_state="end"/>
        <job_chain_node.job_chain state="3" job_chain="repair"/>
        <job_chain_node.end state="end"/></job_chain>""",
}


@pytest.mark.parametrize(
    ("fails", "jobs", "status"), [("", "a b c", "SUCCESS"), ("a", "a mend", "FAILURE"), ("c", "a b c", "FAILURE")]
)
def test_an_order_passes_through_nested_chains_by_their_results(batch, fails, jobs, status):
    batch.behave(fails, "1m 1")
    batch.do(f"apply {write(batch, NESTED)}", "order all --param day=mon")
    assert ran(batch) == [(name, {"day": "mon"}) for name in jobs.split()]
    assert [order.status for order in batch.world.ended_orders] == [status]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"two.job_chain": chain("c").replace("<job_chain>", '<job_chain max_orders="1">')}, "max_orders"),
        ({"two.job_chain": NESTED["all.job_chain"]}, "nests chains itself"),
        ({"all.job_chain": NESTED["all.job_chain"].replace('"two"', '"gone"')}, "do not define"),
    ],
)
def test_nesting_that_would_run_differently_is_named(batch, change, named):
    load = load_or_refuse([write(batch, NESTED | change)], [])
    assert named in load.definitions.chains["all"].unsupported[0]


@pytest.mark.parametrize(
    ("code", "followed"),
    [
        (0, [("a", {"x": "given", "y": "last", "z": "own"})]),
        (2, []),
        (7, [("mend", {"why": "failed"})]),
    ],
)
def test_commands_send_orders_and_start_jobs_by_exit_code(batch, code, followed):
    commands = """<params><param name="x" value="own"/><param name="z" value="own"/></params>
        <commands on_exit_code="success"><add_order job_chain="/one"><params>
          <param name="z" value="first"/><copy_params from="task"/><param name="y" value="last"/>
        </params></add_order></commands>
        <commands on_exit_code="2 3"/>
        <commands on_exit_code="error"><start_job job="mend" at="now+00:10">
          <params><param name="why" value="failed"/></params></start_job></commands>"""
    files = {"j.job": job(commands, "no"), "a.job": job(), "mend.job": job(order="no"), "one.job_chain": chain("a")}
    batch.behave("j", f"1m {code}")
    batch.do(f"apply {write(batch, files)}", "start j --param x=given --param y=given")
    assert ran(batch)[1:] == followed
    assert batch.starts("mend") == ["00:11"] * (code == 7)


def test_a_return_code_adds_an_order_with_the_same_id_and_parameters(batch):
    add = f'<add_order {PLUGIN} job_chain="two"><params><param name="extra" value="1"/></params></add_order>'
    codes = f'<on_return_codes><on_return_code return_code="0 4">{add}</on_return_code></on_return_codes>'
    files = {"a.job": job(), "c.job": job(), "one.job_chain": chain("a", inside=codes), "two.job_chain": chain("c")}
    batch.behave("a", "1m 4")
    batch.do(f"apply {write(batch, files)}", "order one --id x --param day=mon")
    assert ran(batch)[1:] == [("c", {"day": "mon", "extra": "1"})]
    assert [(order.id, order.status) for order in batch.world.ended_orders] == [("x", "FAILURE"), ("x", "SUCCESS")]


def test_a_job_that_starts_itself_without_rest_is_stopped(batch):
    again = '<commands on_exit_code="0"><start_job job="j"/></commands>'
    batch.behave("j", "0.01s")
    batch.do(f"apply {write(batch, {'j.job': job(again, 'no')})}", "start j")
    assert 2 < len(ran(batch)) < 1000
    assert batch.notices("j")[0].endswith("WARNING skipped")


def test_an_id_that_is_taken_loses_no_order_and_the_forecast_follows(batch):
    batch.define("""
        jobs: {j: {command: x, on_exit: [{chain: c, id: same}, {chain: c, id: same}]}, a: {command: x}}
        chains: {c: {steps: {only: {job: a}}}}
    """)
    batch.do("start j")
    assert len(Foresight(batch, j=1, a=1).runs(pattern="a")) == 2
    assert [name for name, _ in ran(batch)] == ["j", "a", "a"]


def test_each_item_of_a_list_sends_its_steps_order(batch):
    batch.define("""
        jobs: {j: {command: x, params: {L: '["p", "q"]'}, for_each: {in: L, as: ITEM}}, a: {command: x}}
        chains:
          lists: {steps: {each: {job: j, on_exit: [{chain: c}]}}}
          c: {steps: {only: {job: a}}}
    """)
    batch.do("order lists")
    assert [name for name, _ in ran(batch)].count("a") == 2
