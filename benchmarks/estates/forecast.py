"""Two estates with deadlines, whose jobs can really run.

The bank has boxes within boxes, and its departments each share a queue, a licence and a lock. The retailer has no
boxes, and all its jobs compete for the same few slots and locks, so that most of them wait most of the time.
"""

from dataclasses import dataclass
from typing import Any

from estates.bank import JOBS_IN_APPLICATION, application

_COMMAND = "sleep 3"
_STEPS, _STORES_IN_REGION = 20, 50


@dataclass
class Estate:
    definitions: dict[str, Any]
    slots: int
    too_few_slots: int
    held: list[str]
    """Jobs to ask a what-if of: early, in the middle and late."""
    shown: str
    """For `forecast`."""
    awaited: str
    """For `why` and `critical-path`."""
    slowed: list[str]
    """Jobs that each doom a deadline of their own by taking ten hours more."""
    batch: list[str]
    """Jobs to start, so that a batch runs."""


def bank(size: int, hour: int) -> Estate:
    jobs: dict[str, Any] = {}
    applications = size // JOBS_IN_APPLICATION
    for job in (job for number in range(applications) for job in application(number, hour)):
        keys = {
            "box": job.box,
            "condition": job.condition,
            "schedule": job.at and {"times": [{"at": job.at}]},
            "warn": job.at and {"must_complete": "10h"},
            "queue": job.queue,
            "resources": job.licence and {job.licence: 1},
            "locks": job.lock and [job.lock],
        }
        work = {"command": _COMMAND, "expected_duration": 30 + len(jobs) * 37 % 120} if job.command else {"type": "box"}
        jobs[job.name] = work | {key: value for key, value in keys.items() if value}
    departments = range(-(-applications // 10))
    last = " & ".join(f"s(app{min(number * 10 + 9, applications - 1)})" for number in departments)
    jobs["close"] = {"command": _COMMAND, "condition": last, "warn": {"must_complete": f"{(hour + 18) % 24:02}:00"}}
    middle = applications // 20 * 10
    return Estate(
        {
            "jobs": jobs,
            "queues": {f"pool{number}": {"limit": 8} for number in departments},
            "resources": {f"licence{number}": {"amount": 4} for number in departments},
            "locks": {f"books{number}": {} for number in departments},
        },
        slots=10_000,
        too_few_slots=size // 2000,
        held=["app11_intake_0", f"app{middle + 4}_ledger_3", f"app{applications - 1}_output_31"],
        shown=f"app{middle + 5}",
        awaited=f"app{middle + 9}_output_31",
        slowed=[f"app{middle + 19}_output_30", f"app{middle + 29}_output_30"],
        batch=[f"app{number}" for number in range(0, min(applications, 200), 10)],
    )


def retailer(size: int, hour: int) -> Estate:
    jobs: dict[str, Any] = {}
    stores = size // _STEPS
    regions = range(stores // _STORES_IN_REGION)
    for store in range(stores):
        for step in range(_STEPS):
            job: dict[str, Any] = {"command": _COMMAND, "expected_duration": 10 + (store * 7 + step * 13) % 50}
            if step:
                job["condition"] = f"s(store{store}_{step - 1})"
            else:
                job["schedule"] = {"times": [{"at": f"{(hour + store % 2) % 24:02}:{store * 7 % 60:02}"}]}
            if step in (3, 11):
                job["locks"] = [f"stock{(store + step) % len(regions)}"]
            jobs[f"store{store}_{step}"] = job
    for region in regions:
        members = range(region * _STORES_IN_REGION, (region + 1) * _STORES_IN_REGION)
        jobs[f"region{region}"] = {
            "command": _COMMAND,
            "condition": " & ".join(f"s(store{store}_{_STEPS - 1})" for store in members),
            "warn": {"must_complete": f"{(hour + 11) % 24:02}:00"},
        }
    return Estate(
        {"jobs": jobs, "locks": {f"stock{region}": {} for region in regions}},
        slots=size // 800,
        too_few_slots=size // 2400,
        held=["store100_0", f"store{stores // 2}_10", f"store{stores - 1}_19"],
        shown=f"store{stores // 2 + 1}_*",
        awaited=f"region{len(regions) // 2}",
        slowed=[f"store{stores - 60}_15", f"store{stores - 110}_15"],
        batch=[f"store{store}_0" for store in range(100)],
    )
