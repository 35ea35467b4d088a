import random
import time

import pytest

from channels.support import AWKWARD, NOW, delivery
from nightrun.model.channels import Channel
from nightrun.settings import NotifierSettings
from nightrun_notifier.leads import MAX_BYTES, MAX_LINES, LeadFinder, last_lines


def test_any_bytes_become_a_few_lines_of_plain_text():
    chance = random.Random(19)
    parts = [AWKWARD.encode(), b"\x1b[31m", b"\x1b]0;t\x07", b"\0", b"\xff", b"\r", b"\n", "\u2028\u202e".encode()]
    for _ in range(200):
        text = last_lines(b"".join(chance.choices(parts, k=80))[-MAX_BYTES:], is_cut=False) or ""
        assert len(text) <= MAX_BYTES and text.count("\n") < MAX_LINES
        assert text.replace("\n", "").isprintable()
    assert last_lines(b"d\n\x1b[1;31mred\x1b[0m\r\n\n", is_cut=True) == "…d\nred"


@pytest.mark.parametrize(
    ("keys", "carries"),
    [
        ({"email": {"smtp": "smtp://localhost"}}, True),
        ({"email": {"smtp": "smtp://localhost"}, "output": False}, False),
        ({"webhook": {"url": "http://localhost"}}, False),
        ({"webhook": {"url": "http://localhost"}, "output": True}, True),
        ({"jms": {"url": "stomp://localhost", "queue": "q"}}, False),
    ],
)
def test_output_goes_to_a_webhook_or_a_broker_only_if_asked_for(keys, carries):
    assert Channel.model_validate(keys).carries_output is carries


class OneAgentForEachRun:
    async def fetch(self, _query, _job, run):
        return [(None, f"1-{run}-1", f"agent{run}", NOW)]


async def test_silence_delays_a_backlog_once():
    finder = LeadFinder(NotifierSettings(kafka_bootstrap="unused:1", database_url="unused"), OneAgentForEachRun())
    began = time.monotonic()
    for run in [1, 2] * 20:
        leads = await finder.find(delivery(run=run).notice.notification, output=True)
        assert leads.output is None and leads.url.endswith(f"job?name=load&run={run}")
    assert time.monotonic() - began < 4
