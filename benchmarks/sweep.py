"""How long every command, route and console page takes, for an admin and for a team. It names any that has no case."""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from http.client import HTTPConnection
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from estates.sweep import TEAM, build
from harness.browser import Browser
from harness.database import Database, connected
from harness.installation import environment_of, fresh_folder, nightrun
from harness.waiting import wait_until
from nightrun_cli.api import Api
from nightrun_cli.main import nightrun as program
from nightrun_infra.home.folder import Home
from sweep_cases import CASES, LEFT_OUT, VALUES, Case

FOR_ONE_JOB, FOR_MANY = 0.3, 1.0
"""Seconds, within which an answer should come."""
_API = "/api/v1"
_METHODS = ("GET", "POST", "DELETE")
_TOO_SLOW_TO_REPEAT = 3.0
_PATIENCE = 300
_HAS_STATUS = """
    SELECT coalesce(
        (SELECT status FROM dependencies.backfills_view WHERE job = $1 AND "end" IS NULL),
        (SELECT status FROM dependencies.jobs WHERE name = $1)
    ) = $2
"""


class Failed(Exception):
    pass


def everything(document: Any) -> list[str]:
    """All commands, routes and pages, from the product's own tables."""

    def commands(name: str, command: click.Command) -> Iterator[str]:
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield name
        for word, inner in command.commands.items() if isinstance(command, click.Group) else ():
            yield from commands(f"{name} {word}", inner)

    scripts = [each.name for each in distribution("nightrun").entry_points if each.name != "nightrun"]
    paths = {path.removeprefix(_API): methods for path, methods in document["paths"].items()}
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    app = (files("nightrun_gateway") / "console" / "app.js").read_text()
    tables = re.findall(r"const (?:PAGES|OTHERS) = \{(.*?)\}", app, re.DOTALL)
    pages = [f"PAGE {page}" for table in tables for page in re.findall(r"(\w+): ", table)]
    return [*commands("nightrun", program), *scripts, *routes, *pages]


def without_a_case(known: list[str]) -> list[str]:
    lines = [*(line for case in CASES for line in case.lines), *(name for some in LEFT_OUT.values() for name in some)]
    shapes = [re.sub(r"\{\w+\}", "{}", line) for line in lines]
    patterns = {name: re.escape(re.sub(r"\{\w+\}", "{}", name)) + "($|[ ?])" for name in known}
    return [name for name, pattern in patterns.items() if not any(re.match(pattern, shape) for shape in shapes)]


class Caller:
    def __init__(self, home: Path, token: str, database: Database, stack: ExitStack) -> None:
        self._home, self._token, self._database = home, token, database
        self._url = Home(home).config().url
        self._browser = Browser(stack, lambda: self._program("nightrun console", (0,)).strip())

    def times(self, case: Case) -> Iterator[tuple[str, float]]:
        given = {"folder": str(self._home.parent), "fresh": f"x{uuid.uuid4().hex[:8]}"}
        for line in case.lines:
            kind, *words = line.split(" ", 2)
            if kind == "await":
                self._await(*words)
                continue
            values = given | {key: str(self._database.value(VALUES[key])) for key in VALUES if f"{{{key}}}" in line}
            in_url = {key: quote(value) for key, value in values.items()}
            if kind == "PAGE":
                yield line, self._browser.load(words[0].format_map(in_url))
                continue
            began = time.perf_counter()
            if kind in _METHODS:
                self._request(kind, words[0].format_map(in_url), "".join(words[1:]).format_map(values))
            else:
                self._program(line.format_map(values), case.exits)
            yield line, time.perf_counter() - began

    def _await(self, job: str, status: str) -> None:
        wait_until(lambda: self._database.value(_HAS_STATUS, job, status), f"{job} to be {status}", patience=20)

    def _request(self, method: str, path: str, body: str) -> None:
        connection = HTTPConnection(self._url.removeprefix("http://"), timeout=_PATIENCE)
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        connection.request(method, _API + path, body or None, headers)
        content = (response := connection.getresponse()).read()
        connection.close()
        if response.status != 200:
            raise Failed(f"{response.status} {content[:200].decode()}")

    def _program(self, line: str, exits: tuple[int, ...]) -> str:
        line, _, source = line.partition(" < ")
        name, *words = shlex.split(line)
        done = subprocess.run(
            [Path(sys.executable).with_name(name), *words],
            # An installed package has its bytecode, which a checkout gets at its first use.
            env=environment_of(self._home) | {"NIGHTRUN_TOKEN": self._token, "PYTHONDONTWRITEBYTECODE": ""},
            input=Path(source).read_text() if source else "",
            capture_output=True,
            text=True,
            timeout=_PATIENCE,
            check=False,
        )
        if done.returncode not in exits:
            raise Failed(f"exit {done.returncode}: {done.stderr[-200:].strip()}")
        return done.stdout


