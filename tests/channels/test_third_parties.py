"""Slack, Teams, PagerDuty, and webhooks with a template."""

import json
import random
import re
import socket
from dataclasses import replace
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from channels.servers import PASSWORD
from channels.support import AWKWARD, attempt, delivery
from channels.third_parties import KEY, nodes, third_parties
from nightrun.model.channels import Channel
from nightrun_notifier.rules.rows import Leads
from nightrun_notifier.senders import send

PIECES = [
    *("<!channel>", "<@U1>", "<https://a.example|b>", "[a](https://a.example)", "*b*", "```", "&amp;", "<at>x</at>"),
    *("{{DATE(2028-01-01T00:00:00Z)}}", "{{job}}", "${SECRET}", '", "x": "', "\\", "\\u00", "\r\nX-Evil: 1", "&x=1"),
    *("\0", "\x1b[0m", "\u2028", "\u202e", "\n", " ", "é", "語", "😀", "&", AWKWARD),
]
TEMPLATE = '{"text": "{{job}}: {{ message }}", "more": {"run": {{run}}, "out": {{output}}}, "key": "${SECRET}"}'


@pytest.fixture
def parties():
    with third_parties() as running:
        yield running


def channel_of(kind, parties):
    url = f"{parties.url}/{kind}/private-path"
    return {kind: {"key": KEY, "url": url} if kind == "pagerduty" else url}


def awkward(seed):
    chance = random.Random(seed)

    def text(most):
        pieces = chance.sample(PIECES, chance.choice([1, 3, len(PIECES)]))
        return "".join(chance.choices(pieces, k=chance.choice([1, 5, 5, most])))[:most]

    made = delivery(job=text(255), message=text(20_000), order=text(255), chain=text(255), agent=text(255))
    leads = Leads(url="https://batch.example/#/job?name=a&run=3", runbook=f"https://a/{text(2000)}", output=text(4000))
    return replace(made, notice=made.notice.model_copy(update={"leads": leads, "incident": "key"}))


async def sent(parties, channel, given):
    assert await send(Channel.model_validate(channel), given, Path()) is None
    return parties.taken[-1].decode()


async def test_any_text_fits_slack_and_only_our_links_are_markup(parties):
    for seed in range(60):
        message = json.loads(await sent(parties, channel_of("slack", parties), awkward(seed)))
        assert (message["mrkdwn"], set("<>") & set(message["text"])) == (False, set()), seed
        for node in nodes(message["blocks"]):
            if node["type"] == "mrkdwn":
                assert re.fullmatch(r"<https://[^<>|\s]+\|(Console|Runbook)>", node["text"]), seed
            elif node["type"] == "plain_text":
                assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", node["text"]), seed


async def test_any_text_fits_teams_and_is_never_markdown_or_a_function(parties):
    for seed in range(30):
        body = await sent(parties, channel_of("teams", parties), awkward(seed))
        texts = [node for node in nodes(json.loads(body)) if "text" in node]
        assert {node["type"] for node in texts} == {"TextRun"}, seed
        assert not any("{{DATE" in node["text"] for node in texts), seed


async def test_a_message_reads_in_a_chat_as_it_was_written(parties):
    text = "<!channel> *a* &amp; [b](https://c) {{DATE(x)}} ${SECRET} 😀"
    for kind in ("slack", "teams"):
        assert await attempt(channel_of(kind, parties), message=text) is None
    slack, teams = map(json.loads, parties.taken)
    assert unescape(slack["blocks"][1]["text"]["text"]) == text
    assert "".join(run["text"] for run in teams["attachments"][0]["content"]["body"][1]["inlines"]) == text


async def test_any_text_fits_pagerduty_and_its_recovery_resolves_it(parties):
    for seed in range(30):
        given = awkward(seed)
        await sent(parties, channel_of("pagerduty", parties), given)
        assert list(parties.open) == ["key"]
        notice = given.notice.model_copy(update={"notification": delivery(type="RECOVERED").notice.notification})
        await sent(parties, channel_of("pagerduty", parties), replace(given, notice=notice))
        assert parties.open == {}


