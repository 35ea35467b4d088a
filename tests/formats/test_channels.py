import pytest

from channels.support import delivery
from formats.support import live, yaml
from nightrun.model.channels import PROPERTIES
from nightrun.model.estate import Load


def test_every_kind_of_channel_survives_the_trip_to_the_gateway():
    result = yaml("""
channels:
  people: {email: {to: "a@example.com, b@example.com", from: c@example.com, smtp: "smtps://me:${PW}@mail"}, remind: 2h}
  file: {log: {path: alerts.jsonl}}
  chat: {webhook: {url: "${CHAT}"}}
  monitor: {command: {run: ./tell}}
  broker: {jms: {url: "stomp://broker:${PORT}", topic: alerts}}
notify:
  - {when: "type = 'ERROR'", to: [people, broker]}
  - to: file
""")
    assert result.problems == []
    assert Load.model_validate_json(result.load.model_dump_json()).definitions == result.load.definitions


def test_a_rule_may_test_whatever_a_notification_has():
    assert set(PROPERTIES) == set(delivery().notice.notification.properties())


@pytest.mark.parametrize(
    ("rule", "severity", "said"),
    [
        ('{when: "type = ", to: file}', "error", "notify: when: "),
        ("{when: \"jobs = 'a'\", to: file}", "error", "no property jobs"),
        ("{to: [fil]}", "warning", "channel fil is not in these files"),
        ("{to: []}", "error", "notify: to: "),
        ("{to: [people]}", "error", "no addresses"),
    ],
)
def test_a_faulty_rule_is_reported_at_its_line(rule, severity, said):
    channels = "channels: {file: {log: {path: a}}, people: {email: {smtp: 'smtp://mail'}}}"
    (problem,) = live({"a.yaml": f"{channels}\nnotify:\n  - to: file\n  - {rule}\n"}).problems
    assert (problem.file, problem.line, problem.severity) == ("a.yaml", 4, severity)
    assert said in problem.message


@pytest.mark.parametrize(
    ("channel", "severity", "said"),
    [
        ("{}", "error", "exactly one of"),
        ("{jms: {url: 'stomp://b'}}", "error", "a queue or a topic"),
        ("{jms: {url: 'tcp://me:hidden@b', queue: q}}", "error", "stomp://"),
        ("{webhook: {url: 'http://h/${nightrun_database_url}'}}", "error", "may not read"),
        ("{command: {run: a, env: {A: '${PGPASSWORD}'}}}", "error", "may not read"),
        ("{webhook: {url: 'https://me:hidden@h/'}}", "warning", "the password in its URL"),
        ("{command: {run: 'tell ${TOKEN}'}}", "warning", "arguments"),
    ],
)
def test_a_faulty_channel_is_reported_without_its_password(channel, severity, said):
    (problem,) = live({"a.yaml": f"channels:\n  c: {channel}\n"}).problems
    assert (problem.line, problem.severity) == (2, severity)
    assert said in problem.message
    assert "hidden" not in problem.message


def test_a_jobs_mail_needs_a_channel():
    assert live({"a.yaml": "jobs:\n  a: {command: x, mail: {to: a@example.com}}"}).warnings == [(2, "no-mail-channel")]


def test_a_service_takes_one_line_and_survives_the_trip_to_the_gateway():
    result = yaml("""
channels:
  ops: {slack: "${SLACK_URL}"}
  desk: {teams: "${TEAMS_URL}"}
  pager: {pagerduty: {key: "${KEY}", region: eu}}
  own: {webhook: {url: "${URL}", body: '{"a": {"run": {{run}}}}', headers: {X-Job: "{{job}}"}}}
""")
    assert result.problems == []
    assert Load.model_validate_json(result.load.model_dump_json()).definitions == result.load.definitions


@pytest.mark.parametrize(
    ("channel", "severity", "said"),
    [
        ("""webhook: {url: '${U}', body: '{"a": "{{jobb}}"}'}""", "error", "no field jobb; did you mean job?"),
        ("""webhook: {url: '${U}', body: '{"a": "{{job}"}'}""", "error", "a field is written {{NAME}}"),
        ("""webhook: {url: '${U}', body: '{"a": "{{job|upper}}"}'}""", "error", "a field is written {{NAME}}"),
        ("""webhook: {url: '${U}', body: '{"a": "{{job}}",}'}""", "error", "body is not JSON"),
        (r"""webhook: {url: '${U}', body: '{"a": "\{{job}}"}'}""", "error", "body is not JSON"),
        ("""webhook: {url: '${U}', body: '{"a": -{{run}}}'}""", "error", "body is not JSON"),
        ("""webhook: {url: '${U}', body: '"${PGPASSWORD}"'}""", "error", "may not read"),
        ("webhook: {url: '${U}', body: {a: b}}", "error", "must be text"),
        ("webhook: {url: '${U}', body: a, headers: {Content-Type: text/xml}}", "error", "Content-Type of a body"),
        ("webhook: {url: '${U}', headers: {X: '{{nothing}}'}}", "error", "header X: a template has no field"),
        ("webhook: {url: '${U}', headers: {Host: '{{job}}'}}", "error", "cannot hold a field"),
        ("webhook: {url: '${U}', body: '{{output}}'}, output: false", "error", "would leave empty"),
        ("pagerduty: private", "error", "32 letters and digits"),
        ("pagerduty: " + "private0" * 4, "warning", "its key is stored"),
        ("slack: https://chat.example/private", "warning", "anybody can post"),
        ("teams: 'http://chat.example/${PATH}'", "warning", "without TLS"),
    ],
)
def test_a_mistake_in_a_template_or_a_service_is_reported_at_its_line(channel, severity, said):
    [problem] = live({"a.yaml": f"channels:\n  ops: {{{channel}}}\n"}).problems
    assert (problem.line, problem.severity) == (2, severity)
    assert said in problem.message
    assert "private" not in problem.message
