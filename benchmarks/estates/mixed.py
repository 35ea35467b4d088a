"""An estate as years of handwork leave it: no two jobs alike, in no order, with mail, watchers and quoted commands."""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

_UNITS = ("FIN", "RISK", "HR", "OPS", "DWH", "CRM", "PAY")
_VERBS = ("load", "extract", "purge", "recon", "send", "merge")
_COMMANDS = (
    "/apps/{unit}/bin/{verb}.ksh -e PROD -n {number} $$RUN_DATE",
    '/usr/bin/python3 /apps/{unit}/{verb}.py --table "T_{number}" > /tmp/{verb}_{number}.out 2>&1',
    "cd /data/{unit} && gzip -f {verb}_{number}_*.dat",
    "scp /data/{unit}/{verb}{number}.csv relay\\:/incoming/",
    "$APP_HOME/run.sh {verb} {number}",
)


def statements(jobs: int) -> list[str]:
    """One `insert_job` for each job."""
    draw = random.Random(jobs)
    names: list[str] = []
    found: list[str] = []
    box: str | None = None
    for number in range(jobs):
        unit, verb = draw.choice(_UNITS), draw.choice(_VERBS)
        name = f"{unit}.{verb}#{number}"
        kind = draw.choices(("BOX", "FW", "CMD"), (6, 3, 91))[0]
        inside = box if kind != "BOX" and draw.random() < 0.8 else None
        lines = [f"insert_job: {name}   job_type: {kind}", *([f"box_name: {inside}"] if inside else [])]
        if kind == "CMD":
            lines.append(f"command: {draw.choice(_COMMANDS).format(unit=unit.lower(), verb=verb, number=number)}")
        elif kind == "FW":
            lines += [f"watch_file: /data/in/{verb}_{number}.dat", "watch_interval: 60"]
        lines += _attributes(draw, name, is_box=kind == "BOX")
        if inside and names:
            tests = (f"success({other})" for other in draw.sample(names[-20:], min(draw.randint(1, 3), len(names))))
            lines.append(f"condition: {draw.choice((' AND ', ' or ')).join(tests)}")
        elif not inside:
            at = f"{draw.randrange(24):02}:{draw.randrange(0, 60, 5):02}"
            lines += ["date_conditions: y", "days_of_week: mo,tu,we,th,fr", f'start_times: "{at}"']
        if kind == "BOX":
            box = name
        else:
            names.append(name)
        found.append("\n".join(lines) + "\n\n")
    draw.shuffle(found)
    return found


def _attributes(draw: random.Random, name: str, *, is_box: bool) -> Iterator[str]:
    yield f'description: "{name}: see ticket {draw.randrange(10**6)}"'
    yield f"owner: svc{draw.randrange(30)}" + draw.choice(("", "@prod"))
    yield f"application: APP{draw.randrange(300)}"
    yield "permission: " + draw.choice(("", "gx,ge"))
    if not is_box:
        yield f"machine: lx{draw.randrange(400):03}.example.com"
        yield f'std_err_file: ">>/logs/{name}.err"'
    for share, line in (
        (0.2, f"max_run_alarm: {draw.randrange(5, 240)}"),
        (0.2 * (not is_box), f"envvars: REGION=R{draw.randrange(9)},BATCH={draw.randrange(1000)}"),
        (0.1, f"n_retrys: {draw.randrange(1, 4)}"),
        (0.1, f"send_notification: F\nnotification_emailaddress: team{draw.randrange(40)}@example.com"),
    ):
        if draw.random() < share:
            yield line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=int)
    parser.add_argument("path", type=Path, help="a file that ends in .jil")
    options = parser.parse_args()
    options.path.write_text("".join(statements(options.jobs)))


if __name__ == "__main__":
    main()
