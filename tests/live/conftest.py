from collections.abc import Iterator
from pathlib import Path

import pytest

from live.hot import Hot
from live.installation import SLOTS, Installation
from live.jobs import Jobs
from live.terminal import Terminal

USERS_VARIABLES = {
    "APP_VERSION": "2.3.1",
    "BROKER_URL": "amqp://127.0.0.1/own",
    "DJANGO_SETTINGS_MODULE": "shop.settings",
    "F_WEB_PORT": "none",
    "WEB_CONCURRENCY": "auto",
}
"""They are meant for other programs, but Faust and uvicorn read them too."""


@pytest.fixture(scope="package")
def nightrun(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Installation]:
    """It is stopped when its worker goes on to other tests, as even an idle installation takes processor time."""
    installation = Installation(tmp_path_factory.mktemp("live") / "home")
    installation.variables = USERS_VARIABLES
    for folder in (installation.live, installation.spare_live):
        folder.mkdir()
    (installation.spare_live / "first.yaml").write_text("jobs: {there_at_the_start: {command: exit 0}}")
    try:
        live = ("--live", str(installation.live), "--live", str(installation.spare_live))
        installation.up("--slots", str(SLOTS), "--zone", "UTC", *live)
        assert installation.status("there_at_the_start") == "INACTIVE"
        yield installation
    finally:
        installation.http.close()
        installation.cli("down")


@pytest.fixture
def jobs(nightrun: Installation, tmp_path: Path) -> Iterator[Jobs]:
    own = Jobs(nightrun, tmp_path)
    yield own
    own.open_gate()


@pytest.fixture
def hot(nightrun: Installation, jobs: Jobs) -> Hot:
    return Hot(nightrun, jobs)


@pytest.fixture
def terminal(tmp_path: Path) -> Iterator[Terminal]:
    opened = Terminal(tmp_path)
    yield opened
    opened.installation.cli("down")
