"""What `nightrun login` keeps: a file for each gateway. Every command imports this, so it uses no pydantic."""

import json
import os
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from nightrun.errors import NightrunError
from nightrun_infra.home.files import private_folder, write_private, xdg_folder
from nightrun_infra.home.folder import Home

AGAIN = "Run `nightrun login`, or `nightrun logout` to forget it."


@dataclass(frozen=True)
class Login:
    url: str
    token: str = field(repr=False)
    expires: str

    def token_for(self, url: str) -> str:
        if self.url != url.rstrip("/"):
            raise NightrunError(f"Your login is for {self.url}, and Nightrun is now at {url}. {AGAIN}")
        if (expires := datetime.fromisoformat(self.expires)) <= datetime.now(UTC):
            raise NightrunError(f"Your login expired at {expires.astimezone():%F %T %Z}. {AGAIN}")
        return self.token


def _file(url: str, home: Home | None) -> Path:
    """A home's login is kept in it. So it is still found when the port moves, and the admin's token is not used."""
    if home:
        return home.login_file
    return xdg_folder("XDG_CONFIG_HOME", ".config") / "logins" / f"{quote(url.rstrip('/'), safe='')}.json"


def _saved(url: str, home: Home | None) -> list[Path]:
    """Unlike pathlib, `os.path` does not fail at a $HOME that is another user's, as it is after `su`."""
    return list(filter(os.path.exists, dict.fromkeys([_file(url, home), _file(url, None)])))


def read(url: str, home: Home | None) -> Login | None:
    for path in _saved(url, home):
        try:
            login = Login(**json.loads(path.read_bytes()))
            datetime.fromisoformat(login.expires)
        except (ValueError, TypeError):
            raise NightrunError(f"{path} is damaged. {AGAIN}") from None
        return login
    return None


def token_for(url: str, home: Home | None) -> str:
    """Empty only if there is no login. One that cannot be used is an error."""
    login = read(url, home)
    return login.token_for(url) if login else ""


def save(login: Login, home: Home | None) -> None:
    path = _file(login.url, home)
    private_folder(path.parent)
    write_private(path, json.dumps(asdict(login), indent=2) + "\n")


def forget(url: str, home: Home | None) -> bool:
    found = _saved(url, home)
    for path in found:
        path.unlink()
    return bool(found)
