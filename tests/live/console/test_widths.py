"""Long names and long messages, on a phone and on paper."""

from playwright.sync_api import expect

from live.waiting import until

LONG = "settlement_emea_reconciliation_daily_ledger_extract"
MESSAGE = f"see {LONG.upper() * 2} and call the desk before anything is started again"
ESTATE = """
calendars:
  '@LONG_days': {dates: [2998-12-31]}
jobs:
  '@LONG_b': {type: box, warn: {must_complete: 30m}, schedule: {once: true}, monitor: true}
  '@LONG_1': {box: '@LONG_b', command: exit 0}
  '@LONG_2': {box: '@LONG_b', command: exit 0, condition: s(@LONG_1)}
  '@LONG_3': {box: '@LONG_b', command: exit 3, condition: s(@LONG_2), retry: {tries: 2, delay: 0s}}
  '@LONG_4': {box: '@LONG_b', command: exit 0, condition: s(@LONG_3), expected_duration: 5h}
  '@LONG_s': {command: exit 0}
chains:
  '@LONG_c': {hold_on_run: true, steps: {one: {job: '@LONG_s'}}}
""".replace("LONG", LONG)
# The page, and each table or tile, whose content is wider than itself.
TOO_WIDE = """() => [...document.querySelectorAll("html, .table, .count")]
  .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className || "page")"""


def test_no_page_is_wider_than_a_phone_or_a_sheet(nightrun, jobs, console):
    box, bad, last, chain = (jobs[f"{LONG}_{end}"] for end in "b34c")
    jobs.apply(ESTATE)
    nightrun.wait(bad, "FAILURE")
    nightrun.do("hold", last, comment=MESSAGE)
    nightrun.do("order", chain=chain, order="emea")
    until(lambda: [row for row in nightrun.get("tonight/deadlines", job=box)["deadlines"] if row["cause"]])
    page, run, too_wide = console.page, nightrun.get("job", job=bad)["run"], {}
    try:
        for place, text in {
            f"tonight?search={bad}": bad,
            f"deadlines?search={box}": box,
            f"timeline?search={box}&path={box}": "Critical path of",
            f"capacity?search={chain}": "emea",
            f"notifications?search={bad}": bad,
            f"audit?job={last}": MESSAGE,
            "report": MESSAGE,
            f"grid?box={box}": bad,
            f"calendars?search={jobs[LONG]}": "2998-12-31",
            f"job?name={bad}&run={run}": "try 1",
        }.items():
            expect(console.open(place).locator("main")).to_contain_text(text)
            for media, width in (("print", 720), ("screen", 390)):
                page.emulate_media(media=media)
                page.set_viewport_size({"width": width, "height": 800})
                too_wide[place, media] = page.evaluate(TOO_WIDE)
        assert {view: parts for view, parts in too_wide.items() if parts} == {}
        expect(page.locator(".history [aria-current]")).to_have_text([f"Run {run}, try 2"])

        cause = console.open("tonight").locator(".worst .cause").first
        assert cause.bounding_box()["height"] < 45

        expect(console.open(f"graph?job={box}").locator(f'[data-job="{bad}"]')).to_be_in_viewport(ratio=0.9)
        assert page.locator("#top").bounding_box()["height"] < 50
        console.press("Menu")
        page.get_by_role("link", name="Calendars").click()
        expect(page.locator("#pages")).to_be_hidden()
        page.emulate_media(media="print")
        expect(page.locator("main time").first).to_have_css("font-size", "11px")
    finally:
        nightrun.do("cancel-order", chain=chain, order="emea")
        nightrun.do("kill", box)
