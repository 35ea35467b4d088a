"""The grid of results, the filters, and the pages for globals and calendars."""

from datetime import UTC, date, datetime, timedelta

from playwright.sync_api import expect

from live.waiting import until

LONG = "treasury_settlement_end_of_day_reconciliation_part_"
NIGHT = """
calendars:
  '@always': {dates: [%s]}
jobs:
  '@eod': {type: box}
  '@load': {box: '@eod', command: 'test -e @DIR/mended'}
  '@inner': {box: '@eod', type: box}
  '@deep': {box: '@inner', command: exit 0}
  '@off': {box: '@eod', type: box, skip_on: '@always'}
  '@within': {box: '@off', command: exit 0}
  '@idle': {box: '@eod', command: exit 0}
"""
LABELLED = f"""
jobs:
  '@Pay': {{type: box, labels: {{application: '@payroll'}}, schedule: {{cron: '0 0 1 1 *'}}}}
  '@inner': {{type: box, box: '@Pay', labels: {{group: '@checks'}}}}
  '@{LONG}1': {{box: '@inner', command: exit 0}}
  '@{LONG}2': {{box: '@inner', command: exit 0, labels: {{application: '@ledger'}}}}
  '@apart': {{command: exit 0}}
"""


def test_the_grid_shows_reruns_earlier_dates_skips_and_statuses_set_by_hand(nightrun, jobs, console):
    days = [datetime.now(UTC).date() + timedelta(ahead) for ahead in range(-30, 3)]
    jobs.apply(NIGHT % ", ".join(map(str, days)))
    nightrun.do("noexec", jobs.idle)

    def night(status, day):
        nightrun.do("force-start", jobs.eod, date=str(day))
        until(
            lambda: nightrun.get("grid", box=jobs.eod, until=str(day), days=1)["rows"][0]["cells"][0],
            lambda cell: cell and cell["latest"]["status"] == status,
        )

    today = date.fromisoformat(nightrun.get("grid", box=jobs.eod)["dates"][-1])
    long_ago, before = today - timedelta(25), today - timedelta(2)
    night("FAILURE", today)
    nightrun.do("set-status", jobs.load, status="SUCCESS")
    nightrun.do("set-status", jobs.deep, status="FAILURE")
    night("FAILURE", before)
    (jobs.folder / "mended").touch()
    night("SUCCESS", before)
    night("SUCCESS", long_ago)

    page = console.open(f"grid?box={jobs.eod.upper()}")

    def cell(job, day):
        return page.locator(f"tr[data-key='{job}'] a.result[title^='{day}']")

    def says(job, day, *words):
        expect(cell(job, day)).to_be_visible()
        said = cell(job, day).get_attribute("aria-label")
        assert all(word in said for word in words), said

    says(jobs.load, today, "SUCCESS", "set by hand", "after 1 failure")
    says(jobs.inner, today, "FAILURE", "changed by a member")
    says(jobs.eod, today, "FAILURE", "run ")
    says(jobs.load, before, "SUCCESS", "2 runs", "after 1 failure")
    says(jobs.deep, before, "SUCCESS")
    says(jobs.idle, today, "bypassed")
    says(jobs.off, before, "skipped")
    says(jobs.within, today, "skipped")
    expect(cell(jobs.load, before)).to_have_text("✓2")
    expect(cell(jobs.load, today - timedelta(1))).to_have_count(0)

    page.get_by_role("link", name="Earlier").click()
    [run] = nightrun.get("runs", pattern=jobs.load, date=str(long_ago))
    expect(cell(jobs.load, long_ago)).to_have_attribute("href", f"#/job?name={jobs.load}&run={run['run']}")
    expect(page.get_by_role("link", name="Earlier")).to_have_count(0)
    page.get_by_role("link", name="Later").click()
    expect(page.locator(".card h2")).to_contain_text(str(long_ago + timedelta(1)))


def test_filters_reach_nested_members_and_a_phone_shows_their_status(jobs, console):
    jobs.apply(LABELLED)
    first, second = jobs[f"{LONG}1"], jobs[f"{LONG}2"]
    console.page.set_viewport_size({"width": 390, "height": 800})
    page = console.open("tonight")
    names = page.locator(".jobs td:first-child .name")

    page.get_by_label("In box").fill(jobs.pa.upper())
    expect(names).to_have_text([jobs.inner, first, second])
    expect(page.locator("#boxes option")).to_have_attribute("value", jobs.Pay)
    console.press("Menu")
    for shown in (*page.locator(".jobs .badge").all(), *page.locator("#pages a").all()):
        place = shown.bounding_box()
        assert place["x"] + place["width"] <= 390

    page.get_by_label("In box").fill("")
    page.locator("select[name=application]").select_option(jobs.payroll)
    expect(names).to_have_text([jobs.Pay, jobs.inner, first])
    page.locator("select[name=job_group]").select_option(jobs.checks)
    page.reload()
    expect(names).to_have_text([jobs.inner, first])

    console.open(f"timeline?application={jobs.ledger}")
    expect(page.locator(".lane-name a[href*='job?name=']")).to_have_text([jobs.Pay, jobs.inner, second])


def test_a_global_is_set_and_unset_beside_the_jobs_that_use_it(jobs, console):
    jobs.apply("jobs: {'@reads': {command: 'echo $$@feed'}}")
    jobs.apply("""jobs: {'@tests': {command: exit 0, condition: 'v(@feed) = "go"'}}""", "more.yaml")
    page = console.open(f"globals?search={jobs.feed.upper()}")
    row = page.locator("main tbody tr")
    expect(row).to_contain_text("not set")
    expect(row.locator("li")).to_have_text([jobs.reads, jobs.tests])

    page.get_by_label("Name of a new global").fill(jobs.feed)
    console.press("Add")
    page.get_by_role("dialog").get_by_label("Value").fill("<b>wait")
    console.confirm()
    expect(row.locator("code")).to_have_text("<b>wait")
    expect(row).to_contain_text(" by ")
    console.press("Unset")
    console.confirm()
    expect(row).to_contain_text("not set")


def test_a_calendar_shows_its_days_its_end_and_who_depends_on_it(jobs, console):
    jobs.apply("""
calendars:
  '@closed': {dates: [2998-12-24, 2998-12-31]}
schedules:
  '@nightly': {cron: '0 3 * * *', exclude: ['@closed']}
jobs:
  '@shares': {command: exit 0, schedule: {use: '@nightly'}}
  '@skips': {command: exit 0, skip_on: '@closed'}
  '@apart': {command: exit 0}
""")
    page = console.open(f"calendars?search={jobs.closed.upper()}")
    expect(page.locator("main tbody li")).to_have_text([jobs.shares, jobs.skips])
    expect(page.locator("main tbody td").nth(2)).to_contain_text("2998-12-31")
    console.open(f"calendars?name={jobs.closed}&first=2997-06-01")
    page.get_by_role("link", name="A year later").click()
    expect(page.locator(".days .runs")).to_have_text(["24", "31"])
