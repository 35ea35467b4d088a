"""An estate of 10,000 jobs that looks like a real one in the console, on a night when some things have gone wrong."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from estates.history import add_history, copy_rows
from harness.database import connected
from harness.installation import nightrun
from nightrun_infra.home.folder import Home

BOXES, MEMBERS, GLOBALS, CALENDARS = 100, 99, 40, 20
RECENT_RUNS, NIGHTS = 100_000, 90
FAILING, HELD, NESTED_FROM = (7, 8), (7, 9, 10), 80
"""The first two are boxes. Members from `NESTED_FROM` on are in a box of their own."""


def box_name(box: int) -> str:
    return f"prod_emea_treasury_settlement_end_of_day_batch_{box:03}"


def job_name(box: int, member: int) -> str:
    return f"{box_name(box)}_{('load', 'validate', 'reconcile')[member % 3]}_{member:02}"


def global_name(number: int) -> str:
    return f"PROD_EMEA_TREASURY_SETTLEMENT_INBOUND_FOLDER_FEED_{number:03}"


def calendar_name(number: int) -> str:
    return f"prod_emea_treasury_settlement_business_days_market_{number:02}"


def _member(box: int, member: int) -> dict[str, object]:
    job: dict[str, object] = {"box": job_name(box, NESTED_FROM) if member > NESTED_FROM else box_name(box)}
    if member:
        job["condition"] = f"s({job_name(box, (member - 1) // 3)})"
    if member == NESTED_FROM:
        return job | {"type": "box"}
    fails = box in FAILING and member in (1, 3)
    command = "echo 'the inbound file has no trailer' >&2; exit 3" if fails else "true"
    if member % 10 == 5:
        command = f"echo $${global_name((box + member) % GLOBALS)}"
    labels = {"group": ("loads", "checks", "reports")[member % 3]}
    return job | {"command": command, "labels": labels, "expected_duration": "8m"}


def definitions() -> dict[str, object]:
    now, jobs = datetime.now(UTC), dict[str, object]()
    for box in range(BOXES):
        due = now + timedelta(hours=2, minutes=box)
        jobs[box_name(box)] = {
            "type": "box",
            "schedule": {
                "cron": f"{due.minute} {due.hour} * * *",
                "zone": "UTC",
                "calendar": calendar_name(box % CALENDARS),
            },
            "labels": {"application": f"treasury_{box % 12:02}"},
            "warn": {"must_complete": "30m" if box % 25 == 7 else "4h"},
        }
        jobs |= {job_name(box, member): _member(box, member) for member in range(MEMBERS)}
    days = [now.date() + timedelta(ahead) for ahead in range(-1, 400)]
    calendars = {
        calendar_name(number): {
            "dates": [str(day) for day in days[: 20 * (number + 1)] if day.weekday() < 5 or day in days[:3]]
        }
        for number in range(CALENDARS)
    }
    return {"jobs": jobs, "calendars": calendars}


def _add_nights(url: str, model: str) -> None:
    """Each job's runs of earlier dates, of which a few failed."""
    nights = f"""
        SELECT -{RECENT_RUNS} - row_number() OVER (ORDER BY back, position) AS past_run, name AS past_job,
               now() - back * interval '1 day' AS began
        FROM dependencies.definitions, generate_series(1, {NIGHTS}) back
    """
    changes = {
        "id": "past_run",
        "job": "past_job",
        "date": "began::date",
        "status": "CASE WHEN past_run % 37 = 0 THEN 'FAILURE' ELSE 'SUCCESS' END",
        **dict.fromkeys(("submitted_at", "started_at"), "began"),
        "ended_at": "began + interval '8 min'",
    }
    with connected(url) as database:
        copy_rows(database, "dependencies.runs", f"job = '{model}' AND id > 0", nights, changes)
        database.execute("VACUUM ANALYZE dependencies.runs")


def set_up(home: Path) -> None:
    (estate := home.parent / "estate.json").write_text(json.dumps(definitions(), indent=1))
    nightrun(home, "apply", str(estate))
    for number in range(GLOBALS - 1):
        nightrun(home, "set", f"{global_name(number)}=/data/inbound/feed_{number:03}")
    nightrun(home, "force-start", model := job_name(0, 0), "--wait")
    add_history(url := Home(home).config().database_url, model, RECENT_RUNS, apart="50 min")
    _add_nights(url, model)
    for box in HELD:
        nightrun(home, "hold", job_name(box, 2), "--comment", "until the upstream feed has been sent again")
    for box in FAILING:
        nightrun(home, "force-start", box_name(box))
