"""A step with `for_each`, and JS7's ForkList."""

import json

import pytest

from rules.lists import given_to, writes

CHAIN = """
    jobs:
      load: {command: work, tasks: 10}
      report: {command: work}
    chains:
      daily:
        steps:
          split: {fork: [load], for_each: {in: REGIONS, as: REGION, parallel: 2}, next: report}
          load: {job: load, on_error: halt}
          done: {result: {ROWS: $REGION ++ '=' ++ $ROWS}}
          report: {job: report}
"""


def sent(batch):
    [order] = [each for each in batch.world.ended_orders if not each.parent]
    return order


def test_each_item_has_a_branch_and_the_results_come_back_in_the_order_of_the_list(batch):
    batch.define(CHAIN)
    seen, lists, rows = (
        given_to(batch, *each) for each in (("load", "REGION"), ("load", "REGIONS"), ("report", "ROWS"))
    )
    writes(batch, "load", 1, {"ROWS": "7"})
    batch.do("""order daily --id o --param 'REGIONS=["a", 1.10, "a", "$x"]'""")
    batch.at("01:00", "resume-order daily o")
    batch.at("02:00")
    assert (seen, set(lists)) == (["a", "1.10", "a", "$x", "a"], {None})
    assert batch.starts("load") == ["00:00", "00:00", "00:01", "00:02", "01:00"]
    assert (rows, sent(batch).status) == (['["a=7","1.10=7","a=7","$x=7"]'], "SUCCESS")
    assert not batch.world.night.items


def test_a_suspended_order_begins_no_further_job_and_a_canceled_one_ends(batch):
    batch.define(CHAIN)
    writes(batch, "load", {"ROWS": "7"})
    batch.do("order daily --id o --param REGIONS=[1,2,3,4,5,6,7]", "suspend-order daily o")
    batch.at("01:00", "resume-order daily o", "cancel-order daily o")
    batch.at("02:00")
    assert (batch.starts("load"), sent(batch).status) == (["00:00", "00:00", "01:00", "01:00"], "CANCELED")
    assert not batch.world.night.items


@pytest.mark.parametrize(("option", "fault"), [("", "REGIONS is not set"), ("--param REGIONS=a,b", "not a JSON list")])
def test_what_is_no_list_fails_the_step(batch, option, fault):
    batch.define(CHAIN)
    batch.do(f"order daily {option}")
    assert (sent(batch).status, batch.starts("report")) == ("FAILURE", [])
    assert fault in sent(batch).message


def workflow(batch, countries, **keys):
    def job(env):
        return {
            "agentName": "a",
            "parallelism": 500,
            "executable": {"TYPE": "ShellScriptExecutable", "script": "x", "env": env},
        }

    body = {"instructions": [{"TYPE": "Execute.Named", "jobName": "load"}], "result": {"codes": "$code"}}
    fork_list = {"TYPE": "ForkList", "children": "countries", "childToId": "code", "workflow": body} | keys
    text = {
        "instructions": [fork_list, {"TYPE": "Execute.Named", "jobName": "report"}],
        "jobs": {"load": job({"CODE": "$code"}), "report": job({"CODES": "$codes ? 'none'"})},
    }
    (file := batch.folder / "w.workflow.json").write_text(json.dumps(text))
    seen = given_to(batch, "w/load", "CODE"), given_to(batch, "w/report", "CODES")
    batch.do(f"apply {file}", f"order w --id o --param 'countries={json.dumps(countries)}'")
    batch.at("01:00")
    return seen


def test_a_fork_list_runs_all_its_children_at_once(batch):
    codes = [f"c{number % 150}" for number in range(300)]
    seen, gathered = workflow(batch, [{"code": code} for code in codes])
    assert (seen, json.loads(gathered[0]), set(batch.starts("w/load"))) == (codes, codes, {"00:00"})


def test_an_empty_fork_list_goes_on_at_once(batch):
    assert workflow(batch, []) == ([], ["none"])


def test_the_controllers_form_has_functions_and_wants_distinct_ids(batch):
    keys = {"children": "$countries", "childToId": "(c) => $c", "childToArguments": "(c, n) => {code: $c ++ $n}"}
    assert workflow(batch, ["de", "fr"], **keys)[0] == ["de0", "fr1"]
    batch.do("""order w --id twice --param 'countries=["de", "de"]'""")
    [twice] = batch.world.night.orders.values()
    assert (twice.status, len(batch.starts("w/load"))) == ("FAILURE", 2)
    assert "two items have the id 'de'" in twice.message


@pytest.mark.parametrize(("joins", "stopped"), [(True, 1), (False, 2)])
def test_a_failed_child_waits_to_be_resumed_unless_it_may_join(batch, joins, stopped):
    writes(batch, "w/load", 1, {})
    assert workflow(batch, [{"code": "de"}, {"code": "fr"}], joinIfFailed=joins) == (["de", "fr"], [])
    assert [order.status for order in batch.world.night.orders.values()] == ["FAILURE"] * stopped
