import stat
from dataclasses import replace

import pytest

from nightrun.errors import NightrunError
from nightrun_cli import saved_logins
from nightrun_cli.api import Api
from nightrun_cli.saved_logins import Login
from nightrun_infra.home.config import Config, Options, Ports, Secrets
from nightrun_infra.home.folder import Home

LOGIN = Login("http://127.0.0.1:1", "nr_login_mine", "2999-01-01T00:00:00Z")


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("NIGHTRUN_URL", "NIGHTRUN_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NIGHTRUN_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    home = Home(tmp_path)
    home.remember(Config(Options(), "UTC", Ports(1, 2, 3, 4), Secrets("admins", *"abcde"), "cluster"))
    return home


def test_a_variable_wins_over_a_login_and_a_login_over_the_admins_token(home, monkeypatch):
    assert Api.current()._token == "admins"
    saved_logins.save(LOGIN, home)
    assert stat.S_IMODE(home.login_file.stat().st_mode) == 0o600
    assert Api.current()._token == LOGIN.token
    monkeypatch.setenv("NIGHTRUN_TOKEN", "given")
    assert Api.current()._token == "given"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"expires": "2020-01-01T00:00:00Z"}, "login expired"),
        ({"url": "http://127.0.0.1:5"}, "login is for"),
        ({"expires": "soon"}, "damaged"),
    ],
)
def test_a_login_that_cannot_be_used_never_makes_anybody_admin(home, changes, words):
    saved_logins.save(replace(LOGIN, **changes), home)
    with pytest.raises(NightrunError, match=words):
        Api.current()


def test_a_login_goes_to_no_other_gateway(home, monkeypatch):
    saved_logins.save(LOGIN, None)
    monkeypatch.setenv("NIGHTRUN_URL", f"{LOGIN.url}/")
    assert Api.current()._token == LOGIN.token
    monkeypatch.setenv("NIGHTRUN_URL", f"{LOGIN.url}0")
    with pytest.raises(NightrunError, match="nightrun login"):
        Api.current()
