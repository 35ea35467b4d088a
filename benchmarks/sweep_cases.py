"""What `sweep.py` times. A word in braces is looked up in `VALUES` just before, or is `folder` or `fresh`."""

from typing import NamedTuple


class Case(NamedTuple):
    lines: tuple[str, ...]
    """Commands, requests or pages, which together leave things as they were. `await JOB STATUS` is not timed."""
    about_one_job: bool
    for_team: bool = True
    exits: tuple[int, ...] = (0,)


def _each(lines: str, *, one: bool = False, team: bool = True, exits: tuple[int, ...] = (0,)) -> list[Case]:
    """A case for each line. Its steps have ` ; ` between them, and may go on in a line that begins with `; `."""
    joined = " ".join(line if line.startswith("; ") else f"\n{line}" for line in map(str.strip, lines.splitlines()))
    return [Case(tuple(line.strip().split(" ; ")), one, team, exits) for line in joined.split("\n") if line.strip()]


_MEMBER = """
    FROM dependencies.definitions WHERE name LIKE 'FIN.%#%' AND job ? 'condition' AND job ? 'command'
    AND job ->> 'box' LIKE 'FIN.%' ORDER BY position LIMIT 1
"""
VALUES = {
    "job": f"SELECT name {_MEMBER}",
    "box": f"SELECT job ->> 'box' {_MEMBER}",
    "run": "SELECT run FROM dependencies.jobs WHERE name = 'FIN.model'",
    "box_run": "SELECT run FROM dependencies.jobs WHERE name = 'FIN.box'",
    "order": "SELECT max(number) FROM dependencies.orders_view",
    "backfill": "SELECT max(number) FROM dependencies.backfills_view",
    "deferred": "SELECT max(number) FROM dependencies.deferred_view",
    "revision": "SELECT number FROM gateway.revision_view",
    "previous": "SELECT number - 1 FROM gateway.revision_view",
}

_ACTIONS = [
    *_each(
        """
        nightrun force-start FIN.model --wait ; nightrun start FIN.model ; await FIN.model SUCCESS
        nightrun start FIN.model --at 2099-01-01T00:00 ; nightrun cancel FIN.model
        nightrun force-start FIN.box ; await FIN.box SUCCESS ; nightrun rerun FIN.box --from FIN.second
        nightrun hold {job} ; nightrun off-hold {job} --no-start
        nightrun ice {job} ; nightrun off-ice {job}
        nightrun noexec {job} ; nightrun off-noexec {job}
        nightrun each hold {job} FIN.model ; nightrun each off-hold {job} FIN.model
        nightrun set-status {job} INACTIVE
        nightrun start FIN.sleeper ; await FIN.sleeper RUNNING ; nightrun start FIN.waiter ; await FIN.waiter LOCK_WAIT
          ; nightrun why FIN.waiter ; nightrun set-priority FIN.waiter 70 ; nightrun signal FIN.sleeper HUP
          ; nightrun kill FIN.sleeper ; await FIN.waiter SUCCESS
        nightrun start FIN.external ; await FIN.external WAITING ; nightrun complete FIN.external --status SUCCESS
        nightrun start FIN.keeper ; await FIN.keeper SUCCESS ; nightrun release FIN.keeper
        nightrun comment checked --job {job}
        nightrun alarm late --job {job}
        nightrun defer 2099-01-01T00:00 hold {job} ; nightrun deferred {job} ; nightrun cancel-deferred {deferred}
        nightrun backfill FIN.daily --from 2021-01-01 --to 2021-01-01 ; await FIN.daily FAILURE
          ; nightrun resume-backfill FIN.daily ; await FIN.daily FAILURE
          ; nightrun backfills FIN.daily ; nightrun cancel-backfill FIN.daily
        sendevent -E JOB_ON_HOLD -J {job} ; sendevent -E JOB_OFF_HOLD -J {job}
        POST /commands {{"command": "comment", "text": "checked", "job": "FIN.model"}}
        """,
        one=True,
    ),
    *_each("nightrun abandon FIN.model", one=True, exits=(1,)),
    *_each(
        """
        nightrun order pay --id {fresh} ; nightrun suspend-order pay {fresh} ; nightrun resume-order pay {fresh}
          ; nightrun confirm-order pay {fresh} ; nightrun cancel-order pay {fresh}
        nightrun post-notice rates {fresh} ; nightrun notices ; nightrun delete-notice rates {fresh}
        nightrun channels test file
        POST /channels/test {{"channel": "file"}}
        nightrun ack --all
        """
    ),
    *_each(
        """
        nightrun raise nothing
        nightrun set SWEPT=1 ; nightrun unset SWEPT
        nightrun pause ; nightrun resume
        nightrun resource down drive2 ; nightrun resource up drive2
        nightrun agent offline localhost ; nightrun agent online localhost
        nightrun instance-status PRD feed FAILURE
        nightrun token create {fresh} --role viewer ; nightrun token list ; nightrun token revoke {fresh}
        POST /tokens {{"name": "{fresh}", "role": "viewer"}} ; GET /tokens ; DELETE /tokens/{fresh}
        """,
        team=False,
    ),
]

