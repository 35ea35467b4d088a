from live.waiting import until


def test_a_standing_order_repeats_on_a_shared_schedule(nightrun, jobs):
    jobs.apply("""
jobs:
  @poll: {command: "true"}
chains:
  @flow: {steps: {only: {job: @poll}}}
orders:
  "@flow,again": {schedule: {use: @often}}
schedules:
  @often: {times: {pause: 1s}}
""")
    until(lambda: len(nightrun.get("runs", pattern=jobs.poll)) > 1)
    jobs.apply("schedules: {@often: {times: []}}")


def test_calendars_survive_a_restart_and_are_drawn(nightrun, jobs):
    jobs.apply("""
calendars:
  @days: {dates: [2400-03-01 07:00, 2400-03-02 07:00]}
  @soon: {condition: FOM, on_non_workday: keep}
jobs:
  @box: {type: box, zone: Asia/Tokyo, skip_on: @soon}
  @close: {command: "true", box: @box, schedule: {cron: "0 9 1,2 * *", calendar: @soon}}
  @rows: {command: "true", box: @box, schedule: {calendar: @days}}
""")
    nightrun.kill("calendar")
    jobs.apply("calendars: {@soon: {condition: MNTHD#02, on_non_workday: keep}}", "more.yaml")
    assert "-02T00:00:00" in nightrun.get("jobs", pattern=jobs.close)[0]["next_start"]
    drawn = nightrun.json("calendar", jobs.rows, "--from", "2400-03", "--months", 1)
    assert [day["first_start"] for day in drawn["days"] if day["runs"]] == ["2400-03-01T07:00:00+09:00"]
    assert jobs.days in nightrun.cli("calendar")
    assert "no calendar" in nightrun.cli("calendar", jobs.absent, status=1)
