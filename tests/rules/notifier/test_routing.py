import pytest

from nightrun.model.channels import Channel
from nightrun_notifier.rules.rows import Delivery

CHANNELS = """
channels:
  desk: {email: {to: desk@example.com, smtp: "smtp://mail"}}
  file: {log: {path: alerts}}
  chat: {webhook: {url: "https://chat"}, remind: 30m}
"""


@pytest.fixture
def sent(batch, monkeypatch):
    """What a channel was given, as "HH:MM TYPE [+FOLDED] [RECIPIENTS]"."""
    deliveries: list[Delivery] = []
    monkeypatch.setattr(batch.world.notifier.deliveries, "archive", deliveries.append)
    batch.define(CHANNELS, file="channels")

    def line(each):
        count = [f"+{each.notice.folded}"] if each.notice.folded else []
        return " ".join([f"{each.time:%H:%M}", each.notice.notification.type, *count, *each.recipients])

    return lambda channel: [line(each) for each in deliveries if each.channel == channel]


def rules(batch, *lines, file="rules"):
    batch.define("notify:\n" + "".join(f"  - {{{line}}}\n" for line in lines), file=file)


def test_hours_of_failures_make_one_mail_reminders_and_one_recovery(batch, sent):
    rules(batch, "when: \"type = 'ERROR'\", to: [desk, file]", "when: \"reason = 'failed'\", to: desk")
    batch.jobs(a="schedule: {cron: '1-59/2 * * * *'}, mail: {to: desk@example.com}")
    batch.behave("a", *["10s 1"] * 70, "10s")
    batch.at("05:00")
    assert sent("desk") == ["00:01 ERROR", "01:01 ERROR +30", "02:01 ERROR +30", "02:21 RECOVERED +9"]
    assert len(sent("file")) == len(batch.notices("a")) == 71


def test_warnings_fold_by_reason_until_an_interval_is_quiet(batch, sent):
    rules(batch, "to: chat")
    batch.jobs(a="warn: {exit_codes: 1, shorter_than: 5m}")
    batch.behave("a", "1m 1", "1m")
    for clock in ("00:00", "00:10", "00:20", "03:00"):
        batch.at(clock, "start a")
    batch.at("09:00")
    assert sent("chat") == ["00:01 WARNING", "00:01 WARNING", "00:31 WARNING +2", "03:01 WARNING"]


def test_a_success_is_raised_and_sent_only_when_asked_for(batch, sent):
    rules(batch, "when: \"job LIKE '%'\", to: file", "when: \"type = 'SUCCESS' AND job = 'named'\", to: chat")
    batch.jobs(quiet="", named="", own="alarm_if_success: true", mails="mail: {to: me@example.com, on: success}")
    for minute, job in enumerate(("quiet", "named", "own", "mails")):
        batch.at(f"00:{minute}0", f"start {job}")
    batch.at("01:00")
    assert batch.notices("quiet") == []
    assert (sent("chat"), sent("file")) == (["00:11 SUCCESS"], ["00:21 SUCCESS"])
    assert sent("desk") == ["00:31 SUCCESS me@example.com"]


def test_a_jobs_own_recipients_hear_of_its_failure_and_recovery(batch, sent):
    batch.jobs(a="mail: [{to: me@example.com}, {to: other@example.com, on: terminated}]")
    batch.behave("a", "1m 1", "1m")
    batch.at("00:00", "start a")
    batch.at("00:10", "start a")
    batch.at("03:00")
    assert sent("desk") == ["00:01 ERROR me@example.com", "00:11 RECOVERED me@example.com"]


def test_each_file_has_its_own_list_which_is_replaced_or_pruned_whole(batch, sent):
    rules(batch, "to: chat", "to: desk", file="first")
    rules(batch, "to: file", file="second")
    rules(batch, "to: chat", file="first")
    batch.define("jobs: {a: {command: x}}", "--prune", file="second")
    batch.behave("a", "1m 1")
    batch.do("start a")
    batch.at("00:05")
    assert (sent("chat"), sent("desk"), sent("file")) == (["00:01 ERROR"], [], [])


def test_a_channel_stays_while_a_rule_names_it(batch, sent):
    rules(batch, "to: chat")
    without = batch.write("channels: {file: {log: {path: alerts}}}", "channels")
    assert "channel chat is not defined" in batch.refusal(f"apply {without} --prune")


def test_a_jobs_own_mail_goes_although_its_alarm_is_off(batch, sent):
    rules(batch, "to: file")
    batch.jobs(a="alarm_if_fail: false, mail: {to: me@example.com}")
    batch.behave("a", "1m 1")
    batch.at("00:00", "start a")
    batch.at("00:10", "hold a", "off-hold a")
    batch.at("03:00")
    assert (sent("desk"), sent("file"), batch.notices("a")) == (["00:01 ERROR me@example.com"], [], [])


@pytest.mark.parametrize(
    ("target", "is_exposed"),
    [
        ({"jms": {"url": "stomp://me:${P}@mq", "queue": "q"}}, True),
        ({"webhook": {"url": "http://chat?key=${K}"}}, True),
        ({"webhook": {"url": "http://chat", "headers": {"X-Key": "${K}"}}}, True),
        ({"webhook": {"url": "http://chat:${PORT}/"}}, False),
        ({"webhook": {"url": "https://me:${P}@chat"}}, False),
        ({"webhook": {"url": "http://me:${P}@[::1]:9000"}}, False),
    ],
)
def test_a_secret_that_leaves_the_host_without_tls_is_noticed(target, is_exposed):
    assert Channel.model_validate(target).sends_secret_in_clear is is_exposed


def test_a_teams_channel_hears_only_of_the_teams_jobs(batch, sent):
    batch.define("teams: {pay: {application: payroll, channels: chat}}", file="teams")
    rules(batch, "to: [chat, file]")
    batch.jobs(box="type: box, labels: {application: payroll}, alarm_if_fail: false", own="box: box", other="")
    for clock, job, started in (("00:00", "other", "other"), ("01:00", "own", "box")):
        batch.behave(job, "1m 1")
        batch.at(clock, f"start {started}")
    batch.at("01:10")
    assert (sent("chat"), sent("file")) == (["01:01 ERROR"], ["00:01 ERROR", "01:01 ERROR"])
