"""The installation that `sweep.py` asks: the mixed estate at work, a long history, a team, and one of all else."""

import json
import re
from pathlib import Path

from estates.history import add_history
from estates.mixed import statements
from harness.installation import nightrun
from nightrun_infra.home.folder import Home

TEAM = "fin"
_SLOTS = 1000
_ONLY_ELSEWHERE = re.compile(r"^(owner|std_err_file|send_notification|notification_emailaddress): .*\n", re.MULTILINE)


def _runnable(statement: str, file: Path) -> str:
    """It is due on every day, its command does nothing, and its file is there."""
    statement = _ONLY_ELSEWHERE.sub("", statement).replace("mo,tu,we,th,fr", "all")
    statement = re.sub(r"^watch_file: .*", f"watch_file: {file}", statement, flags=re.MULTILINE)
    if "job_type: BOX" in statement and "start_times" in statement:
        statement = statement.rstrip() + '\nmust_complete_times: "+180"\n\n'
    return statement.replace("\ncommand: ", "\ncommand: true # ")


def _others(folder: Path) -> dict[str, object]:
    jobs = {
        "FIN.model": {"command": "echo done"},
        "FIN.sleeper": {"command": "trap '' HUP; sleep 600", "locks": ["ledger"], "grace": "1s"},
        "FIN.waiter": {"command": "true", "locks": ["ledger"], "queue": "batch", "resources": {"tape": 1}},
        "FIN.keeper": {"command": "true", "resources": {"licence": 1}, "keep_resources": {"licence": "always"}},
        "FIN.external": {"command": "true", "completion": "external"},
        "FIN.listener": {"command": "true", "on_event": "arrived", "condition": "s(feed^PRD)", "window": "always"},
        "FIN.daily": {"command": "exit 1", "schedule": {"cron": "0 3 1 1 *", "calendar": "new_year"}},
        "FIN.box": {"type": "box"},
        "FIN.first": {"command": "true", "box": "FIN.box"},
        "FIN.second": {"command": "true", "box": "FIN.box", "condition": "s(FIN.first)"},
    }
    steps = {"ask": {"prompt": "'Go on?'"}, "rest": {"sleep": "1h"}, "done": {}}
    return {
        "jobs": jobs,
        "chains": {"pay": {"steps": steps}},
        "boards": {"rates": {}},
        "locks": {"ledger": {}},
        "queues": {"batch": {"limit": 8}},
        "resources": {"tape": {"units": ["drive1", "drive2"]}, "licence": {"amount": 5}},
        "calendars": {"new_year": {"dates": [f"{year}-01-01" for year in range(2020, 2100)]}},
        "windows": {"always": {"open": {"days": "mon-sun"}}},
        "channels": {"file": {"log": {"path": str(folder / "alerts.jsonl")}}},
        "teams": {TEAM: {"jobs": ["FIN.*"], "chains": ["pay"], "boards": ["rates"], "channels": ["file"]}},
    }


def write_files(folder: Path, jobs: int) -> list[Path]:
    estate, others = folder / "estate.jil", folder / "others.json"
    estate.write_text("".join(_runnable(statement, estate) for statement in statements(jobs)))
    others.write_text(json.dumps(_others(folder)))
    return [estate, others]


def build(home: Path, jobs: int, runs: int) -> None:
    """It leaves the installation up."""
    home.parent.mkdir(parents=True, exist_ok=True)
    nightrun(home, "up", "--detach", "--slots", str(_SLOTS), "--answer-to", "*")
    nightrun(home, "set", "RUN_DATE=20300101")
    for file in write_files(home.parent, jobs):
        nightrun(home, "apply", str(file))
    nightrun(home, "force-start", "FIN.model", "--wait")
    add_history(Home(home).config().database_url, "FIN.model", runs, apart=f"{min(86400, 10**7 * jobs // runs)} s")
