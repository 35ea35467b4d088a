"""The locks service and the calendar hear of a revision by different links, and of each other by a third."""

from datetime import timedelta
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from faults.wild import an_estate
from nightrun import topics
from nightrun.messages.agent import HandedBack, Specification
from nightrun.messages.commands import parse_command
from nightrun.messages.locks import Needs, Overdue, Ready, Release
from nightrun.model.estate import Definitions, Revision
from nightrun.model.status import Status
from rules.tangle import AGENT, Tangle
from rules.test_any_order import stir
from rules.work import lines_executed

TO_AGENT = topics.LOCKS, topics.agent_peer(AGENT)
OPEN, CLOSED = {"open": {"to": "00:03"}}, {"open": {"from": "12:00"}}


def with_window(window: dict[str, object], **job: object) -> Tangle:
    tangle = Tangle(Random(0), slots=1)
    jobs = {"sell": {"command": "work", "window": "shop"} | job}
    tangle.ask(Revision(put=Definitions(windows={"shop": window}, jobs=jobs)))
    tangle.deliver_all()
    return tangle


def start(tangle: Tangle) -> None:
    tangle.ask(parse_command({"id": "test", "command": "start", "job": "sell"})[1])


def ready(run: int, **needs: object) -> Ready:
    specification = Specification(job="sell", run=run, try_number=1, command="work")
    return Ready(
        run=run, job="sell", try_id=f"1-{run}-1", specification=specification, needs=Needs(**needs), arrival=run
    )


@settings(max_examples=60)
@given(st.integers(0, 2**32))
def test_once_an_edit_is_answered_no_run_starts_by_the_old_window(seed: int) -> None:
    tangle, random = with_window(OPEN, overdue="cancel"), Random(seed)
    tangle.random = random
    for window in (CLOSED, OPEN, CLOSED):
        tangle.ask(Revision(put=Definitions(windows={"shop": window})))
    while len(tangle.answers) < len(tangle.asked):
        tangle.deliver_one()
        if random.random() < 0.2:
            random.choice(list(tangle.services.values())).restart()
    start(tangle)
    tangle.deliver_all()
    assert tangle.night.jobs["sell"].status is Status.WINDOW_WAIT


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_no_order_of_messages_strands_a_run_behind_an_open_window(seed: int) -> None:
    random, boxes = Random(seed), ["j0"]
    tangle = Tangle(random, slots=2)

    def a_window() -> dict[str, object]:
        starts = random.sample(range(0, 57, 3), 8)
        return {"open": [{"from": f"00:{at:02}", "to": f"00:{at + random.randint(1, 3):02}"} for at in starts]}

    def terms() -> dict[str, object]:
        overdue, min_open = random.choice(["reschedule", "overdue", "cancel", "hold"]), random.choice([0, 70])
        return {"window": random.choice("ab"), "overdue": overdue, "min_open": timedelta(seconds=min_open)}

    estate = an_estate(random, boxes)
    jobs = {name: job.model_copy(update=terms()) for name, job in estate.jobs.items()}
    windowed = Definitions(windows={"a": a_window()}, queues={"q": {"window": "b"}})
    tangle.ask(
        Revision(put=estate.model_copy(update={"jobs": jobs, "windows": windowed.windows, "queues": windowed.queues}))
    )
    tangle.deliver_all()
    for _ in range(150):
        stir(tangle, random, boxes)
        if random.random() < 0.04:
            tangle.ask(Revision(put=Definitions(windows={random.choice("ab"): a_window()})))
    tangle.ask(Revision(put=Definitions(windows={name: {"open": {}} for name in "ab"})))
    tangle.deliver_all()
    assert len(tangle.answers) == len(tangle.asked)
    assert all(opening.closes for opening in tangle.locks.openings.values())
    assert all(claim.granted or claim.status is not Status.WINDOW_WAIT for claim in tangle.locks.claims.values())
    for service in tangle.services.values():
        service.restart()


def test_spans_that_are_not_here_yet_neither_start_a_run_nor_make_it_overdue() -> None:
    tangle = with_window(OPEN)
    tangle.decide(topics.LOCKS, ready(1, window="shop", zone="Europe/Lisbon"))
    tangle.pass_time(3600)
    assert not tangle.links[TO_AGENT]
    assert not any(isinstance(sent, Overdue) for sent in tangle.links[topics.LOCKS, topics.DEPENDENCIES])


def test_known_spans_cost_no_hop_and_a_start_expires_with_its_window() -> None:
    tangle = with_window(OPEN)
    tangle.decide(topics.LOCKS, ready(1, window="shop", min_open=timedelta(minutes=1)))
    assert [sent.not_after - tangle.now for sent in tangle.links[TO_AGENT]] == [timedelta(minutes=2)]
    assert not tangle.links[topics.LOCKS, topics.CALENDAR]


def test_a_try_that_is_handed_back_after_the_closing_is_overdue() -> None:
    tangle = with_window(OPEN, overdue="overdue")
    start(tangle)
    while not tangle.links[TO_AGENT]:
        tangle.deliver_one()
    sent = tangle.links[TO_AGENT].pop()
    tangle.pass_time(200)
    tangle.decide(topics.DEPENDENCIES, HandedBack(agent=AGENT, try_id=sent.try_id))
    tangle.deliver_all()
    assert tangle.night.jobs["sell"].status is Status.OVERDUE


def test_a_newcomer_does_not_pass_a_waiter_whose_timer_is_yet_to_be_served() -> None:
    tangle = with_window(CLOSED)
    tangle.decide(topics.LOCKS, ready(1, window="shop"))
    tangle.now += timedelta(hours=12)
    tangle.decide(topics.LOCKS, ready(2))
    assert [sent.specification.run for sent in tangle.links[TO_AGENT]] == [1]


def test_a_watcher_takes_no_slot() -> None:
    tangle = with_window(OPEN)
    for run, takes_slot in enumerate([False, True, False, True]):
        tangle.decide(topics.LOCKS, ready(run, takes_slot=takes_slot))
    assert [sent.specification.run for sent in tangle.links[TO_AGENT]] == [0, 1, 2]
    tangle.services[topics.LOCKS].restart()


def test_work_does_not_grow_with_the_runs_that_wait_for_a_window() -> None:
    def work(waiters: int) -> int:
        tangle = with_window(CLOSED)
        for run in range(1, waiters):
            tangle.decide(topics.LOCKS, ready(run, window="shop"))
        messages = [ready(waiters, window="shop"), ready(0), Release(run=0), Release(run=1)]
        return lines_executed(lambda: [tangle.decide(topics.LOCKS, message) for message in messages])

    assert work(500) < 1.05 * work(50)
