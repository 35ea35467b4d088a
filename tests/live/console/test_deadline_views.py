"""Predicted deadlines, as the CLI, the metrics and the console show them."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from live.alerts.test_monitoring import metric
from live.waiting import until

NIGHT = """
jobs:
  '@eod': {type: box, schedule: {once: true}, warn: {must_complete: 30m}, monitor: true}
  '@load': {box: '@eod', command: '@GATE', expected_duration: 5h}
  '@side': {box: '@eod', command: exit 0, expected_duration: 1m, condition: s(@load)}
  '@post': {box: '@eod', command: exit 0, expected_duration: 1h, condition: s(@load)}
"""


def soon(jobs, name, keys):
    """A job that is due in 20 minutes, and must end an hour later."""
    due = datetime.now(UTC) + timedelta(minutes=20)
    schedule = f"schedule: {{cron: '{due.minute} {due.hour} {due.day} {due.month} *'}}, warn: {{must_complete: 1h}}"
    jobs.apply(f"jobs: {{'@{name}': {{command: exit 0, {schedule}, {keys}}}}}", f"{name}.yaml")


def stored(nightrun, job, **wanted):
    def first():
        return next(iter(nightrun.get("tonight/deadlines", job=job)["deadlines"]), {})

    return until(first, lambda row: row and wanted.items() <= row.items())


@pytest.fixture
def doomed(nightrun, jobs):
    jobs.apply(NIGHT)
    nightrun.wait(jobs.load, "RUNNING")
    yield stored(nightrun, jobs.eod, state="at_risk")
    jobs.open_gate()
    nightrun.wait(jobs.eod, "SUCCESS")


def test_the_cli_and_the_metrics_say_how_late_a_box_will_be_and_why(nightrun, jobs, doomed):
    [row] = nightrun.json("deadlines", jobs.all)
    assert list(row)[:6] == ["job", "kind", "deadline", "expected", "slack_seconds", "state"]
    assert (row["job"], row["state"], row["slack_seconds"]) == (jobs.eod, "at_risk", pytest.approx(-19_800, abs=60))
    assert all(word in nightrun.cli("deadlines", jobs.eod) for word in ("-5:", "at_risk", row["cause"]))
    assert "No deadline" in nightrun.cli("deadlines", jobs["none*"])

    assert [step["job"] for step in nightrun.json("critical-path", jobs.eod)] == [jobs.load, jobs.post]
    _, load, post = nightrun.cli("critical-path", jobs.eod).splitlines()
    assert ("5:00:00" in load, "1:00:00" in post, jobs.load in post) == (True, True, True)
    assert {run["job"] for run in nightrun.json("forecast", jobs.post)} == {jobs.post}

    slack = metric(nightrun, "deadline_slack_seconds", job=jobs.eod, kind="must_complete")
    assert slack == pytest.approx(row["slack_seconds"], abs=60)
    assert metric(nightrun, "deadlines", state="at_risk") >= 1


def test_tonight_leads_from_a_deadline_to_its_critical_path_in_the_timeline_and_the_graph(jobs, console, doomed):
    page = console.open("tonight")
    page.get_by_role("link", name="at risk").first.click()
    row = page.locator(".deadlines tr").filter(has_text=jobs.eod)
    expect(row).to_contain_text(doomed["cause"])
    expect(row).to_contain_text("min late")

    page.get_by_label(f"Critical path of {jobs.eod}").click()
    path = page.locator(f'[data-path="{jobs.eod}"]')
    expect(path.locator(".lane-name")).to_have_text([f"{jobs.load}◆ 1", f"{jobs.post}◆ 2"])
    page.get_by_label("Job or box").fill(jobs.eod)
    expect(page.locator(".lanes:not(.is-path) .tag.is-critical")).to_have_count(2)
    expect(page.locator(".is-monitor")).to_contain_text("at risk")
    expect(page.locator(".is-monitor")).not_to_contain_text("on time")
    expect(page.locator(".lanes:not(.is-monitor) .lane-bar.is-forecast")).to_have_count(4)

    path.get_by_role("link", name="In the graph").click()
    expect(page.locator("[data-critical] .name")).to_have_text([jobs.load, jobs.post])
    expect(page.locator(".graph-edge.is-critical")).to_have_count(1)
    expect(page.locator(f'[data-job="{jobs.eod}"]')).to_contain_text("at risk")


def test_a_job_that_succeeded_last_time_is_nowhere_green_while_it_is_at_risk(nightrun, jobs, console):
    soon(jobs, "report", "expected_duration: 3h, monitor: true")
    nightrun.do("set-status", job=jobs.report, status="SUCCESS")
    stored(nightrun, jobs.report, state="at_risk")
    for place, part in {
        f"tonight?search={jobs.report}": ".jobs",
        f"timeline?search={jobs.report}": ".is-monitor",
        f"graph?job={jobs.report}": ".graph-card",
        f"job?name={jobs.report}": "#status",
    }.items():
        shown = console.open(place).locator(part)
        expect(shown).to_contain_text("SUCCESS")
        expect(shown).to_contain_text("at risk")
        expect(shown.locator(".tone-good")).to_have_count(0)
    assert nightrun.get("job", job=jobs.report)["group"] == "at_risk"

    soon(jobs, "report", "expected_duration: 10m")
    expect(console.page.locator(".deadlines .tone-good")).to_have_text("✓ on time")
    assert nightrun.get("job", job=jobs.report)["group"] == "other"
    nightrun.do("ice", jobs.report)


def test_a_blocked_deadline_says_what_to_clear_and_by_when(nightrun, jobs, console):
    soon(jobs, "report", "expected_duration: 10m")
    page = console.open(f"job?name={jobs.report}")
    nightrun.do("hold", jobs.report)
    row = stored(nightrun, jobs.report, blocked_by=jobs.report)
    clear_by = datetime.fromisoformat(row["clear_by"])
    assert clear_by == datetime.fromisoformat(row["deadline"]) - timedelta(minutes=10)
    assert f"{clear_by.astimezone():%F %T}" in nightrun.cli("deadlines", jobs.report)
    soon(jobs, "safe", "expected_duration: 30m")
    assert stored(nightrun, jobs.safe)["slack_seconds"] < row["slack_seconds"]
    both = nightrun.get("tonight/deadlines", search=jobs[""])["deadlines"]
    assert [each["job"] for each in both] == [jobs.report, jobs.safe]
    nightrun.do("ice", jobs.safe)
    expect(page.locator(".deadlines .badge")).to_have_text("◷ blocked")
    expect(page.locator(".deadlines")).to_contain_text(f"Clear {jobs.report} by")
    nightrun.do("ice", jobs.report)


def test_a_start_that_an_action_would_have_skipped_is_not_listed_as_a_deadline(nightrun, jobs, console):
    due = datetime.now(UTC) + timedelta(minutes=20)
    schedule = f"schedule: {{cron: '{due.minute} {due.hour} {due.day} {due.month} *'}}"
    jobs.apply(f"jobs: {{'@long': {{command: exit 0, expected_duration: 2h, {schedule}}}}}")
    said = nightrun.cli("force-start", jobs.long, "--what-if")
    assert said.startswith(f"Would start at once:\n  {jobs.long}\n")
    assert f"Deadlines that would be missed: none\nStarts that would be skipped:\n  {jobs.long} at" in said
    assert nightrun.json("force-start", jobs.long, "--what-if", "--exact")["approximate"] is False

    page = console.open(f"job?name={jobs.long}")
    console.press("Force start")
    expect(page.get_by_role("dialog")).to_contain_text("Would be skipped")
    expect(page.get_by_role("dialog")).not_to_contain_text("Would be missed")
