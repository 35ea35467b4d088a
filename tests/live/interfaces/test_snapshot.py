"""The snapshot that the gateway keeps up to date is the same as one that is read afresh."""

import asyncio
from collections import deque
from contextlib import closing
from dataclasses import fields, is_dataclass
from types import SimpleNamespace

from pydantic import SecretStr

from live.waiting import until
from nightrun.core import State
from nightrun.messages.commands import BY_VERB
from nightrun.runtime.postgres import database
from nightrun.tables import Table
from nightrun_dependencies.rules.state.boxes import Boxes
from nightrun_dependencies.rules.state.triggers import Triggers
from nightrun_queries.live_snapshot import LiveSnapshot
from nightrun_queries.snapshot import read_snapshot
from nightrun_queries.sql import one_moment

NO_STATE = {"now", "secret", "row_type", "key_of", "calendar_set", "_tables", "_by_time", "origins"}
"""The clock, the secret, plumbing and caches."""
ESTATE = """
locks:
  @books:
resources:
  @tape: {units: [@drive]}
  @licence: {amount: 1}
jobs:
  @box: {type: box}
  @other_box: {type: box}
  @first: {box: @box, command: exit 0, condition: v(@GO) = "yes"}
  @second: {box: @box, command: "@GATE", condition: s(@first), locks: [@books]}
  @rival: {command: exit 0, locks: [@books]}
  @sheet: {command: exit 1, for_each: {in: ALL, as: ONE}, params: {ALL: [a, b]}, retry: {tries: 2, delay: 1h}}
  @listener: {command: exit 0, on_event: @E, schedule: {cron: "0 0 29 2 *"}}
  @dependant: {command: exit 0, condition: f(@first)}
  @answered: {command: exit 0, completion: external}
  @keeper: {command: exit 0, resources: {@licence: 1}, keep_resources: {@licence: always}}
  @step: {command: "@GATE"}
chains:
  @flow: {steps: {only: {job: @step}}}
  @asking: {steps: {ask: {prompt: "'Go?'"}, wait: {expect: @board}}}
boards:
  @board: {expect_id: "'awaited'"}
"""


def contents(value):
    """Tables and indexes as plain values. An index's entry that has become empty is as good as none."""
    if isinstance(value, dict):
        return {key: plain for key, each in value.items() if (plain := contents(each)) not in ({}, [], set())}
    if isinstance(value, list | deque):
        return list(map(contents, value))
    if is_dataclass(value):
        return contents({field.name: getattr(value, field.name) for field in fields(value)})
    if isinstance(value, State):
        rest = {name: each for name, each in vars(value).items() if name not in NO_STATE}
        return contents(rest | {"next_timer": value.next_timer()})
    if isinstance(value, Table | Boxes | Triggers):
        return contents({name: each for name, each in vars(value).items() if name not in NO_STATE})
    return value


