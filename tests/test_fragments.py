"""Records of any size, over a broker that takes only small ones."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.runtime.kafka.clients import MAX_RECORD_BYTES
from nightrun.runtime.kafka.feed import fitted
from nightrun.runtime.kafka.fragments import Joiner, split

INBOX = "nightrun.inbox.locks"
RECORDS = st.lists(st.binary(max_size=60), max_size=5)


@given(RECORDS, RECORDS, st.randoms())
def test_two_senders_records_arrive_whole_however_they_interleave(first, second, random):
    sent = {"calendar": [b"c" + each for each in first], "dependencies": [b"d" + each for each in second]}
    unsent = {name: [part for each in records for part in split(name, each, 7)] for name, records in sent.items()}
    joiner, arrived = Joiner(), []
    while senders := [name for name in unsent if unsent[name]]:
        arrived += filter(None, [joiner.take(INBOX, unsent[random.choice(senders)].pop(0))])
    for name, records in sent.items():
        assert [each for each in arrived if each[:1] == name[:1].encode()] == records


@given(RECORDS, st.data())
def test_lost_repeated_and_reordered_fragments_never_make_another_record(records, data):
    parts = [part for each in [*records, b"0123456789"] for part in split("calendar", each, 7)]
    joiner = Joiner()
    arrived = [joiner.take(INBOX, part) for part in data.draw(st.lists(st.sampled_from(parts), max_size=30))]
    assert set(arrived) <= {*records, b"0123456789", None}
    assert [joiner.take(INBOX, part) for part in split("calendar", b"sent again", 7)] == [None, b"sent again"]


def test_an_agent_neither_speaks_for_another_nor_fills_the_memory():
    topic, joiner = "nightrun.agent.a.to-locks", Joiner()
    with pytest.raises(ValueError, match="does not write"):
        joiner.take(topic, next(split("dependencies", bytes(20), 7)))
    with pytest.raises(ValueError, match="more than"):
        [joiner.take(topic, part) for part in split("agent:a", bytes(MAX_RECORD_BYTES + 1))]


@given(st.text(max_size=900), st.lists(st.text(max_size=90), max_size=90))
def test_a_feeds_record_is_cut_to_fit_and_stays_what_it_is(message, mail):
    value = json.dumps({"id": 7, "message": message * 3, "mail": mail}).encode()
    found = fitted(value, 500)
    assert found == value if len(value) <= 500 else len(found) <= 500
    assert json.loads(found).keys() == {"id", "message", "mail"}
    assert (message * 3).startswith(json.loads(found)["message"].removesuffix("…"))
