"""Orders' alarms, dates and senders, and agents that are missed."""

from playwright.sync_api import expect

from formats.js7 import fork, run, shell, workflow
from live.browser import Console, chromium
from live.waiting import until

NOTIFICATIONS = "nightrun.notifications"


def test_a_halted_order_is_told_and_reported_until_it_goes_on_itself(nightrun, jobs):
    def own(part):
        return [row for row in nightrun.json("report")[part] if row["chain"] == chain]

    chain, check = (
        jobs.books,
        shell('test "$OK" = yes || test -e ' + str(jobs.folder / "mended"), {"env": {"OK": "$ok"}}),
    )
    fail = {
        "TYPE": "If",
        "predicate": "$ok == 'never'",
        "then": {"instructions": [{"TYPE": "Fail", "message": "'odd'"}]},
    }
    nightrun.cli(
        "apply", jobs.write(workflow(fork(run("a")), fail, a=check, b=shell(), c=shell()), f"{chain}.workflow.json")
    )
    for order, ok, status in (("bad", "no", 1), ("good", "yes", 0)):
        nightrun.cli("order", chain, "--id", order, "--param", f"ok={ok}", "--wait", status=status)
    nightrun.topics.wait("nightrun.events", type="order", chain=chain, order="good", status="SUCCESS", count=2)
    [error] = nightrun.topics.wait(NOTIFICATIONS, chain=chain)
    assert error.headers.items() >= {"type": "ERROR", "job": f"{chain}/a", "chain": chain, "order": "bad"}.items()
    [failure], [halted] = own("failures"), own("orders")
    assert (failure["order"], failure["succeeded"], failure["now"]) == ("bad", None, "FAILURE")
    assert (halted["id"], halted["status"], halted["step"], halted["branch"][0]) == ("bad", "FAILURE", "a", "#")
    assert f"FAILURE in order bad of {chain}" in nightrun.cli("report")

    with chromium() as browser:
        console = Console(browser, nightrun, "operator")
        expect(console.open("report").locator("main")).to_contain_text(f"order bad of {chain}")
        expect(console.page.get_by_role("row").filter(has_text="bad, branch #").get_by_text("Resume")).to_be_visible()
    assert console.faults == []

    (jobs.folder / "mended").touch()
    nightrun.cli("resume-order", chain, "bad")
    nightrun.cli("order", chain, "--id", "odd", "--param", "ok=never", "--wait", status=1)
    nightrun.topics.wait(NOTIFICATIONS, chain=chain, count=3)
    [recovered] = nightrun.json(
        "notifications", "--selector", f"chain = '{chain}' AND order = 'bad' AND type <> 'ERROR'"
    )
    assert recovered["type"] == "RECOVERED"
    mended, odd = own("failures")
    assert mended["succeeded"] and [action["command"] for action in mended["actions"]] == ["resume-order"]
    assert (odd["job"], odd["message"], odd["succeeded"]) == (f"{chain},odd", "step fail: odd", None)
    nightrun.cli("cancel-order", chain, "odd")
    assert own("orders") == []


def test_a_job_waits_for_the_order_that_it_sends_across_a_crash(nightrun, jobs):
    jobs.apply("""
jobs:
  @sender:
    command: nightrun order @flow && nightrun complete --status SUCCESS
    completion: external_wait_children
    grants: [order]
  @step: {command: 'echo $NIGHTRUN_DATE > @DIR/date; @GATE'}
chains:
  @flow: {steps: {one: {job: @step}}}
""")
    nightrun.do("start", jobs.sender, date="2020-02-02")
    nightrun.wait(jobs.sender, "WAITING")
    nightrun.kill("dependencies")
    assert "waits for the orders that it sent" in nightrun.cli("why", jobs.sender)
    jobs.open_gate()
    nightrun.topics.wait("nightrun.events", job=jobs.sender, status="SUCCESS")
    assert (jobs.folder / "date").read_text() == "2020-02-02\n"
    assert "for 2020-03-03" in nightrun.cli("order", jobs.flow, "--date", "2020-03-03", "--wait")
    assert [row["date"] for row in nightrun.json("orders", jobs.flow)] == ["2020-02-02", "2020-03-03"]


def test_agents_that_are_missed_warn(nightrun, jobs):
    def warnings():
        return nightrun.get("notifications", selector=f"reason = 'agent_silent' AND agent LIKE '{jobs['']}%'")

    jobs.apply("jobs: {@load: {command: exit 0, agent: @unborn}}")
    nightrun.do("start", jobs.load)
    with nightrun.agent(jobs.idle):
        until(lambda: jobs.idle in nightrun.cli("agents"))
    found = until(warnings, lambda rows: len(rows) == 2, patience=150)
    assert {(row["job"], row["agent"]) for row in found} == {("", jobs.idle), (jobs.load, jobs.unborn)}
    nightrun.do("cancel", jobs.load)
