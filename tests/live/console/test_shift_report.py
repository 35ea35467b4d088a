"""The shift report, on the screen, on paper and on the clipboard."""

import re

from playwright.sync_api import expect

LONG = "settlement_emea_reconciliation_daily_ledger_extract"
HELD = 210


def test_no_hold_is_dropped_and_paper_has_every_column_in_black(nightrun, jobs, console):
    jobs.define(**{f"{LONG}_{number:03}": "exit 0" for number in range(HELD)})
    nightrun.do("hold", jobs.all, comment="until the feed is mended")
    try:
        page = console.open("report")
        links = page.locator(f"main a[href*='{jobs[LONG]}']")
        expect(page.locator("main")).to_contain_text("These are the newest 200 of")

        page.context.grant_permissions(["clipboard-read"])
        page.click(".page-controls button:text('Copy')")
        text = page.evaluate("navigator.clipboard.readText()")
        hold = rf"- Job: {jobs[LONG]}_\d+\n  Mark: ON_HOLD\n  Set: by admin, [\d-]{{10}} [\d:]{{8}} UTC: until the feed"
        assert len(re.findall(hold, text)) == HELD
        assert "Off hold" not in text

        page.evaluate("document.documentElement.dataset.theme = 'dark'; dispatchEvent(new Event('beforeprint'))")
        page.set_viewport_size({"width": 700, "height": 1000})
        page.emulate_media(media="print")
        expect(links).to_have_count(HELD)
        expect(page.locator("#skip")).to_be_hidden()
        expect(page.locator("body")).to_have_css("color", "rgb(0, 0, 0)")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        printed = page.locator("main time").first.evaluate(
            "time => ['::before', '::after'].map(part => JSON.parse(getComputedStyle(time, part).content)).join(' ')"
        )
        assert re.fullmatch(r"[\d-]{10} [\d:]{8} UTC", printed)

        page.emulate_media(media="screen")
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        page.locator(".remark button").last.click()
        expect(links).to_have_count(HELD)
    finally:
        nightrun.do("off-hold", jobs.all)