_ABOUT_ONE_JOB = _each(
    """
    nightrun status {job}
    nightrun status {box}
    nightrun runs {job} --last 20
    nightrun runs {job}
    nightrun why {job}
    nightrun why {box}
    nightrun logs FIN.model
    nightrun forecast {job}
    nightrun deadlines {box}
    nightrun critical-path {job}
    nightrun calendar FIN.daily
    nightrun audit {job}
    nightrun export {job}
    nightrun hold {job} --what-if
    autorep -J {job}
    autorep -J FIN.model -d
    autorep -J {job} -q
    autorep -J {box} -t
    autorep -J FIN.box -r -1
    autostatus -J {job}
    autosyslog -J FIN.model -t O
    job_depends -c -J {job}
    job_depends -d -J {job}
    job_depends -t -J {job}
    GET /jobs?pattern={job}
    GET /jobs?pattern={box}&contents=true
    GET /runs?pattern={job}&limit=20
    GET /runs/{run}
    GET /why?job={job}
    GET /logs?job=FIN.model
    GET /job?job={job}
    GET /job/conditions?job={job}&depth=100
    GET /job/depends?job={job}
    GET /job/history?job={job}
    GET /job/override?job={job}
    GET /job/results?job={job}
    GET /job/revisions?job={job}
    GET /job/run?job={job}
    GET /job/run/commands?job=FIN.model&run={run}
    GET /job/run/members?job=FIN.box&run={box_run}
    GET /job/runbook?job={job}
    GET /job/zones?pattern={job}
    GET /calendar?name={box}
    GET /audit?job={job}
    GET /definitions?kind=jobs&pattern={job}
    GET /export?pattern={job}
    GET /deferred?job={job}
    GET /backfills/{backfill}
    GET /forecast?job={job}
    GET /deadlines?pattern={box}
    GET /critical-path?job={job}
    GET /graph?job={job}
    GET /grid?box={box}
    GET /tonight/deadlines?job={box}
    POST /what-if?at_once=true {{"command": "hold", "job": "{job}"}}
    PAGE job?name={job}
    PAGE job?name={box}
    PAGE graph?job={box}
    PAGE grid?box={box}
    """,
    one=True,
) + _each("nightrun status FIN.no_such_job \n nightrun why FIN.no_such_job", one=True, exits=(1,))

