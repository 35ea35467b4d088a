from datetime import date, timedelta

ESTATE = """
jobs:
  @close:
    schedule: {cron: '0 3 * * 1-5'}
    command: 'echo "$NIGHTRUN_DATE $WHY"; [ "$NIGHTRUN_DATE" != 2026-03-09 ]'
  @load: {on_event: @feed, command: 'printf %s "$FILE"'}
"""


def test_a_backfill_stops_at_a_failure_and_is_resumed(nightrun, jobs):
    jobs.apply(ESTATE)
    stopped = nightrun.cli("backfill", jobs.close, "--from", "2026-03-06", "--to", "2026-03-10", "--wait", status=1)
    assert "has stopped at 2026-03-09" in stopped
    assert "1/3" in nightrun.cli("backfills", jobs.close)
    assert "ended as SUCCESS" in nightrun.cli("resume-backfill", jobs.close, "--skip-date", "--wait")
    ran = [row["date"] for row in nightrun.get("runs", pattern=jobs.close)]
    assert ran == [str(date(2026, 3, 6) + timedelta(days=later)) for later in (0, 3, 4)]


def test_a_raises_parameter_reaches_the_process_as_text(nightrun, jobs):
    jobs.apply(ESTATE)
    nightrun.do("raise", event=jobs.feed, params={"FILE": "$(echo no) 'a'"})
    nightrun.wait(jobs.load, "SUCCESS")
    assert nightrun.cli("logs", jobs.load).strip() == "$(echo no) 'a'"