async def test_any_text_stays_a_value_in_a_template(parties):
    hook = {"url": f"{parties.url}/hook", "headers": {"X-Job": "job {{job}}", "X-Text": "{{message}}"}}
    form = {"url": hook["url"], "headers": {"content-type": "application/x-www-form-urlencoded"}}
    for seed in range(60):
        given = awkward(seed)
        shown = given.notice.notification
        body = json.loads(await sent(parties, {"webhook": hook | {"body": TEMPLATE}}, given))
        more = {"run": 3, "out": given.notice.leads.output}
        assert body == {"text": f"{shown.job}: {shown.message}", "more": more, "key": PASSWORD}, seed
        assert ("X-Evil" in parties.headers[-1], PASSWORD in str(parties.headers[-1].items())) == (False, False), seed
        assert parties.headers[-1]["X-Job"].startswith("job")
        body = await sent(parties, {"webhook": form | {"body": "a={{job}}&b={{run}}\n"}}, given)
        assert parse_qs(body) == {"a": [shown.job], "b": ["3"]}, seed


@pytest.mark.parametrize(
    ("kind", "answer", "error", "for_good"),
    [
        ("slack", (400, "invalid_payload"), "HTTP 400: invalid_payload", True),
        ("slack", (410, "channel_is_archived"), "HTTP 410: channel_is_archived", False),
        ("slack", (500, "<html>an internal page</html>"), "HTTP 500", False),
        ("teams", (400, '{"error":{"code":"WorkflowTriggerIsNotEnabled"}}'), "HTTP 400: WorkflowTrigger", False),
        ("teams", (400, '{"error":{"code":"InvalidRequestContent"}}'), "HTTP 400: InvalidRequestContent", True),
        ("pagerduty", (400, "Invalid routing key"), "HTTP 400: PagerDuty does not know the key", False),
        ("pagerduty", (400, '{"status": "invalid event"}'), "HTTP 400", True),
        ("pagerduty", (403, ""), "HTTP 403", False),
    ],
)
async def test_only_a_refusal_of_the_message_itself_is_final(parties, kind, answer, error, for_good):
    parties.answers = [answer, (429, "", {"Retry-After": "30"})]
    failure = await attempt(channel_of(kind, parties))
    assert (failure.error[: len(error)], failure.for_good, failure.aside) == (error, for_good, False)
    assert "page" not in failure.error
    failure = await attempt(channel_of(kind, parties))
    assert (failure.for_good, failure.retry_after) == (False, 30)


async def test_no_error_shows_a_url_or_a_key(parties):
    parties.answers = [(200, "", {"Bad Header\0": "x"})]
    assert (await attempt(channel_of("slack", parties))).error == "the answer is not HTTP"
    failure = await attempt({"pagerduty": {"key": "${SECRET}", "url": f"{parties.url}/pagerduty"}})
    assert (failure.error[:37], failure.for_good) == ("${SECRET} is not an integration key, ", False)


def test_the_region_chooses_pagerdutys_address():
    assert Channel.model_validate({"pagerduty": "${K}"}).url == "https://events.pagerduty.com/v2/enqueue"
    in_europe = Channel.model_validate({"pagerduty": {"key": "${K}", "region": "eu"}})
    assert in_europe.url == "https://events.eu.pagerduty.com/v2/enqueue"


@pytest.mark.parametrize("kind", ["slack", "teams", "pagerduty"])
def test_error_output_goes_to_another_firm_only_if_asked_for(kind):
    assert not Channel.model_validate({kind: "${X}"}).carries_output
    assert Channel.model_validate({kind: "${X}", "output": True}).carries_output


def test_a_template_asks_for_error_output_by_naming_it():
    for body, is_asked in (('"{{job}}"', False), (TEMPLATE, True)):
        assert Channel.model_validate({"webhook": {"url": "${X}", "body": body}}).carries_output is is_asked


async def test_a_server_that_is_down_is_said_plainly():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        failure = await attempt({"slack": f"http://127.0.0.1:{deaf.getsockname()[1]}/private-path"})
    assert (failure.error, failure.may_have_arrived) == ("cannot connect to the server: Connection refused", False)
