"""A Podman of the run's own. Its images, containers, volumes and networks are all in one folder."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from infra.support import until

_CONTAINERS = """
[containers]
# Podman's own may be above what this host allows.
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "{netns}"
[network]
network_backend = "netavark"
network_config_dir = "{state}/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "{state}/engine"
"""
_STORAGE = """
[storage]
driver = "overlay"
graphroot = "{folder}/storage"
runroot = "{state}/storage"
"""


class Podman:
    def __init__(self, folder: Path) -> None:
        self.folder, self._state = folder, folder / "run"
        self._socket = Path("/run/podman.sock")
        self.environment = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin",
            "HOME": str(folder),
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "DOCKER_HOST": f"unix://{self._socket}",
            # Podman has no BuildKit.
            "DOCKER_BUILDKIT": "0",
            # Or else, on a host with systemd, timers for health checks would be left there.
            "DISABLE_HC_SYSTEMD": "true",
        }

    def hide_the_hosts_state(self) -> None:
        """In a mount namespace: hides the places that Podman writes to whatever it is told, and starts as at a boot."""
        resolver = Path("/etc/resolv.conf").resolve()
        servers = resolver.read_text()
        self._state.mkdir(parents=True, exist_ok=True)
        for place in ("/run", "/dev/shm", "/var/lib/containers", self._state):
            Path(place).mkdir(exist_ok=True)
            subprocess.run(["mount", "-t", "tmpfs", "containers", place], check=True)
        if resolver.is_relative_to("/run"):
            resolver.parent.mkdir(parents=True, exist_ok=True)
            resolver.write_text(servers)

    def configure(self, netns: str) -> None:
        """`netns` is for what names no network, such as a build."""
        (self.folder / "containers.conf").write_text(_CONTAINERS.format(state=self._state, netns=netns))
        (self.folder / "storage.conf").write_text(_STORAGE.format(state=self._state, folder=self.folder))

    def __call__(self, *words: object, **options: object) -> str:
        return subprocess.check_output(["podman", *map(str, words)], env=self.environment, text=True, **options).strip()

    def succeeds(self, *words: str) -> bool:
        return not subprocess.run(["podman", *words], env=self.environment, capture_output=True).returncode

    def inspect(self, container: str) -> dict:
        return json.loads(self("container", "inspect", container))[0]

    def logs(self, container: str) -> str:
        return self("logs", container, stderr=subprocess.STDOUT)

    def remove_all_but_images(self) -> None:
        self("rm", "--all", "--force", "--time=0")
        self("volume", "prune", "--force")
        self("network", "prune", "--force")

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Docker's API, for Compose."""
        command = ["podman", "system", "service", "--time=0", self.environment["DOCKER_HOST"]]
        with (self.folder / "podman.log").open("ab") as log:
            service = subprocess.Popen(command, env=self.environment, stderr=log)
        try:
            until(self._socket.exists)
            yield
        finally:
            service.terminate()
            service.wait()

    @contextmanager
    def checking_health(self) -> Iterator[None]:
        """Does what systemd's timers do for Podman, for each container until it is healthy."""
        done = threading.Event()

        def check() -> None:
            while not done.wait(2):
                for container in self("ps", "--quiet", "--filter=health=starting", "--filter=health=unhealthy").split():
                    self.succeeds("healthcheck", "run", container)

        thread = threading.Thread(target=check)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
