"""Airflow 3 with its LocalExecutor: an API server, a scheduler and a DAG processor. No job here needs a triggerer."""

import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from harness.database import connected
from harness.installation import SLOTS, fresh_folder
from harness.waiting import wait_until
from nightrun_infra.home import ports
from nightrun_infra.home.config import LOOPBACK
from systems.base import Service, Work, stamp
from systems.peer import PEERS, PrivatePostgres, Started, environment, program, started

# The scheduler's log server would listen on every address.
_SERVICES = (["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"])
_PARSED = "SELECT count(*) FROM serialized_dag WHERE dag_id = $1"
_SUCCEEDED = "SELECT count(*) FROM task_instance WHERE dag_id = $1 AND run_id = $2 AND state = 'success'"


class Airflow(Service):
    def __init__(self, folder: Path, until: ExitStack, works: Sequence[Work]) -> None:
        super().__init__(folder)
        self._until, self._postgres, self._port = until, PrivatePostgres(folder), ports.pick()
        self._password, self._token, self._run = secrets.token_hex(16), "", ""
        self._variables = self._settings()
        (folder / "passwords.json").write_text(json.dumps({"admin": self._password}))
        # All at once, as the processor looks for new files only every five minutes.
        (folder / "dags").mkdir()
        for work in works:
            shutil.copy(PEERS / "airflow_dag.py", folder / "dags" / f"{work.name}.py")
        with ExitStack() as setting_up:
            self._postgres.start(setting_up)
            self._airflow(setting_up, "db", "migrate").finish()
        self._start()
        self._token = self._request("/auth/token", {"username": "admin", "password": self._password})["access_token"]
        self._request("/api/v2/pools", {"name": "lock", "slots": 1})

    def _settings(self) -> dict[str, str]:
        settings = {
            "core.executor": "LocalExecutor",
            "core.parallelism": SLOTS,
            "scheduler.scheduler_idle_sleep_time": 0.05,
            # With the default of 5 s, tasks fail when the machine is busy.
            "workers.execution_api_timeout": 60,
            "core.load_examples": False,
            "core.dags_are_paused_at_creation": False,
            "core.simple_auth_manager_users": "admin:admin",
            "core.simple_auth_manager_passwords_file": self.folder / "passwords.json",
            "core.execution_api_server_url": f"http://{LOOPBACK}:{self._port}/execution/",
            "api.base_url": f"http://{LOOPBACK}:{self._port}",
            "api.host": LOOPBACK,
            "api.port": self._port,
            "api_auth.jwt_secret": secrets.token_hex(32),
            "database.sql_alchemy_conn": self._postgres.url.replace("postgresql:", "postgresql+psycopg2:"),
        }
        variables = {f"AIRFLOW__{key.upper().replace('.', '__')}": str(value) for key, value in settings.items()}
        return variables | {"AIRFLOW_HOME": str(self.folder), "STAMP": stamp(self.stamps)}

    def _airflow(self, until: ExitStack, *words: str) -> Started:
        command = program(self.folder, self._variables, environment("airflow") / "airflow", *words)
        return until.enter_context(started(command, self.folder / f"{words[0]}.log"))

    def _start(self) -> None:
        self._running = [self._postgres.start(self._until)]
        self._running += [self._airflow(self._until, *words) for words in _SERVICES]
        self._database = self._until.enter_context(connected(self._postgres.url))
        wait_until(self._can_run_jobs, "Airflow to start")

    def _can_run_jobs(self) -> bool:
        for each in self._running:
            each.check()
        with suppress(ConnectionError):
            return bool(self._request("/api/v2/monitor/health")["scheduler"]["status"] == "healthy")
        return False

    def _request(self, path: str, body: dict[str, object] | None = None) -> Any:
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {self._token}"} if self._token else {}
        connection = HTTPConnection(LOOPBACK, self._port, timeout=300)
        try:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            if response.status >= 300:
                raise RuntimeError(f"Airflow answered {path} with {response.status}: {response.read()[:1000]!r}")
            return json.load(response)
        finally:
            connection.close()

    def define(self, work: Work) -> None:
        wait_until(lambda: self._database.value(_PARSED, work.name), f"Airflow to parse {work.name}")

    def release(self, work: Work) -> None:
        """One request over HTTP for a run of the DAG. It makes an instance of each task."""
        self._run = self._request(f"/api/v2/dags/{work.name}/dagRuns", {"logical_date": None})["dag_run_id"]

    def has_stored(self, work: Work) -> bool:
        return bool(self._database.value(_SUCCEEDED, work.name, self._run) == work.jobs)

    def processes(self) -> list[int]:
        return [each.process.pid for each in self._running]

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._until.close()
        yield
        self._start()


@contextmanager
def running(works: Sequence[Work]) -> Iterator[Airflow]:
    with fresh_folder() as folder, ExitStack() as until:
        yield Airflow(folder, until, works)
