"""The graph and the timeline, with long names and in narrow windows."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

LONG = "settlement_emea_reconciliation_daily_ledger_extract"
BOX = f"""
jobs:
  '@box': {{type: box}}
  '@{LONG}_01': {{box: '@box', command: exit 0}}
  '@{LONG}_02': {{box: '@box', command: exit 0, condition: s(@{LONG}_01)}}
  '@apart': {{command: exit 0}}
"""
IS_WHOLE = """name => {
  const text = new Range();
  text.selectNodeContents(name);
  return text.getBoundingClientRect().right <= Math.min(innerWidth, name.closest("div").getBoundingClientRect().right);
}"""


def test_a_drag_that_begins_on_a_node_does_not_open_it_but_a_click_does(jobs, console):
    jobs.apply(BOX)
    console.page.set_viewport_size({"width": 600, "height": 800})
    page = console.open(f"graph?job={jobs.box}")
    node = page.locator(f'[data-job="{jobs[LONG]}_01"]')
    expect(node.locator(".name")).to_have_text(f"{jobs[LONG]}_01")
    node.hover()
    place = node.bounding_box()
    page.mouse.down()
    page.mouse.move(place["x"] + place["width"] / 2 - 60, place["y"] + place["height"] / 2, steps=6)
    page.mouse.up()
    assert node.bounding_box()["x"] < place["x"] - 40
    assert "#/graph" in page.url
    node.click()
    expect(page.locator("h1")).to_have_text(f"{jobs[LONG]}_01")


def test_the_timeline_has_hours_whole_names_and_statuses_at_any_width(jobs, console):
    jobs.apply(BOX)
    with console.page.expect_response("**/forecast?*") as forecast:
        page = console.open(f"timeline?search={jobs.box}")
    assert forecast.value.ok
    assert sorted(parse_qs(urlsplit(forecast.value.url).query)["job"]) == [
        jobs.box,
        *(f"{jobs[LONG]}_0{n}" for n in (1, 2)),
    ]
    lane = page.locator(".lane").filter(has_text=f"{LONG}_02")
    for width in (1400, 960, 390):
        page.set_viewport_size({"width": width, "height": 1600})
        hours = [label.bounding_box() for label in page.locator(".lane-scale span:visible").all()]
        assert len(hours) >= 3
        assert all(one["x"] + one["width"] < other["x"] for one, other in pairwise(hours))
        assert lane.locator(".name").evaluate(IS_WHOLE)
        expect(lane.locator(".badge")).to_be_in_viewport(ratio=1)


def test_a_forecast_of_named_jobs_has_no_others(nightrun, jobs):
    jobs.apply(BOX)
    for job in (jobs.box, jobs.apart):
        nightrun.do("start", job, at=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    named = [f"{jobs[LONG]}_02", jobs.apart]
    assert {run["job"] for run in nightrun.get("forecast", job=[*named, jobs.unknown])} == set(named)
    assert [run["job"] for run in nightrun.get("forecast", job=jobs.box)] == [jobs.box]
    for job in (jobs.box, jobs.apart):
        nightrun.do("cancel", job)
