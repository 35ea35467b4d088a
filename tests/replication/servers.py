"""Replicated servers on loopback: three Kafka brokers, and PostgreSQL with its standbys."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from kafka.admin import KafkaAdminClient

from live.waiting import until
from nightrun_infra.kafka import jars
from nightrun_infra.programs.tools import find_java, find_postgres, postgres_account

_JAVA = ("-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")


class Brokers:
    """With Kafka's own defaults for topics, such as one replica and records of 1 MB."""

    def __init__(self, folder: Path, ports: list[int]) -> None:
        self._folder, self._ports = folder, dict(enumerate(zip(ports[:3], ports[3:], strict=True), 1))
        self.bootstrap = ",".join(f"127.0.0.1:{port}" for port in ports[:3])
        self.running: dict[int, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        jars.fetch(jars.kafka_jars(), print)
        for node in self._ports:
            (self._folder / f"{node}.properties").write_text(self._properties(node))
        formats = [
            self._java(node, "kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c") for node in self._ports
        ]
        assert [each.wait() for each in formats] == [0, 0, 0]
        self.running = {node: self._java(node, "kafka.Kafka") for node in self._ports}

    def wait(self) -> None:
        for node, (port, _) in self._ports.items():
            process = psutil.Process(self.running[node].pid)
            until(lambda process=process, port=port: port in [each.laddr.port for each in process.net_connections()])
        with self.admin() as admin:
            until(lambda: len(admin.describe_cluster()["brokers"]) == 3)

    def admin(self) -> KafkaAdminClient:
        servers = [f"127.0.0.1:{self._ports[node][0]}" for node in self.running]
        return KafkaAdminClient(bootstrap_servers=servers, bootstrap_timeout_ms=60_000, reconnect_backoff_max_ms=500)

    def partition(self, topic: str) -> dict:
        with self.admin() as admin:
            return admin.describe_topics([topic])[0]["partitions"][0]

    def kill(self, node: int) -> None:
        process = self.running.pop(node)
        process.kill()
        process.wait()

    def stop(self) -> None:
        for node in list(self.running):
            self.kill(node)

    def _java(self, node: int, *words: str) -> subprocess.Popen[bytes]:
        classpath = os.pathsep.join(str(jar.path) for jar in jars.kafka_jars())
        with (self._folder / f"{node}.log").open("ab") as log:
            command = [find_java(), *_JAVA, "-cp", classpath, *words, f"{node}.properties"]
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)

    def _properties(self, node: int) -> str:
        clients, controller = self._ports[node]
        voters = ",".join(f"{other}@127.0.0.1:{port}" for other, (_, port) in self._ports.items())
        return f"""
            process.roles=broker,controller
            node.id={node}
            log.dirs=data{node}
            listeners=PLAINTEXT://127.0.0.1:{clients},CONTROLLER://127.0.0.1:{controller}
            controller.listener.names=CONTROLLER
            controller.quorum.voters={voters}
            offsets.topic.num.partitions=1
            group.initial.rebalance.delay.ms=0
            log.cleaner.enable=false
            broker.session.timeout.ms=4000
            broker.heartbeat.interval.ms=500
        """


class Databases:
    """Servers go by their ports. Each is a child of this process."""

    def __init__(self, ports: list[int]) -> None:
        self._programs, self._account = find_postgres(None), postgres_account()
        # pytest's folders are closed to the account that PostgreSQL runs as under root.
        self._folder = Path(tempfile.mkdtemp(prefix="nightrun-replication-"))
        if self._account:
            os.chown(self._folder, self._account.pw_uid, self._account.pw_gid)
        self.url = f"postgresql://postgres@{','.join(f'127.0.0.1:{port}' for port in ports)}/postgres"
        self._running: dict[int, subprocess.Popen[bytes]] = {}

    def create(self, port: int) -> None:
        assert self._run("initdb", "-D", port, "-U", "postgres", "--auth=trust", "--no-sync").wait() == 0

    def copy(self, source: int, port: int) -> None:
        """As a standby of the source."""
        words = ("-D", port, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        assert self._run("pg_basebackup", *self._login(source), *words).wait() == 0

    def start(self, port: int) -> None:
        self._running[port] = self._run("postgres", "-D", port, "-p", port, "-h", "127.0.0.1", "-k", "")
        until(lambda: self._run("pg_isready", *self._login(port)).wait() == 0)

    def sql(self, port: int, *statements: str) -> str:
        words = [self._programs / "psql", "-XAtq", *self._login(port), *(f"--command={each}" for each in statements)]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip()

    def kill(self, port: int) -> None:
        """With all its processes at once, as the loss of its host would."""
        server = self._running.pop(port)
        (first := psutil.Process(server.pid)).suspend()
        for child in first.children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        server.kill()
        server.wait()

    def stop(self) -> None:
        for server in self._running.values():
            server.send_signal(signal.SIGQUIT)
            server.wait()
        shutil.rmtree(self._folder)

    def _login(self, port: int) -> list[str]:
        return ["-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]

    def _run(self, program: str, *words: object) -> subprocess.Popen[bytes]:
        user = {"user": self._account.pw_uid, "group": self._account.pw_gid} if self._account else {}
        return subprocess.Popen([self._programs / program, *map(str, words)], cwd=self._folder, **user)


@contextmanager
def lone_database(port: int) -> Iterator[Databases]:
    databases = Databases([port])
    try:
        databases.create(port)
        databases.start(port)
        yield databases
    finally:
        databases.stop()
