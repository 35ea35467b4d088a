from datetime import UTC, datetime, timedelta

from live.waiting import until

FOUR_JOB_BOX = """
insert_job: @box
job_type: BOX

insert_job: @first
box_name: @box
command: @MARK; @GATE

insert_job: @second
box_name: @box
command: @MARK
condition: s(@first)

insert_job: @third
box_name: @box
command: @MARK
condition: s(@second)

insert_job: @fourth
box_name: @box
command: @MARK
condition: s(@third)
"""


def test_the_demo_ends_in_success(nightrun):
    assert "eod ended as SUCCESS" in nightrun.cli("up", "--detach", "--demo")
    assert nightrun.status("eod") == "SUCCESS"


def test_with_the_second_job_iced_the_first_and_third_start_with_the_box(nightrun, jobs):
    jobs.apply(FOUR_JOB_BOX, "box.jil")
    nightrun.do("ice", jobs.second)
    nightrun.do("start", jobs.box)
    nightrun.wait(jobs.fourth, "SUCCESS")
    nightrun.wait(jobs.first, "RUNNING")
    jobs.open_gate()
    nightrun.wait(jobs.box, "SUCCESS")
    assert sorted(jobs.ran()) == ["first", "fourth", "third"]


def test_with_the_second_job_held_the_rest_wait_and_why_names_the_hold(nightrun, jobs):
    jobs.apply(FOUR_JOB_BOX, "box.jil")
    jobs.open_gate()
    nightrun.cli("hold", jobs.second, "--comment", "feed is late")
    nightrun.do("start", jobs.box)
    nightrun.wait(jobs.first, "SUCCESS")
    why = nightrun.json("why", jobs.fourth)
    assert (why["job"], why["status"]) == (jobs.fourth, "ACTIVATED")
    assert all(reason["kind"] for reason in why["reasons"])
    assert any(jobs.second in reason["message"] and "feed is late" in reason["message"] for reason in why["reasons"])
    assert "feed is late" in nightrun.cli("why", jobs.box)
    assert jobs.ran() == ["first"]
    nightrun.do("off-hold", jobs.second)
    nightrun.wait(jobs.box, "SUCCESS")
    assert jobs.ran() == ["first", "second", "third", "fourth"]


def test_a_cron_start_is_never_early(nightrun, jobs):
    due = (datetime.now(UTC) + timedelta(seconds=3)).replace(microsecond=0)
    # It has further times after the first, so that a slow `apply` cannot miss them all.
    later = due + timedelta(minutes=1)
    jobs.apply(f"""
jobs:
  @tick:
    command: @GATE
    schedule:
      cron: ["{due.second}-59 {due:%M %H %d %m} *", "0 {later:%M %H %d %m} *"]
""")
    nightrun.wait(jobs.tick, "RUNNING")
    assert datetime.fromisoformat(nightrun.get("runs", pattern=jobs.tick)[0]["start"]) >= due
    jobs.define(tick="exit 0")


def test_a_failure_and_the_recovery_are_published_with_headers(nightrun, jobs):
    jobs.define(load="test ! -e @DIR/gate")
    run = nightrun.do("start", jobs.load)["run"]
    [error] = nightrun.topics.wait("nightrun.notifications", job=jobs.load)
    assert error.headers.items() >= {"type": "ERROR", "reason": "failed", "job": jobs.load}.items()
    assert error.value.keys() == {"id", "time", "type", "reason", "job", "run", "message"}
    assert error.value["run"] == run
    assert error.value in nightrun.json("notifications")
    jobs.open_gate()
    nightrun.do("start", jobs.load)
    nightrun.topics.wait("nightrun.notifications", job=jobs.load, type="RECOVERED")


def test_the_notifier_hears_events_through_faust(nightrun, jobs):
    jobs.define(fails="exit 1")

    def source_of_a_new_failure():
        run = nightrun.do("start", jobs.fails)["run"]
        return until(lambda: nightrun.log("notifier", event="notified", run=run))[0]["source"]

    # Now and then the periodic look at PostgreSQL finds an event first.
    until(source_of_a_new_failure, lambda source: source == "topic")


def test_every_status_change_is_an_event_and_logs_name_the_job_and_run(nightrun, jobs):
    jobs.define(load="exit 0")
    run = nightrun.do("start", jobs.load)["run"]
    nightrun.topics.wait("nightrun.events", run=run, status="SUCCESS")
    events = nightrun.topics.read("nightrun.events", run=run)
    assert [event.value["status"] for event in events][-3:] == ["STARTING", "RUNNING", "SUCCESS"]
    assert all(event.key == jobs.load and event.value["cause"] for event in events)
    for service in ("gateway", "dependencies", "locks", "executor"):
        until(lambda service=service: nightrun.log(service, job=jobs.load, run=run))
