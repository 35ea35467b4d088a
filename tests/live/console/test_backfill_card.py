from playwright.sync_api import expect

ESTATE = """
jobs:
  '@eod': {type: box}
  '@load': {box: '@eod', command: '[ "$NIGHTRUN_DATE" != 2026-03-09 ]'}
  '@post': {box: '@eod', condition: 's(@load)', command: exit 0}
"""


def test_the_card_says_why_a_boxs_backfill_has_stopped(nightrun, jobs, console):
    jobs.apply(ESTATE)
    dates = ("--from", "2026-03-09", "--to", "2026-03-10", "--every-day")
    assert "has stopped at 2026-03-09" in nightrun.cli("backfill", jobs.eod, *dates, "--wait", status=1)
    page = console.open(f"job?name={jobs.eod}")
    row = page.get_by_role("row").filter(has_text="2026-03-09 to 2026-03-10")
    expect(row).to_contain_text(f"{jobs.load} did not succeed")
    expect(row.get_by_role("button", name="Skip 2026-03-09")).to_be_visible()
