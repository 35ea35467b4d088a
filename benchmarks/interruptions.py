"""How long a service with a large estate decides nothing: at a restart, at a takeover, and after a bad message."""

import argparse
import json
import os
import signal
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from estates.bank import JOBS_IN_APPLICATION, write_estate
from harness.database import connected
from harness.installation import fresh_home, nightrun, process_of, second_instance
from harness.waiting import wait_until
from nightrun.errors import Unreachable
from nightrun.messages.base import Message
from nightrun_calendar.rules.state import TimeHasCome
from nightrun_cli.api import Api
from nightrun_dependencies.rules.state.rows import RetryIsDue
from nightrun_infra.home.folder import Home
from nightrun_locks.rules.rows import EdgeHasCome

BAD: dict[str, Message] = {
    "dependencies": RetryIsDue(run=-1),
    "calendar": TimeHasCome(kind="jobs", job="absent"),
    "locks": EdgeHasCome(opening="absent"),
}
"""Each is about something that is not there, so the rules raise."""
_UNTIL_BAD = timedelta(seconds=4)


def prepare(path: Path, jobs: int) -> None:
    """A tenth of the applications are running, and wait for agents. No other comes due meanwhile."""
    nightrun(path, "apply", str(write_estate(path.with_name("estate.jil"), jobs, datetime.now(UTC).hour + 4)))
    api = _api(Home(path))
    for number in range(0, jobs // JOBS_IN_APPLICATION, 10):
        api.command({"command": "start", "job": f"app{number}"})


def measure(path: Path, service: str) -> Iterator[tuple[str, float]]:
    home = Home(path)
    api, own_log = _api(home), home.log_file(service)
    yield "a restart", _kill(api, process_of(path, service)["pid"])
    with second_instance(home, service, "standby_following") as second:
        followed = own_log.read_text().count("standby_following")
        yield "a takeover", _kill(api, process_of(path, service)["pid"], is_busy=True)
        wait_until(lambda: own_log.read_text().count("standby_following") > followed, "the new standby")
        # No user can send a bad message, so it is planted as a timer, which the next takeover reads.
        with connected(home.config().database_url) as database:
            at = datetime.now(UTC) + _UNTIL_BAD
            database.execute(f"INSERT INTO {service}.timers VALUES ('bad', $1, $2)", at, BAD[service].encode())
            yield "another takeover", _kill(api, second.pid, is_busy=True)
            if datetime.now(UTC) > at:
                raise SystemExit("The bad message came during the takeover")
            longest = 0.0
            while database.value(f"SELECT count(*) FROM {service}.timers WHERE name = 'bad'"):
                longest = max(longest, _ping(api))
    if json.dumps(BAD[service].encode()) not in own_log.read_text():
        raise SystemExit("The bad message did not fail")
    yield "a bad message", longest


def _api(home: Home) -> Api:
    return Api(home.config().url, home.connection().token)


def _kill(api: Api, pid: int, *, is_busy: bool = False) -> float:
    """A busy service has changed about 1,000 jobs in its last moment."""
    for verb in ("hold", "off-hold") if is_busy else ():
        api.command({"command": verb, "job": "app1?_*"})
    began = time.monotonic()
    os.kill(pid, signal.SIGKILL)
    _ping(api)
    return time.monotonic() - began


def _ping(api: Api) -> float:
    """Dependencies, calendar and locks each decide and commit their part of it."""
    began = time.monotonic()
    wait_until(lambda: _answers(api), "an answer", every=0)
    return time.monotonic() - began


def _answers(api: Api) -> bool:
    try:
        return bool(api.post("ping", {})["accepted"])
    except Unreachable:  # The gateway waits for only 10 s.
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000, help="at least 2,000")
    jobs = parser.parse_args().jobs
    with fresh_home() as path:
        prepare(path, jobs)
        for service in BAD:
            for what, seconds in measure(path, service):
                print(f"{service}, {what}: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
