from collections.abc import Iterator
from pathlib import Path

import pytest

from infra.support import nightrun
from nightrun_infra.home import ports
from nightrun_infra.home.folder import Home
from nightrun_infra.supervisor.stop import stop


@pytest.fixture
def home(tmp_path: Path) -> Iterator[Home]:
    home = Home(tmp_path / "home")
    yield home
    stop(home)


@pytest.fixture(scope="package")
def running(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Home]:
    """Real servers and stand-in services, in a folder that exists already, is open to all and has an awkward path."""
    home = Home(tmp_path_factory.mktemp("running") / ("long " * 30) / "it's é, a=b")
    home.path.mkdir(parents=True)
    home.path.chmod(0o755)
    (home.path / "notes").touch(mode=0o600)
    try:
        nightrun(
            home, "up", "--detach", "--agents-at", f"127.0.0.1:{ports.pick()}", SOME_SECRET="for a job or a channel"
        )
        yield home
    finally:
        stop(home)