def commands(nightrun, jobs):
    """Gives each command, and yields its verb."""

    def do(verb, job=None, **keys):
        nightrun.do(verb, job, **keys)
        return verb

    order = {"chain": jobs.flow, "order": "one"}
    jobs.apply(ESTATE)
    yield "apply"
    yield do("rollback", revision=nightrun.get("revisions")[-1]["revision"])
    yield do("override", jobs.dependant, keys={"condition": f"f({jobs.second})"})
    yield do("override", jobs.dependant)
    yield do("override", jobs.dependant, keys={"condition": f"f({jobs.rival})"})
    yield do("force-start", jobs.dependant)
    for verb in ("hold", "off-hold", "ice", "off-ice", "noexec", "off-noexec"):
        yield do(verb, jobs.second)
    nightrun.cli("each", "set-status", jobs.first, jobs.second, "--status", "INACTIVE")
    yield "each"
    yield do("start", jobs.sheet)
    yield do("kill", jobs.sheet)
    yield do("start", jobs.box)
    yield do("set", name=jobs.GO, value="yes")
    nightrun.wait(jobs.second, "RUNNING")
    yield do("unset", name=jobs.GO)
    yield do("start", jobs.rival)
    nightrun.wait(jobs.rival, "LOCK_WAIT")
    jobs.apply(ESTATE.replace("@second: {box: @box", "@second: {box: @other_box"))
    yield "apply"
    yield do("start", jobs.other_box)
    yield do("set-priority", jobs.rival, priority=70)
    yield do("cancel", jobs.rival)
    yield do("signal", jobs.second, signals=["CONT"])
    yield do("comment", jobs.second, text="seen")
    yield do("alarm", jobs.second, text="look")
    yield do("defer", at="2099-01-01 00:00", action={"command": "hold", "job": jobs.rival})
    yield do("cancel-deferred", number=nightrun.get("deferred", job=jobs.rival)[0]["number"])
    yield do("backfill", jobs.second, to="yesterday", every_day=True, **{"from": "yesterday"})
    # It waits for its box, and only one that has stopped can be resumed.
    assert not nightrun.http.post("commands", json={"command": "resume-backfill", "job": jobs.second}).json()[
        "accepted"
    ]
    yield "resume-backfill"
    yield do("cancel-backfill", jobs.second)
    # Only a run whose agent has been silent for long can be abandoned.
    assert not nightrun.http.post("commands", json={"command": "abandon", "job": jobs.second}).json()["accepted"]
    yield "abandon"
    yield do("kill", jobs.second)
    until(lambda: nightrun.status(jobs.box) != "RUNNING")
    yield do("rerun", jobs.box, **{"from": jobs.first})
    yield do("set-status", jobs.rival, status="SUCCESS")
    yield do("instance-status", instance="SNP", jobs=[{"job": jobs.first, "status": "SUCCESS"}])
    yield do(
        "import-state",
        jobs=[{"job": jobs.dependant, "status": "ON_HOLD"}],
        globals=[{"name": jobs.THEIRS, "value": "1"}],
    )
    yield do("raise", event=jobs.E)
    yield do("start", jobs.answered)
    nightrun.wait(jobs.answered, "WAITING")
    yield do("complete", jobs.answered)
    yield do("start", jobs.keeper)
    nightrun.wait(jobs.keeper, "SUCCESS")
    yield do("release", jobs.keeper)
    for verb in ("order", "suspend-order", "resume-order"):
        yield do(verb, **order)
    yield do("cancel-order", **order, kill=True)
    yield do("order", chain=jobs.asking, order="one")
    yield do("confirm-order", chain=jobs.asking, order="one")
    for verb in ("post-notice", "delete-notice"):
        yield do(verb, board=jobs.board, notice="awaited")
    yield do("resource", unit=jobs.drive, state="down")
    [agent, *_] = (each["agent"] for each in nightrun.get("agents") if each["state"] == "online")
    try:
        yield do("agent", name=agent, state="offline")
    finally:
        do("agent", name=agent, state="online")
    try:
        yield do("pause")
    finally:
        do("resume")
    yield "resume"
    yield do("subscribe", name=jobs.reader)
    yield do("unsubscribe", name=jobs.reader)
    yield do("ack", ids=[until(lambda: nightrun.get("notifications", selector=f"job = '{jobs.second}'"))[0]["id"]])
    yield do("delete", jobs=[jobs.listener, jobs.dependant])


def test_the_kept_snapshot_equals_a_fresh_one_after_every_kind_of_command(nightrun, jobs):
    async def compare(verbs):
        settings = SimpleNamespace(database_url=SecretStr(nightrun.home.config().database_url))
        given = set()
        async with database.readers(settings, 1) as pool:
            kept = LiveSnapshot("UTC", await pool.fetchval("SELECT generation FROM nightrun.installation"))
            for verb in verbs:
                given.add(verb)
                # Both are read in one transaction, as jobs go on running meanwhile.
                async with one_moment(pool) as connection:
                    await kept.update(connection)
                    assert contents(kept.current()) == contents(await read_snapshot(connection, "UTC")), verb
        return given

    with closing(commands(nightrun, jobs)) as verbs:
        assert asyncio.run(compare(verbs)) == BY_VERB.keys(), "give the new verb in `commands`"


def test_why_names_the_condition_of_an_override(nightrun, jobs):
    def reasons():
        return " ".join(reason["message"] for reason in nightrun.get("why", job=jobs.c)["reasons"])

    jobs.apply("""
jobs:
  @old: {command: exit 0}
  @new: {command: exit 0}
  @c: {command: exit 0, condition: s(@old)}
""")
    assert jobs.old in reasons()
    nightrun.do("override", jobs.c, keys={"condition": f"s({jobs.new})"})
    assert (jobs.old in reasons(), jobs.new in reasons()) == (False, True)
    nightrun.do("override", jobs.c)
    assert (jobs.old in reasons(), jobs.new in reasons()) == (True, False)
