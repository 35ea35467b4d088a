"""Two teams with the same kinds of things. Whatever is private to a team holds its mark, such as `hr-private`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from live.installation import Installation
from live.jobs import Jobs
from live.waiting import until

GRANTS = ("status", "order", "hold", "set")
FAR = "2099-01-01 00:00"

_KEEPER = f"""{{command: "echo $NIGHTRUN_TOKEN > @DIR/$NIGHTRUN_JOB; @GATE", grants: [{", ".join(GRANTS)}]}}"""
_TEAM = """
teams:
  @TEAM:
    description: MARK
    jobs: '@TEAM_*'
    chains: '@TEAM_*'
    boards: '@TEAM_*'
    agents: [localhost, '@TEAM_*']
    globals: '@TEAM_*'
    events: '@TEAM_*'
    queues: '@TEAM_*'
    locks: '@TEAM_*'
    resources: '@TEAM_*'
    calendars: '@TEAM_*'
    windows: '@TEAM_*'
    channels: '@TEAM_*'
agents: {@TEAM_agent: {slots: 1}}
boards: {@TEAM_board: {description: MARK}}
queues: {@TEAM_queue: {description: MARK}}
locks: {@TEAM_lock: {description: MARK}}
resources: {@TEAM_drives: {description: MARK, units: [@TEAM_drive]}}
calendars: {@TEAM_days: {description: MARK, dates: [2098-01-01]}}
windows: {@TEAM_hours: {description: MARK, open: [{days: mon-fri, from: "07:00", to: "08:00"}]}}
channels:
  @TEAM_log: {log: {path: MARK.log}}
  @TEAM_hook: {webhook: {url: "http://127.0.0.1/MARK-password"}}
notify:
  - {when: "job = 'MARK'", to: @TEAM_log}
chains:
  @TEAM_flow: {description: MARK, steps: {MARK-step: {job: @TEAM_step, on_error: suspend}}}
orders:
  "@TEAM_flow,MARK-standing": {params: {P: MARK}}
jobs:
  @TEAM_box: {type: box, description: MARK, runbook: MARK, notes: MARK, params: {P: MARK}}
  @TEAM_fails:
    box: @TEAM_box
    command: echo MARK; echo MARK >&2; exit 1
    description: MARK VERSION
    env: {E: MARK}
    labels: {application: MARK, group: MARK}
    jil: ["logon: MARK-password"]
  @TEAM_stuck: {box: @TEAM_box, command: "true", unsupported: [MARK]}
  @TEAM_held: {box: @TEAM_box, command: echo MARK}
  @TEAM_broken: {command: "true", unsupported: [MARK], condition: "s(@TEAM_held) & v(@TEAM_rate) = MARK-wanted"}
  @TEAM_asks: {command: "true", condition: "v(@TEAM_rate) = MARK-wanted"}
  @TEAM_step: {command: exit 1}
  @TEAM_timed: {command: echo MARK, schedule: {cron: "0 0 * * *", calendar: @TEAM_days}}
  @TEAM_waits:
    command: "true"
    condition: s(@OTHER_fails) & s(@OTHER_held) & s(@OTHER_broken) & v(@OTHER_rate) = other
  @TEAM_due: {command: "true", condition: s(@OTHER_asks), warn: {must_complete: "00:00"}}
  @TEAM_keeper: KEEPER
"""


class Team:
    """`team.box` is the name of its job `box`, and likewise for its other things."""

    def __init__(self, jobs: Jobs, short: str, other: str) -> None:
        self._jobs, self._short, self._other = jobs, short, other
        self.name, self.mark = jobs[short], f"{short}-private"

    def __getattr__(self, name: str) -> str:
        return f"{self.name}_{name}"

    def define(self, version: str) -> None:
        text = _TEAM.replace("TEAM", self._short).replace("OTHER", self._other).replace("MARK", self.mark)
        self._jobs.apply(text.replace("VERSION", version).replace("KEEPER", _KEEPER), f"{self._short}.yaml")

    def get_busy(self, nightrun: Installation) -> None:
        def do(verb: str, job: str | None = None, **fields: object) -> dict:
            return nightrun.do(verb, job, comment=self.mark, **fields)

        do("set", name=self.rate, value=self.mark)
        do("hold", self.held)
        do("post-notice", board=self.board, notice=self.mark)
        do("override", self.timed, keys={"command": f"echo {self.mark} again"})
        do("defer", at=FAR, action={"command": "alarm", "job": self.held, "text": self.mark})
        do("defer", at=FAR, action={"command": "set", "name": self.rate, "value": self.mark, "comment": self.mark})
        do("force-start", self.broken, params={"P": self.mark})
        self.box_run = do("start", self.box)["run"]
        self.order = do("order", chain=self.flow, order=self.mark, params={"P": self.mark})["order"]
        for job in (self.fails, self.stuck, self.broken, self.step):
            nightrun.wait(job, "FAILURE")
        for verb in ("comment", "alarm"):
            do(verb, self.fails, text=self.mark)
        self.run = nightrun.get("jobs", pattern=self.broken)[0]["run"]
        self.deferred = nightrun.get("deferred", job=self.held)[0]["number"]
        self.backfill = do("backfill", self.held, to="yesterday", every_day=True, **{"from": "yesterday"})["backfill"]
        do("cancel-backfill", self.held)
        alarms = until(lambda: nightrun.get("notifications", selector=f"job = '{self.fails}'"), lambda all: all[1:])
        self.notification = alarms[0]["id"]
        do("ack", ids=[self.notification])


class TwoTeams:
    def __init__(self, nightrun: Installation, jobs: Jobs) -> None:
        self._nightrun, self.jobs = nightrun, jobs
        self.pay, self.hr = Team(jobs, "pay", "hr"), Team(jobs, "hr", "pay")

    def token_of_job(self, job: str) -> tuple[str, int]:
        """With the number of its run."""
        run, file = self._nightrun.do("start", job)["run"], self.jobs.folder / job
        return until(lambda: file.exists() and file.read_text().strip()), run


@contextmanager
def two_teams(nightrun: Installation, folder: Path) -> Iterator[TwoTeams]:
    jobs = Jobs(nightrun, folder)
    teams = TwoTeams(nightrun, jobs)
    both = (teams.pay, teams.hr)
    jobs.apply(f"jobs:\n  @keeper: {_KEEPER}")
    for version in ("first", "second"):
        for team in both:
            team.define(version)
    for team in both:
        team.get_busy(nightrun)
    try:
        yield teams
    finally:
        _clear_away(nightrun, jobs, both)


def _clear_away(nightrun: Installation, jobs: Jobs, both: tuple[Team, Team]) -> None:
    jobs.open_gate()
    for row in nightrun.get("deferred"):
        if (row["job"] or row["name"] or "").startswith(jobs[""]):
            nightrun.do("cancel-deferred", number=row["number"])
    for team in both:
        nightrun.do("cancel-order", chain=team.flow, order=team.mark)
        nightrun.do("kill", team.box)
        nightrun.do("unset", name=team.rate)
    until(lambda: nightrun.get("jobs", pattern=jobs.all), lambda rows: all(row["status"] != "RUNNING" for row in rows))
    for short in ("pay", "hr"):
        jobs.apply(f"jobs: {{@{short}_left: {{command: 'true'}}}}", f"{short}.yaml", prune=True, force=True)
