"""The console does not look well when the installation is not."""

import psutil
from playwright.sync_api import expect

CHAIN = """
locks: {'@ledger': {}}
jobs: {'@work': {command: '@GATE'}}
chains: {'@post': {steps: {take: {locks: {'@ledger': all}}, work: {job: '@work', within: take}, done: {}}}}
"""


def test_a_hung_service_and_a_hung_forecaster_show_on_any_page(nightrun, console):
    page = console.open("audit")
    children = psutil.Process(nightrun.pids()["gateway"]).children()
    [forecaster] = [child for child in children if "nightrun_simulator.forecaster" in child.cmdline()]
    forecaster.suspend()
    try:
        with nightrun.frozen("dependencies"):
            expect(page.locator("#health summary")).to_contain_text("may be out of date: dependencies is hung")
            expect(page.locator("#health")).to_contain_text("the forecaster does not answer")
            expect(page.locator("main")).to_have_class("stale")
    finally:
        forecaster.resume()
    expect(page.locator("main")).not_to_have_class("stale")


def test_the_table_of_channels_follows_a_delivery(nightrun, jobs, console):
    jobs.apply("""
jobs: {'@bad': {command: exit 1}}
channels: {'@slow': {command: {run: '@GATE'}, timeout: 5m}}
notify: [{when: "job = '@bad'", to: '@slow'}]
""")
    nightrun.do("start", jobs.bad)
    row = console.open("notifications").get_by_role("row").filter(has_text=jobs.slow)
    expect(row).to_contain_text("sending")
    before = nightrun.get("pulse")["version"]
    jobs.open_gate()
    expect(row).to_contain_text("clear")
    assert nightrun.get("pulse")["version"] != before


def test_a_lock_that_an_order_holds_leads_to_its_chain(nightrun, jobs, console):
    jobs.apply(CHAIN)
    nightrun.do("order", chain=jobs.post, order="batch-7")
    page = console.open(f"capacity?search={jobs.ledger}")
    holder = page.locator(".users li")
    expect(holder).to_contain_text(f"order batch-7 of {jobs.post}")
    holder.get_by_role("link").click()
    expect(page.locator(".graph-node").first).to_be_visible()


def test_what_is_not_defined_is_not_free(nightrun, jobs, console):
    jobs.apply("""jobs: {'@lost': {command: exit 0, locks: ["='@none'"], queue: "='@none'"}}""")
    nightrun.do("start", jobs.lost)
    rows = console.open(f"capacity?search={jobs.none}").locator("tbody tr")
    expect(rows).to_contain_text(["not defined", "not defined"])
    expect(rows.locator(".tone-good, .gauge").or_(rows.get_by_text("no limit"))).to_have_count(0)
    nightrun.do("cancel", jobs.lost)
