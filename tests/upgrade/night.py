"""A night that the last release begins, and leaves with work at every stage."""

import shlex
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from live.installation import Installation
from live.jobs import Jobs
from live.waiting import until

ESTATE = """
locks: {db: {}}
jobs:
  @done: {command: "@MARK; echo kept"}
  @fails: {command: "@MARK; exit 3"}
  @yearly: {command: "@MARK", schedule: {cron: "0 3 29 2 *"}}
  @held: {command: "@MARK", condition: s(@done)}

  @long: {command: "@MARK; echo before; @GATE; echo after", locks: [db], terminate_after: 1h, retry: {tries: 3}}
  @waits: {command: "@MARK", locks: [db]}
  @ends_meanwhile: {command: "@MARK; until test -e @DIR/down; do sleep 0.02; done"}
  @follows: {command: "@MARK", condition: s(@ends_meanwhile)}
  @watcher: {watch: {file: @DIR/arrival.csv}}

  @external: {command: "@MARK", completion: external}
  @calls_back: {command: "@MARK; @GATE; NIGHTRUN complete --status SUCCESS", completion: external}

  @soon: {command: "@MARK"}
  @tomorrow: {command: "@MARK"}

  @daily: {command: '@MARK; exit "$CODE"'}
  @after_daily: {command: "@MARK", condition: s(@daily)}

  @month: {type: box, box_failure: f(@sums)}
  @sums: {box: @month, command: '@MARK; test -e @DIR/down'}
  @letters: {box: @month, command: "@MARK", condition: s(@sums)}

  @signal: {command: "@MARK"}
  @guarded: {command: "@MARK", condition: s(@signal) & n(@long)}

  @round: {type: box}
  @straggler: {box: @round, command: "@MARK; @GATE"}

  @feed: {command: "@MARK; until test -e @DIR/fed; do sleep 0.02; done"}
  @on_its_way: {command: "@MARK", condition: s(@feed)}

  @fetch: {command: "@MARK; echo ROWS=12 >> $NIGHTRUN_OUTPUT"}
  @load: {command: "@MARK; @GATE"}
  @publish: {command: "@MARK; echo $REGION $ROWS"}
chains:
  @import: {steps: {fetch: {job: @fetch}, load: {job: @load}, publish: {job: @publish}}}
channels:
  pager: {command: {run: "test ! -e @DIR/gate && echo $NIGHTRUN_ID >> @DIR/paged"}}
notify:
  - {when: "job = '@fails'", to: [pager]}
"""
BOX = """
insert_job: @eod  job_type: BOX  avg_runtime: 0

insert_job: @first  job_type: CMD  box_name: @eod  machine: localhost
avg_runtime: 1530  group: ledger  envvars: ZONE=1, A=2
command: @MARK

insert_job: @second  job_type: CMD  box_name: @eod  machine: localhost
condition: s(@first)
command: @MARK; @GATE

insert_job: @third  job_type: CMD  box_name: @eod  machine: localhost
condition: s(@second)
command: @MARK; echo $$LEDGER $AUTO_JOB_NAME
"""
RECORDS = ("runs", "notifications", "audit", "globals")


class Night:
    """The gate keeps the running jobs running and the pager down, until today's code has taken over."""

    def __init__(self, folder: Path, released_python: Path) -> None:
        self.folder, self.backup = folder, folder / "night.backup"
        self.released = Installation(folder / "home", released_python)
        self.jobs = Jobs(self.released, folder)
        todays = shlex.join([sys.executable, "-m", "nightrun_cli"])
        self.files = [self.jobs.write(ESTATE.replace("NIGHTRUN ", f"{todays} ")), self.jobs.write(BOX, "eod.jil")]

    def begin(self) -> None:
        old, jobs, began = self.released, self.jobs, time.monotonic()
        old.up("--zone", "UTC")
        start_takes = timedelta(seconds=time.monotonic() - began)
        old.cli("apply", *self.files)
        self.token = old.token("viewer")
        old.do("set", name="LEDGER", value="Zürich")
        old.do("hold", jobs.held, comment="until the audit")
        self._start_work()

        # Far enough ahead to come after the upgrade, as a rule. The outcome is the same if it comes during it.
        now = datetime.now(UTC).replace(microsecond=0)
        self.soon, self.tomorrow = now + 2 * start_takes + timedelta(seconds=8), now + timedelta(hours=30)
        old.cli("start", jobs.soon, "--at", self.soon.isoformat())
        old.cli("start", jobs.tomorrow, "--at", self.tomorrow.isoformat())
        until(lambda: old.get("channels")[0], lambda pager: pager["backlog"] == 1 and pager["last_error"])
        self.statuses = {row["job"]: row for row in old.get("jobs")}
        self.records = {name: old.get(name) for name in RECORDS}

        # The locks service hears nothing more, so that a message from the release is left for today's code to read.
        with old.frozen("locks"):
            (self.folder / "fed").touch()
            old.wait(jobs.feed, "SUCCESS")
            old.cli("backup", self.backup)
            old.cli("down")
        (self.folder / "down").touch()

    def _start_work(self) -> None:
        old, jobs = self.released, self.jobs
        self.earlier_date = str(datetime.now(UTC).date() - timedelta(days=3))
        old.do("order", chain=jobs["import"], order="emea", params={"REGION": "emea"})
        for name, status, fields in (
            ("done", "SUCCESS", {}),
            ("fails", "FAILURE", {}),
            ("daily", "FAILURE", {"params": {"CODE": "1"}}),
            ("daily", "SUCCESS", {"params": {"CODE": "0"}, "date": self.earlier_date}),
            ("external", "WAITING", {}),
            *((name, "RUNNING", {}) for name in ("long", "ends_meanwhile", "watcher", "calls_back", "feed", "eod")),
            ("waits", "LOCK_WAIT", {}),
            ("month", "FAILURE", {"date": self.earlier_date}),
            ("signal", "SUCCESS", {}),
            ("round", "RUNNING", {}),
        ):
            old.do("start", jobs[name], **fields)
            old.wait(jobs[name], status)
        old.wait(jobs.straggler, "RUNNING")
        old.do("kill", jobs.round)
        old.do("start", jobs.round)
        old.wait(jobs.second, "RUNNING")
        old.wait(jobs.load, "RUNNING")

    def let_all_end(self) -> None:
        self.jobs.open_gate()
        for name in ("fed", "down", "arrival.csv"):
            (self.folder / name).write_text("here")
