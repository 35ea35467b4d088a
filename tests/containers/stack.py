"""The Compose project, in a copy of the checkout, as its operator uses it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from containers.podman import Podman
from deploy import compose
from infra.support import until


class Stack:
    def __init__(self, podman: Podman, program: list[str]) -> None:
        self.podman, self._program, self.folder = podman, program, podman.folder / "nightrun"

    def check_out(self) -> None:
        """Without what git ignores, so that no .env of the developer's is read or written."""
        shutil.rmtree(self.folder, ignore_errors=True)
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=compose.ROOT, text=True).split("\0"):
            if (compose.ROOT / name).is_file() and "compose.override" not in name:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(compose.ROOT / name, self.folder / name)
        subprocess.run(["make", "credentials"], cwd=self.folder, check=True, capture_output=True)

    def begin(self, *words: str) -> subprocess.Popen[bytes]:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([*self._program, *words], cwd=self.folder, env=self.podman.environment, **pipes)

    def compose(self, *words: str, given: bytes = b"") -> bytes:
        command = self.begin(*words)
        try:
            output, errors = command.communicate(given, timeout=1200 if words[0] in ("build", "pull") else 400)
        finally:
            command.kill()
        assert command.returncode == 0, f"compose {' '.join(words)}:\n{(output + errors).decode(errors='replace')}"
        return output

    def containers(self, service: str | None = None) -> list[str]:
        label = "com.docker.compose.service" + (f"={service}" if service else "")
        return sorted(self.podman("ps", "--all", f"--filter=label={label}", "--format={{.Names}}").split())

    def until_healthy(self, *containers: str) -> None:
        for container in containers or self.containers():
            until(lambda container=container: self.podman.succeeds("healthcheck", "run", container))

    def volume(self, name: str) -> Path:
        return Path(self.podman("volume", "inspect", "--format={{.Mountpoint}}", f"{self.folder.name}_{name}"))

    def client_variables(self) -> dict[str, str]:
        return compose.variables_in((self.folder / "client.env").read_text())

    def nightrun(self, *words: object, status: int = 0) -> str:
        """On the host, through the published port."""
        command = [sys.executable, "-m", "nightrun_cli", *map(str, words)]
        said = subprocess.run(command, env=self.client_variables(), capture_output=True, text=True, timeout=240)
        assert said.returncode == status, f"nightrun {words}:\n{said.stdout}{said.stderr}"
        return said.stdout + said.stderr if status else said.stdout

    def rows(self, *words: str) -> list[dict]:
        return json.loads(self.nightrun(*words, "--json"))

    def apply(self, name: str, definitions: dict) -> None:
        (file := self.folder / f"{name}.yaml").write_text(json.dumps(definitions))
        self.nightrun("apply", file)

    def save_logs(self) -> None:
        for container in self.containers():
            (self.podman.folder / f"{container}.log").write_text(self.podman.logs(container))
