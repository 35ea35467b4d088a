"""Runs the services of docker-compose.yml as processes, where there is no engine. `tests/containers` uses one.

Each has the file's command, variables, ports, health check and order. A loopback address of its own stands for its
network, and a folder for its volume. No image is built or pulled.
"""

import os
import random
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

from deploy import compose
from infra.support import until
from nightrun_infra.programs.tools import find_postgres, postgres_account


class Containers:
    def __init__(self, folder: Path) -> None:
        self.folder, self.services = folder, compose.services(folder)
        network = "127.{}.{}".format(*random.SystemRandom().sample(range(1, 255), 2))
        self._addresses = {name: f"{network}.{number}" for number, name in enumerate(self.services, 1)}
        self._postgres, self._account = find_postgres(None), postgres_account()
        # PostgreSQL's account cannot enter pytest's folders.
        self._cluster = Path(tempfile.mkdtemp(prefix="nightrun-compose-"))
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def up(self) -> None:
        wanted = {name: each.get("depends_on", {}) for name, each in self.services.items() if "profiles" not in each}
        order = TopologicalSorter(wanted)
        order.prepare()
        while order.is_active():
            ready = order.get_ready()
            self.start(*ready)
            order.done(*ready)

    def start(self, *names: str) -> None:
        for name in names:
            with self.log_file(name).open("ab") as log:
                if name == "postgres":
                    self.processes[name] = self._start_postgres(stdout=log, stderr=log)
                else:
                    self.processes[name] = self._spawn(name, self.services[name]["command"], stdout=log, stderr=log)
        for name in names:
            until(lambda name=name: self.is_healthy(name))

    def is_healthy(self, name: str) -> bool:
        assert self.processes[name].poll() is None, self.log_file(name).read_text()
        kind, *command = self.services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self._spawn(name, command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0

    def run(self, name: str, *arguments: str) -> str:
        service = self.services[name]
        words = [*(service.get("entrypoint") or ()), *(arguments or service["command"])]
        command = self._spawn(name, words, stdout=subprocess.PIPE, text=True)
        output, _ = command.communicate(timeout=120)
        assert command.returncode == 0
        return output

    def down(self) -> None:
        for name in reversed(self.services_in_order()):
            self.processes[name].send_signal(signal.SIGINT)
            self.processes[name].wait(120)
        shutil.rmtree(self._cluster)

    def services_in_order(self) -> list[str]:
        needs = {name: each.get("depends_on", {}) for name, each in self.services.items()}
        return [name for name in TopologicalSorter(needs).static_order() if name in self.processes]

    def log_file(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def volume(self, name: str) -> Path:
        return self.folder / "volumes" / name

    def published(self, text: str) -> str:
        """With each address that the file publishes on the host replaced by where it leads."""
        for name, service in self.services.items():
            for host, port, target in service["ports"]:
                text = text.replace(f"{host}:{port}", f"{self._addresses[name]}:{target}")
        return text

    def _inside(self, name: str, text: str) -> str:
        for other, address in self._addresses.items():
            if self.services[name]["networks"].keys() & self.services[other].get("networks", {"default"}):
                text = re.sub(rf"\b{other}(?=:\d+\b)", address, text)
        for source, target in self.services[name]["volumes"]:
            text = text.replace(target, str(self.volume(source)))
        return re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", self._addresses[name], text)

    def _spawn(self, name: str, command: list[str], **options: object) -> subprocess.Popen:
        given = self.services[name]["environment"].items()
        environment = {variable: self._inside(name, self.published(value)) for variable, value in given}
        image = {
            "PATH": f"{Path(sys.executable).parent}:{self._postgres}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        }
        arguments = [self._inside(name, word) for word in command]
        return subprocess.Popen(arguments, env=image | environment, cwd=self.folder, **options)

    def _start_postgres(self, **options: object) -> subprocess.Popen[bytes]:
        """The machine's own, set up as the image's manual says that its variables do."""
        given, address = self.services["postgres"]["environment"], self._addresses["postgres"]
        # Nothing is sent to a port that some other server has on every address.
        socket.create_server((address, 5432)).close()
        options["cwd"], data = self._cluster, self._cluster / "data"
        (self._cluster / "password").write_text(given["POSTGRES_PASSWORD"])
        if self._account:
            os.chown(self._cluster, self._account.pw_uid, self._account.pw_gid)
            os.chown(self._cluster / "password", self._account.pw_uid, self._account.pw_gid)
            options |= {"user": self._account.pw_uid, "group": self._account.pw_gid, "extra_groups": []}
        initdb = ["-U", given["POSTGRES_USER"], "--pwfile=password", *shlex.split(given["POSTGRES_INITDB_ARGS"])]
        subprocess.run([self._postgres / "initdb", "--no-sync", "-D", data, *initdb], check=True, **options)
        server = [
            self._postgres / "postgres",
            "-D",
            data,
            f"--listen_addresses={address}",
            "--unix_socket_directories=",
        ]
        create = f"CREATE DATABASE {given['POSTGRES_DB']}\n".encode()
        subprocess.run([server[0], "--single", "-D", data, "postgres"], input=create, check=True, **options)
        (data / "pg_hba.conf").write_text("host all all all scram-sha-256\n")
        return subprocess.Popen(server, **options)
