import json
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import quote

import pytest

from channels.servers import HOST, PASSWORD, activemq, smtp_server
from live.waiting import until
from nightrun_infra.home import ports

ESTATE = """
jobs:
  @first: {command: exit 1, mail: {to: gone}}
  @second: {command: exit 1}
channels:
  mail: {email: {to: desk, smtp: "SMTP_URL"}}
  @bus: {jms: {url: "BROKER_URL", queue: alerts}}
  @slow: {command: {run: '@GATE; echo $NIGHTRUN_JOB >> marks'}, timeout: 5m}
notify:
  - {when: "job IN ('@first', '@second')", to: [mail, @bus, @slow]}
"""


def test_a_channel_that_is_down_or_hangs_gets_its_messages_later_and_delays_no_other(nightrun, jobs):
    def report(name):
        return next(row for row in nightrun.get("channels") if row["channel"] == name)

    broker_at = f"{HOST}:{ports.pick()}"
    with smtp_server() as box:
        path = jobs.write(ESTATE.replace("SMTP_URL", f"smtp://{HOST}:{box.port}"))
        path.write_text(path.read_text().replace("BROKER_URL", f"stomp://batch:{quote(PASSWORD, safe='')}@{broker_at}"))
        nightrun.cli("apply", path)
        for job in (jobs.first, jobs.second):
            nightrun.do("start", job)
            nightrun.wait(job, "FAILURE")
        assert until(lambda: report("mail"), lambda row: row["delivered"] == 2)["rejected"] == 1
    assert [mail["Subject"].split()[2] for mail in box.mails] == [f"{jobs.first}:", f"{jobs.second}:"]
    assert until(lambda: report(jobs.bus), lambda row: row["last_error"])["backlog"] == 2
    assert "550 no such user" in nightrun.cli("channels")

    # Before the broker is up, as a kill between a delivery and its commit rightly delivers again.
    nightrun.kill("notifier")
    with activemq(jobs.folder, f"stomp://{broker_at}") as broker:
        seen = [json.loads(broker.receive("alerts", "JMSType = 'ERROR'")["text"])["job"] for _ in range(2)]
        assert seen == [jobs.first, jobs.second]
        until(lambda: report(jobs.bus)["backlog"] == 0)

    assert report(jobs.slow)["backlog"] == 2
    jobs.open_gate()
    until(lambda: report(jobs.slow)["backlog"] == 0)
    assert set(jobs.ran()) == {"first", "second"}
    nightrun.cli("apply", jobs.write("jobs: {@first: {command: exit 0}}"), "--prune")


@pytest.fixture
def route(nightrun, jobs):
    """Applies channels and rules beside two jobs that fail, and takes them away at the end."""

    def apply(text):
        nightrun.cli("apply", jobs.write("jobs: {@first: {command: exit 1}, @second: {command: exit 1}}\n" + text))

    yield apply
    nightrun.cli("apply", jobs.write("jobs: {@first: {command: exit 0}}"), "--prune")


def fail(nightrun, *names):
    for job in names:
        nightrun.do("start", job)
        nightrun.wait(job, "FAILURE")


def test_a_mail_that_is_refused_for_our_set_up_holds_up_no_other_and_goes_once_that_is_mended(nightrun, jobs, route):
    with smtp_server() as box:
        box.refusals["desk"] = "554 5.7.1 Relay access denied"
        route(f"""
channels:
  @mail: {{email: {{to: desk, smtp: "smtp://{HOST}:{box.port}"}}}}
notify:
  - {{when: "job IN ('@first', '@second')", to: @mail}}
""")
        fail(nightrun, jobs.first, jobs.second)
        tried = "SELECT outcome FROM notifier.deliveries WHERE channel = $1 AND tries > 0"
        until(lambda: nightrun.sql(tried, jobs.mail) == [{"outcome": "waiting"}] * 2)
        del box.refusals["desk"]
        until(lambda: nightrun.sql(tried, jobs.mail) == [{"outcome": "delivered"}] * 2)
    assert sorted(mail["Subject"].split()[2] for mail in box.mails) == [f"{jobs.first}:", f"{jobs.second}:"]


def test_a_webhook_is_left_alone_for_as_long_as_it_asks(nightrun, jobs, route):
    calls = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((time.monotonic(), json.loads(self.rfile.read(int(self.headers["Content-Length"])))["job"]))
            self.send_response(429 if len(calls) == 1 else 200)
            self.send_header("Retry-After", "3")
            self.end_headers()

    with HTTPServer((HOST, 0), Hook) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        route(f"""
channels:
  @hook: {{webhook: {{url: "http://{HOST}:{server.server_port}"}}}}
notify:
  - {{when: "job IN ('@first', '@second')", to: @hook}}
""")
        fail(nightrun, jobs.first, jobs.second)
        until(lambda: len(calls) == 3)
        server.shutdown()
    assert [job for _, job in calls] == [jobs.first, jobs.first, jobs.second]
    assert calls[1][0] - calls[0][0] >= 3


def test_an_alert_that_is_given_up_raises_one_alarm_and_the_loss_of_that_raises_none(nightrun, jobs, route):
    route("""
channels:
  @rejects: {command: {run: echo private; exit 65}}
  @down: {command: {run: exit 1}, give_up: 1ms}
  @works: {command: {run: echo $NIGHTRUN_REASON >> marks}}
notify:
  - {when: "job = '@first' OR reason = 'undelivered'", to: [@rejects, @down, @works]}
""")
    fail(nightrun, jobs.first)
    until(lambda: jobs.ran() == ["failed", "undelivered", "undelivered"])
    outcomes = "SELECT outcome FROM notifier.deliveries WHERE channel = ANY($1)"
    until(lambda: nightrun.sql(outcomes, [jobs.rejects, jobs.down]) == [{"outcome": "rejected"}] * 6)
    alarms = nightrun.get("notifications", selector=f"reason = 'undelivered' AND message LIKE '%{jobs['%']}'")
    assert sorted(alarm["message"].split()[2] for alarm in alarms) == [jobs.down, jobs.rejects]
    for alarm in alarms:
        assert (alarm["type"], jobs.first in alarm["message"], "private" in alarm["message"]) == ("ERROR", True, False)
        nightrun.topics.wait("nightrun.notifications", id=alarm["id"])


def test_variables_that_faust_would_read_are_left_to_channels_and_jobs(nightrun, jobs, route):
    route("""
channels:
  @own: {command: {run: echo $GIVEN >> marks, env: {GIVEN: "${APP_VERSION} ${BROKER_URL} ${F_WEB_PORT}"}}}
notify:
  - {when: "job = '@third'", to: @own}
""")
    jobs.apply("jobs: {@third: {command: echo $APP_VERSION >> @DIR/marks; exit 1, env: {APP_VERSION: v9}}}", "own.yaml")
    fail(nightrun, jobs.third)
    until(lambda: jobs.ran() == ["v9", "2.3.1", "amqp://127.0.0.1/own", "none"])
