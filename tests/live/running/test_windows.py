"""Windows on the real clock. The judge of a start is the job's own stamp."""

import os
import signal
from datetime import UTC, datetime, timedelta

import pytest

from live.waiting import until


@pytest.mark.parametrize("restarted", [(), ("calendar", "dependencies", "locks")], ids=["steady", "restarted"])
def test_an_opening_starts_a_run_and_a_closing_makes_one_overdue(nightrun, jobs, restarted):
    before = nightrun.pids()
    now = datetime.now(UTC).replace(microsecond=0)
    edge = now + timedelta(seconds=12 if restarted else 5)
    jobs.apply(f"""
windows:
  @ending: {{open: {{from: '{now - timedelta(hours=1):%T}', to: '{edge:%T}'}}}}
  @coming: {{except: @ending}}
jobs:
  @waits:
    command: date +%s.%N > @DIR/stamp
    window: @coming
  @misses: {{command: exit 0, window: {{only: @ending}}, locks: [@absent], overdue: overdue}}
""")
    nightrun.do("start", jobs.misses)
    nightrun.do("start", jobs.waits)
    for program in restarted:
        os.kill(before[program], signal.SIGKILL)
    until(nightrun.pids, lambda pids: pids.keys() == before.keys() and all(pids[p] != before[p] for p in restarted))

    nightrun.wait(jobs.waits, "SUCCESS")
    assert float((jobs.folder / "stamp").read_text()) >= edge.timestamp()
    nightrun.wait(jobs.misses, "OVERDUE")
    assert "force-start" in nightrun.cli("why", jobs.misses)
    nightrun.do("cancel", jobs.misses)
    [report] = nightrun.json("windows", jobs.ending)
    assert not report["open"]
    assert datetime.fromisoformat(report["next_closing"]) == edge + timedelta(days=1)
    assert "closed" in nightrun.cli("windows", jobs.ending)
