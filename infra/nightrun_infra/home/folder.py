"""The folder of a local installation. Every command imports this, so it imports only the standard library."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from nightrun_infra.home.config import CLIENT_USER, LOCAL_AGENT, SERVICES, SERVICES_USER, Config, KafkaLogin, agent_user
from nightrun_infra.home.files import write_private, xdg_folder


@dataclass(frozen=True)
class Connection:
    url: str
    token: str = field(repr=False)
    kafka: KafkaLogin


class Home:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser().absolute()
        self.config_file = self.path / "config.json"
        self.login_file = self.path / "login.json"
        self.state_file = self.path / "state.json"
        self.lock_file = self.path / "supervisor.lock"
        self.postgres = self.path / "postgres"
        self.kafka = self.path / "kafka"
        self.kafka_data = self.kafka / "data"
        self.logs = self.path / "logs"
        self.spools = self.path / "spool"

    @classmethod
    def current(cls) -> Self:
        return cls(os.environ.get("NIGHTRUN_HOME") or xdg_folder("XDG_DATA_HOME", ".local/share"))

    def log_file(self, program: str) -> Path:
        return self.logs / f"{program}.log"

    def config(self) -> Config:
        try:
            return Config.from_json(self.config_file.read_text(encoding="utf-8"))
        except FileNotFoundError:
            reason = f"Nightrun is not set up in {self.path}. Run `nightrun up`, or set NIGHTRUN_HOME or NIGHTRUN_URL."
        except OSError as error:
            reason = f"Cannot read {self.config_file}: {error.strerror}. A home serves only the user who set it up."
        except (ValueError, KeyError, TypeError):
            reason = f"{self.config_file} is damaged. Restore it from a backup: it holds the servers' credentials."
        from nightrun.errors import Unreachable

        raise Unreachable(reason)

    def remember(self, config: Config) -> None:
        write_private(self.config_file, config.to_json())

    def connection(self) -> Connection:
        config = self.config()
        return Connection(config.url, config.secrets.token, config.kafka_login(CLIENT_USER))

    def service_environment(self, service: str) -> dict[str, str]:
        """The variables that `nightrun serve SERVICE` needs, and no credential that it does not."""
        if service not in SERVICES:
            raise ValueError(f"{service} is not one of {', '.join(SERVICES)}")
        config = self.config()
        if service == "executor":
            return self.agent_environment(LOCAL_AGENT, config.kafka_login(agent_user(LOCAL_AGENT))) | {
                "NIGHTRUN_SLOTS": str(config.options.slots),
                "NIGHTRUN_ANSWER_TO": ",".join(config.options.answer_to),
                "NIGHTRUN_OWNERS": ",".join(config.options.allow_owner),
                "NIGHTRUN_DEFAULT_OWNER": config.options.default_owner or "",
                "NIGHTRUN_SHELL": config.options.shell or "",
                "NIGHTRUN_PROFILE": config.options.profile or "",
                "NIGHTRUN_ANY_OWNER": str(config.options.any_owner).lower(),
                "NIGHTRUN_KEEP_OUTPUT": config.options.keep_output or "",
                "NIGHTRUN_MAX_OUTPUT": config.options.max_output or "",
                "NIGHTRUN_DISK_RESERVE": config.options.disk_reserve or "",
            }
        variables = config.kafka_login(SERVICES_USER).variables()
        variables |= {"NIGHTRUN_DATABASE_URL": config.database_url, "NIGHTRUN_ZONE": config.zone}
        variables["NIGHTRUN_KEEP_HISTORY"] = config.options.keep_history or ""
        if service == "notifier":
            variables["NIGHTRUN_PUBLIC_URL"] = config.options.public_url or config.browser_url
        if service == "gateway":
            variables |= {"NIGHTRUN_PORT": str(config.ports.gateway), "NIGHTRUN_ADMIN_TOKEN": config.secrets.token}
            variables["NIGHTRUN_LIVE"] = ":".join(config.options.live)
            for name in ("tls_at", "tls_listen", "tls_cert", "tls_key"):
                variables[f"NIGHTRUN_{name.upper()}"] = getattr(config.options, name) or ""
            # Our own broker deletes within a second what another may keep for a quarter of an hour.
            variables["NIGHTRUN_LOGS_IN_KAFKA"] = "" if config.options.kafka else "24MiB"
            variables |= config.options.sign_on_variables()
        return variables

    def agent_environment(self, agent: str, login: KafkaLogin) -> dict[str, str]:
        own = {"NIGHTRUN_AGENT": agent, "NIGHTRUN_SPOOL": str(self.spools / agent), "NIGHTRUN_URL": self.config().url}
        return login.variables() | own