def measure(case: Case, caller: Caller, rounds: int) -> dict[str, list[float]]:
    found = defaultdict(list)
    for _ in range(rounds):
        for line, seconds in caller.times(case):
            found[line].append(seconds)
        if max(times[-1] for times in found.values()) > _TOO_SLOW_TO_REPEAT:
            break
    return found


def sweep(home: Path, cases: list[Case], rounds: int) -> bool:
    """Whether every case worked, and nothing lacks one."""
    config, name, is_whole = Home(home).config(), f"sweep-{uuid.uuid4().hex[:8]}", True
    admin = Api(config.url, config.secrets.token, _PATIENCE)
    admin.get("deadlines")  # The first forecast after a start is no case's doing.
    token = json.loads(nightrun(home, "token", "create", name, "--role", "operator", "--team", TEAM, "--json"))["token"]
    (home.parent / "one.jil").write_text("insert_job: FIN.one\ncommand: true\n")
    with ExitStack() as stack:
        stack.callback(admin.delete, f"tokens/{name}")
        database = stack.enter_context(connected(config.database_url))
        callers = [Caller(home, each, database, stack) for each in (config.secrets.token, token)]
        print(f"{'admin':>15}{'team':>15}   median and slowest, in seconds; ! marks a median over its limit")
        for case in cases:
            try:
                found = [measure(case, caller, rounds) for caller in callers[: 1 + case.for_team]]
            except (Failed, TimeoutError) as error:
                print(f"FAILED {case.lines[0]}: {error}", flush=True)
                is_whole = False
                continue
            limit = FOR_ONE_JOB if case.about_one_job else FOR_MANY
            for line in found[0]:
                cells = [(statistics.median(each[line]), max(each[line])) for each in found]
                figures = "".join(f"{usual:8.2f}{'!' if usual > limit else ' '}{most:6.2f}" for usual, most in cells)
                print(f"{figures:<30}   {line}", flush=True)
    for reason, names in LEFT_OUT.items():
        print(f"Not timed, as {reason}: {', '.join(names)}")
    if missing := without_a_case(everything(admin.get("openapi.json"))):
        print(f"NO CASE for: {', '.join(missing)}")
    return is_whole and not missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=1_000_000, help="past runs")
    parser.add_argument("--home", type=Path, help="it is built if it is not there, is kept, and is left up")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cases that have a matching line")
    parser.add_argument("--without", default="$^", metavar="REGEX", help="but not these")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    def matches(pattern: str, case: Case) -> bool:
        return any(re.search(pattern, line) for line in case.lines)

    cases = [case for case in CASES if matches(options.only, case) and not matches(options.without, case)]
    with ExitStack() as stack:
        if (home := options.home) is None:
            home = stack.enter_context(fresh_folder()) / "home"
            stack.callback(nightrun, home, "down")
        if home.exists():
            nightrun(home, "up", "--detach")
        else:
            build(home, options.jobs, options.runs)
        sys.exit(0 if sweep(home.absolute(), cases, options.rounds) else 1)


if __name__ == "__main__":
    main()
