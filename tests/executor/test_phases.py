import json
import random
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from nightrun_executor.lifecycle.phases import Collecting, Fetching, Queued, Running, Stopping, TryTable
from nightrun_executor.tries import Try

KINDS = (Queued, Fetching, Running, Stopping, Collecting)


@pytest.mark.parametrize("seed", range(20))
def test_each_try_is_in_one_phase_and_only_a_running_one_can_time_out(seed):
    chance, table, expected, entered, cancelled = random.Random(seed), TryTable(), {}, [], set()
    for number in range(100):
        entry = Try(f"1-{chance.randrange(6)}-1", "job", 1)
        if kind := chance.choice((*KINDS, None)):
            timer = SimpleNamespace(number=number, cancel=lambda number=number: cancelled.add(number))
            entered.append(table.enter(kind(entry, timer if kind is Running else None)))
            expected[entry.id] = entered[-1]
        else:
            table.remove(entry.id)
            expected.pop(entry.id, None)
        assert list(table) == list(expected.values())
        current = [phase for phase in entered if expected.get(phase.entry.id) is phase]
        assert [phase for phase in entered if table.is_current(phase)] == current
        for kind in KINDS:
            assert list(table.all_in(kind)) == [phase for phase in current if type(phase) is kind]
        assert table.count_launched() == sum(type(phase) in KINDS[2:] for phase in current)
        left = [phase for phase in entered if type(phase) is Running and not table.is_current(phase)]
        assert cancelled == {phase.timeout.number for phase in left}


def test_the_journal_stores_a_trys_tag_under_the_name_that_its_format_has(rig):
    go = rig.up().fifo()
    try_id = rig.start("ulimit -Sx >tag; echo $$ >shell; read x <go")
    rig.pid("shell")
    rig.crash()
    with closing(sqlite3.connect(rig.spool / "journal.db")) as journal:
        [(launch,)] = journal.execute("SELECT launch FROM tries")
    assert json.loads(launch)["mark"] == int((rig.home / "tag").read_text())
    go()
    assert rig.up().result(try_id).exit_code == 0