_ABOUT_MANY = _each(
    """
    nightrun status
    nightrun status --json
    nightrun status --monitored
    nightrun status FIN.load#1*
    nightrun runs --last 100
    nightrun runs FIN.load#1* --last 100
    nightrun runs --date 2001-01-01
    nightrun globals
    nightrun report
    nightrun windows
    nightrun forecast
    nightrun calendar
    nightrun folders
    nightrun revisions
    nightrun notifications --last 100
    nightrun channels
    nightrun orders
    nightrun locks
    nightrun queues
    nightrun resources
    nightrun agents
    nightrun audit
    nightrun whoami
    nightrun console
    autorep -J ALL
    autorep -J FIN.load#1%
    autorep -J ALL -I APP7
    autorep -Q
    autorep -G ALL
    autorep -M ALL
    autorep -V ALL
    autoping -m localhost
    autocal_asc -l
    GET /jobs
    GET /jobs?limit=100
    GET /jobs?pattern=FIN.load%231*
    GET /runs?limit=100
    GET /orders
    GET /orders/{order}
    GET /notices
    GET /globals
    GET /globals/uses
    GET /calendars
    GET /calendars/uses
    GET /windows
    GET /notifications?limit=100
    GET /channels
    GET /locks
    GET /queues
    GET /resources
    GET /agents
    GET /machines
    GET /backfills
    GET /folders
    GET /audit
    GET /revisions
    GET /forecast
    GET /deadlines
    GET /tonight
    GET /tonight?search=load&application=APP7
    GET /tonight?mine=true
    GET /tonight/deadlines
    GET /filters
    GET /timeline
    GET /graphs
    GET /graph?chain=pay
    GET /report
    GET /pause
    GET /pulse
    GET /metrics
    GET /vitals
    GET /health
    GET /whoami
    GET /docs
    GET /openapi.json
    POST /ping
    POST /sign-in-links
    PAGE tonight
    PAGE deadlines
    PAGE timeline
    PAGE graph
    PAGE capacity
    PAGE notifications
    PAGE report
    PAGE audit
    PAGE globals
    PAGE calendars
    """
) + _each("nightrun deadlines", exits=(0, 1))

_OF_THE_INSTALLATION = [
    *_each(
        """
        nightrun ps
        nightrun connection
        nightrun authority certificate
        nightrun authority status
        nightrun completion bash
        nightrun schema
        nightrun logout
        autoflags -a
        GET /instance/jobs?instance=PRD
        GET /sign-on
        """,
        team=False,
    ),
    *_each("nightrun doctor", team=False, exits=(0, 1)),
    *_each("chk_auto_up", team=False, exits=(11,)),
    *_each("nightrun add-agent {fresh} ; nightrun revoke-agent {fresh}", team=False),
]

_OF_DEFINITIONS = _each(
    """
    nightrun apply {folder}/one.jil --dry-run ; nightrun apply {folder}/one.jil ; nightrun diff {previous}
      ; GET /diff?old={previous} ; nightrun rollback {previous}
    jil < {folder}/one.jil ; nightrun delete FIN.one
    POST /jil {{"text": "insert_job: FIN.one command: true", "dry_run": true}}
    nightrun check {folder}/estate.jil
    nightrun export
    autorep -J ALL -q
    GET /definitions
    """,
    team=False,
)

CASES = [*_ACTIONS, *_ABOUT_ONE_JOB, *_ABOUT_MANY, *_OF_THE_INSTALLATION, *_OF_DEFINITIONS]

LEFT_OUT = {
    "they start, stop or replace the installation": [
        *("nightrun up", "nightrun down", "nightrun serve", "nightrun migrate", "nightrun demo", "nightrun restore"),
        *("nightrun authority add", "nightrun authority switch", "nightrun authority retire"),
    ],
    "it copies the whole database": ["nightrun backup"],
    "they ask no installation, and have benchmarks of their own": ["nightrun simulate", "nightrun replay"],
    "they need AutoSys's reports": ["nightrun import-state", "nightrun bridge"],
    "they need a sign-on provider": ["nightrun login", "POST /login"],
    "it needs a browser's session, and ends it": ["POST /signout"],
    "it needs a subscriber": ["nightrun unsubscribe"],
}
"""By the reason."""
