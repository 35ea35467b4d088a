"""Types the commands of a page of the manual, as its reader would."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from live.installation import Installation
from live.waiting import PATIENCE, until
from nightrun_infra.kafka.jars import cache

WATCHED = ("nightrun status", "nightrun notifications", "cat ")
"""A reader takes a moment to type these, in which the jobs get on. The test looks again instead."""


class Terminal:
    def __init__(self, folder: Path) -> None:
        self.user, self.installation = folder / "user", Installation(folder / "home")
        self.user.mkdir()
        self._folder_file = folder / "working-folder"
        self._folder_file.write_text(str(self.user))
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTRUN_")} | {
            "HOME": str(self.user),
            "XDG_CACHE_HOME": str(cache().parents[1]),
            "NIGHTRUN_HOME": str(self.installation.home.path),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            # It is about noon there, so the box's own start at 02:00 cannot come during the test.
            "TZ": f"Etc/GMT{datetime.now(UTC).hour - 12:+d}",
        }

    def type(self, commands: str) -> subprocess.CompletedProcess[str]:
        """The first command that fails ends the rest. A `cd` lasts into the next call."""
        return subprocess.run(
            ["bash", "-ec", f'{commands}\nprintf %s "$PWD" > "$0"', self._folder_file],
            cwd=self._folder_file.read_text(),
            env=self._variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=3 * PATIENCE,
            check=False,
        )


def steps(page: Path) -> Iterator[tuple[str, str | None]]:
    """What the reader types, and the output that the page shows for it. An `sh` block shows none."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if language == "sh":
            yield block, None
        else:
            assert language == "console"
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def comparable(command: str, output: str) -> str:
    """Without the times, which also change the widths of columns. A simulation's times are always the same."""
    if command.startswith("nightrun simulate"):
        return output
    timeless = re.sub(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|\b\d+\.\ds\b", "TIME", output)
    return re.sub(r"(?<=\S) +", " ", timeless)


def follow(terminal: Terminal, command: str, shown: str | None) -> None:
    def is_as_shown(done: subprocess.CompletedProcess[str]) -> bool:
        return shown is None or comparable(command, done.stdout) == comparable(command, shown)

    done = until(lambda: terminal.type(command), is_as_shown) if command.startswith(WATCHED) else terminal.type(command)
    assert done.returncode == (1 if ": error: " in (shown or "") else 0), f"{command}\n{done.stdout}"
    assert is_as_shown(done), f"{command}\n{done.stdout}"
