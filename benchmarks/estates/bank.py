"""A bank's estate of any size, as JIL or as YAML.

It is made of applications of 100 jobs: a box with a schedule, and in it three boxes of 32 jobs that fan out from one.
Ten applications make a department, whose members follow each other's intake and share a queue, a licence and a lock.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

JOBS_IN_APPLICATION = 100
_APPLICATIONS_IN_DEPARTMENT = 10
_STAGES = ("intake", "ledger", "output")
_STEPS = 32
_AGENTS = 40
_HOURS = 8


@dataclass
class Job:
    name: str
    description: str
    box: str | None = None
    condition: str | None = None
    at: str | None = None
    command: str | None = None
    agent: str | None = None
    queue: str | None = None
    licence: str | None = None
    lock: str | None = None
    retries: int = 0


def write_estate(path: Path, jobs: int, first_hour: int = 0) -> Path:
    """In the format of the path's suffix. Applications are due daily, in the eight hours from `first_hour` UTC."""
    applications = jobs // JOBS_IN_APPLICATION
    departments = range(-(-applications // _APPLICATIONS_IN_DEPARTMENT))
    estate = (job for number in range(applications) for job in application(number, first_hour))
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in (_jil if path.suffix == ".jil" else _yaml)(departments, estate))
    return path


def application(number: int, first_hour: int) -> Iterator[Job]:
    name, (department, place) = f"app{number}", divmod(number, _APPLICATIONS_IN_DEPARTMENT)
    hour, minute = divmod(number * 7 % (_HOURS * 60), 60)
    yield Job(name, f"The night of application {number}", at=f"{(first_hour + hour) % 24:02}:{minute:02}")
    before = f"s(app{number - 1}_intake)" if place else None
    for stage in _STAGES:
        box = f"{name}_{stage}"
        yield Job(box, f"The {stage} of application {number}", box=name, condition=before)
        before = f"s({box})"
        for step in range(_STEPS):
            job = Job(f"{box}_{step}", f"Step {step} of the {stage} of application {number}", box=box)
            job.command = f"/opt/{name}/bin/{stage}.sh --step {step} --date $NIGHTRUN_DATE"
            if step:
                job.condition = f"s({box}_{(step - 1) // 3})" + (f" & d({box}_{step - 1})" if step % 5 == 0 else "")
            if step % 8 == 1:
                job.queue = f"pool{department}"
            else:
                job.agent = f"host{number % _AGENTS}"
            job.licence = f"licence{department}" if step % 16 == 2 else None
            job.lock = f"books{department}" if step == _STEPS - 1 else None
            job.retries = 2 if step % 4 == 0 else 0
            yield job


def _pool(department: int) -> list[str]:
    return [f"host{(department + offset) % _AGENTS}" for offset in range(3)]


def _jil(departments: range, jobs: Iterator[Job]) -> Iterator[str]:
    """JIL has no locks, so a resource of one stands for each."""
    for number in departments:
        yield f"insert_machine: pool{number}\ntype: v"
        yield from (f"machine: {agent}" for agent in _pool(number))
        yield f"\ninsert_resource: licence{number}\nres_type: R\namount: 4"
        yield f"\ninsert_resource: books{number}\nres_type: R\namount: 1\n"
    for job in jobs:
        yield f"/* ----------------- {job.name} ----------------- */\n"
        yield f"insert_job: {job.name}   job_type: {'CMD' if job.command else 'BOX'}"
        yield f'description: "{job.description}"\nowner: batch\nalarm_if_fail: 1'
        if job.box:
            yield f"box_name: {job.box}"
        if job.at:
            yield f'date_conditions: 1\ndays_of_week: all\nstart_times: "{job.at}"\ntimezone: UTC'
        if job.condition:
            yield f"condition: {job.condition}"
        if job.command:
            yield f"command: {job.command}\nmachine: {job.queue or job.agent}\nstd_out_file: /var/log/{job.name}.log"
        if resource := job.licence or job.lock:
            yield f"resources: ({resource}, QUANTITY=1, FREE=A)"
        if job.retries:
            yield f"n_retrys: {job.retries}"
        yield ""


def _yaml(departments: range, jobs: Iterator[Job]) -> Iterator[str]:
    yield "queues:"
    for number in departments:
        yield f"  pool{number}: {{limit: 8, providers: {{{', '.join(f'{agent}: {{}}' for agent in _pool(number))}}}}}"
    yield "resources:"
    yield from (f"  licence{number}: {{amount: 4}}" for number in departments)
    yield "locks:"
    yield from (f"  books{number}: {{}}" for number in departments)
    yield "jobs:"
    for job in jobs:
        keys = {
            "type": None if job.command else "box",
            "description": job.description,
            "box": job.box,
            "schedule": job.at and f'{{times: [{{at: "{job.at}"}}], zone: UTC}}',
            "condition": job.condition,
            "command": job.command,
            "owner": "batch",
            "agent": job.agent,
            "queue": job.queue,
            "stdout": job.command and f"/var/log/{job.name}.log",
            "resources": job.licence and f"{{{job.licence}: 1}}",
            "locks": job.lock and f"[{job.lock}]",
            "retry": job.retries and f"{{tries: {job.retries + 1}}}",
        }
        yield f"  {job.name}:"
        yield from (f"    {key}: {value}" for key, value in keys.items() if value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=int, help="rounded down to whole applications")
    parser.add_argument("path", type=Path, help="a file that ends in .jil or .yaml")
    options = parser.parse_args()
    write_estate(options.path, options.jobs)


if __name__ == "__main__":
    main()
