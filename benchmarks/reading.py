"""The time to check and to export a large estate, and for one edit in a large hot folder to take effect."""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from estates.bank import write_estate
from estates.mixed import statements
from harness.installation import environment_of, fresh_folder, fresh_home, nightrun
from nightrun_cli.api import Api

_EDITS = 8
_PATIENCE = 120


def checks(jobs: int) -> None:
    with fresh_folder() as folder:
        for path in (
            _bank(folder, jobs),
            write_estate(folder / "bank.yaml", jobs),
            _mixed(folder, jobs),
        ):
            _time(f"check {path.name}", folder, "nightrun", "check", str(path))


def exports(jobs: int) -> None:
    for write in (_bank, _mixed):
        with fresh_home() as home:
            path = write(home.parent, jobs)
            nightrun(home, "pause")
            nightrun(home, "apply", str(path))
            if (
                printed := _time(f"autorep -q of {path.name}", home, "autorep", "-J", "ALL", "-q").count("insert_job:")
            ) != jobs:
                raise SystemExit(f"autorep printed {printed} jobs, not {jobs}")
            for form in ("jil", "yaml"):
                _time(f"export of {path.name} as {form}", home, "nightrun", "export", "--format", form)


def _bank(folder: Path, jobs: int) -> Path:
    return write_estate(folder / "bank.jil", jobs)


def _mixed(folder: Path, jobs: int) -> Path:
    (path := folder / "mixed.jil").write_text("".join(statements(jobs)))
    return path


def _time(what: str, home: Path, program: str, *words: str) -> str:
    command, began = [str(Path(sys.executable).with_name(program)), *words], time.monotonic()
    output = subprocess.run(command, env=environment_of(home), capture_output=True, text=True, check=True).stdout
    print(f"{what:<40}{time.monotonic() - began:6.1f} s", flush=True)
    return output


def _jil(names: list[str], command: str) -> str:
    return "".join(f"insert_job: {name}   job_type: CMD\ncommand: {command} {name}\nowner: batch\n\n" for name in names)


def _yaml(names: list[str], command: str) -> str:
    return "jobs:\n" + "".join(f"  {name}:\n    command: {command} {name}\n    owner: batch\n" for name in names)


def _xml(names: list[str], command: str) -> str:
    return f'<job title="{names[0]}">\n<script language="shell">{command}</script>\n<run_time/>\n</job>\n'


_FORMATS = ((".jil", _jil), (".yaml", _yaml), (".job.xml", _xml))


def hot_folder(files: int, jobs_in_file: int) -> None:
    """A third of the files are in each format. An XML file holds one job."""
    with fresh_folder() as folder:
        live, home, took = folder / "live", folder / "home", []
        for number in range(files):
            _write(live, number, jobs_in_file, "old")
        try:
            nightrun(home, "up", "--detach", "--live", str(live))
            with patch.dict(os.environ, environment_of(home), clear=True):
                api = Api.current()
            for edit in range(_EDITS):
                time.sleep(1 + random.random())
                job = _write(live, random.randrange(files), jobs_in_file, f"new{edit}")
                took.append(_until_in_force(api, job, f"new{edit}"))
        finally:
            nightrun(home, "down")
    print(f"one edit among {files:,} files: median {statistics.median(took):.2f} s, longest {max(took):.2f} s")


def _write(live: Path, number: int, jobs: int, command: str) -> str:
    """Returns the name of the file's first job."""
    suffix, text = _FORMATS[number % len(_FORMATS)]
    stem = f"team{number // 100}/job{number}"
    (path := live / f"{stem}{suffix}").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text([stem, *(f"{stem}_{each}" for each in range(1, jobs))], command))
    return stem


def _until_in_force(api: Api, job: str, command: str) -> float:
    """The gateway shows a definition once dependencies has accepted it."""
    began = time.monotonic()
    while command not in api.get("definitions", kind="jobs", pattern=job)["jobs"][job]["command"]:
        if time.monotonic() - began > _PATIENCE:
            raise SystemExit("an edit was not loaded")
        time.sleep(0.05)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["check", "export", "folder"], help="check, export or folder")
    parser.add_argument("--jobs", type=int, default=50_000)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--jobs-in-file", type=int, default=1)
    options = parser.parse_args()
    if "check" in options.parts:
        checks(options.jobs)
    if "export" in options.parts:
        exports(options.jobs)
    if "folder" in options.parts:
        hot_folder(options.files, options.jobs_in_file)


if __name__ == "__main__":
    main()
