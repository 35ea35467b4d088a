"""Keycloak from Maven Central, set up by the commands in the sign-on guide."""

import hashlib
import os
import re
import secrets
import signal
import socket
import subprocess
import tarfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from jgo.maven import MavenContext

from nightrun_infra.kafka.jars import cache

VERSION = "26.0.7"
SHA256 = "a6d770bbf55625781f1225a54a130839cdc1dd4ad5b3b4bbb18c9ac8bca8f8ae"
GUIDE = Path(__file__).parents[2] / "docs" / "guides" / "sign-on.md"
_PATIENCE = 400


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _archive():
    project = MavenContext(repo_cache=cache() / "keycloak", timeout=60).project("org.keycloak", "keycloak-quarkus-dist")
    path = project.at_version(VERSION).artifact(packaging="tar.gz").resolve()
    assert hashlib.sha256(path.read_bytes()).hexdigest() == SHA256, f"{path} is damaged: delete it"
    return path


class Keycloak:
    def __init__(self, folder):
        with tarfile.open(_archive()) as archive:
            archive.extractall(folder)
        self.bin, self.log = folder / f"keycloak-{VERSION}" / "bin", folder / "keycloak.log"
        self.url, self.password = f"http://127.0.0.1:{free_port()}", secrets.token_hex()
        self.variables = os.environ | {
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "KC_OPTS": f"-Duser.home={folder} -XX:TieredStopAtLevel=1",
            "JAVA_OPTS_APPEND": "-XX:TieredStopAtLevel=1",
            "KC_BOOTSTRAP_ADMIN_USERNAME": "admin",
            "KC_BOOTSTRAP_ADMIN_PASSWORD": self.password,
            "KC_CLI_PASSWORD": self.password,
        }
        start = ["kc.sh", "start-dev", "--http-host=127.0.0.1", f"--http-port={self.url.rpartition(':')[2]}"]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(start, env=self.variables, stdout=log, stderr=log, start_new_session=True)

    def wait(self):
        deadline = time.monotonic() + _PATIENCE
        while True:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/realms/master", trust_env=False).is_success:
                    return
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(1)

    def run(self, script, **variables):
        subprocess.run(["sh", "-ec", script], env=self.variables | variables, check=True, timeout=_PATIENCE)

    def follow_the_guide(self, **variables):
        for script in re.findall(r"```sh\n(kcadm\.sh .*?)```", GUIDE.read_text(), re.DOTALL):
            self.run(script, KEYCLOAK=self.url, **variables)

    def stop(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@contextmanager
def keycloak(folder):
    server = Keycloak(folder)
    try:
        yield server
    finally:
        server.stop()
