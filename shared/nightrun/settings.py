"""What `nightrun serve` reads from `NIGHTRUN_*` variables."""

import os
import re
import ssl
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from nightrun import trust
from nightrun.model.shells import Shell, is_bourne
from nightrun.model.values import AgentName, Duration, Label, Text, Zone

Words = Annotated[
    tuple[str, ...],
    NoDecode,
    BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value),
]


def hot_folders(paths: tuple[str, ...]) -> tuple[str, ...]:
    """As the origins of definitions spell them: absolute, with links unresolved."""
    folders = sorted({os.path.abspath(path) for path in paths if path})  # noqa: PTH100
    for folder in folders:
        if ":" in folder or not folder.isprintable() or not folder.strip("/"):
            raise ValueError(f"{folder!r} cannot be watched: give a folder below /, with a printable name and no colon")
        if inner := next((other for other in folders if other.startswith(folder + "/")), None):
            raise ValueError(f"{inner} is inside {folder}, which is watched with all that is in it")
    return tuple(folders)


Folders = Annotated[
    tuple[str, ...],
    NoDecode,
    BeforeValidator(lambda value: value.split(":") if isinstance(value, str) else value),
    AfterValidator(hot_folders),
]


def _certificate(text: str) -> str:
    try:
        trust.client_context(None, text)
    except (ValueError, ssl.SSLError):
        raise ValueError("it is not a whole certificate in base64: copy it again") from None
    return text


_HOST = r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*"


def _host(text: str) -> str:
    if not re.fullmatch(_HOST, text):
        raise ValueError(f"{text!r} is not a host's name or an IPv4 address")
    return text


def _address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not (re.fullmatch(_HOST, host) and re.fullmatch(r"[1-9][0-9]{0,4}", port) and int(port) < 65_536):
        raise ValueError(f"{text!r} is not HOST:PORT, with a host's name or an IPv4 address")
    if host == "0.0.0.0":
        raise ValueError("nobody can connect to 0.0.0.0: give the name or address by which this host is reached")
    return text


Host = Annotated[str, AfterValidator(_host)]
Address = Annotated[str, AfterValidator(_address)]
Certificates = Annotated[str, AfterValidator(_certificate)]
"""Each as the base64 text from inside its PEM file, on one line, with commas between them."""


def _default_shell(shell: str) -> str:
    if not is_bourne(shell):
        raise ValueError(f"an agent's shell must be one like sh, bash or ksh, and {shell} is not")
    return shell


def _profile(path: str) -> str:
    if not path.startswith(("/", "~")):
        raise ValueError("an agent's profile needs a path that begins with / or ~")
    return path


def _public_url(url: str) -> str:
    if not (re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url) and url.isprintable()):
        raise ValueError("it must be like https://batch.example.org, with no login, ? or #")
    return url.rstrip("/")


class KafkaSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NIGHTRUN_", env_ignore_empty=True, frozen=True)

    kafka_bootstrap: str
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "SASL_PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca_file: Path | None = None
    kafka_ca: Certificates | None = None


class ClientSettings(KafkaSettings):
    kafka_token_only: bool = False
    """Whether this is the login that acts only by the token in each command."""


class ProcessSettings(KafkaSettings):
    health_listen: str = "127.0.0.1"
    health_port: int | None = Field(default=None, ge=1, le=65535)
    """Where `/health` and `/ready` are served. Without it, nothing listens."""


class ServiceSettings(ProcessSettings):
    database_url: SecretStr
    zone: Zone = "UTC"
    keep_history: Duration = Field(default=timedelta(days=400), ge=timedelta(days=14))
    """At least twice the topics' retention, so that a command which Kafka brings again is still known by its id."""
    start_paused: int | None = Field(default=None, ge=1, lt=2**63)
    """Dependencies and locks start paused, once for each new number."""


class LogReaderSettings(ServiceSettings):
    logs_in_kafka: ByteSize = Field(default=ByteSize(2**30), ge=16 * 2**20)
    """How much of one agent's replies to `logs` Kafka may hold. Further reads wait until it has deleted some."""


class NotifierSettings(LogReaderSettings):
    public_url: Annotated[str, AfterValidator(_public_url)] = "http://127.0.0.1:7420"
    """The gateway, as people's browsers reach it. Links in alerts begin with it."""


class TlsSettings(BaseSettings):
    model_config = KafkaSettings.model_config

    tls_at: Address | None = None
    """Where people and other hosts reach the gateway with TLS. Without it, there is no such port."""
    tls_listen: Host | None = None
    """What that port is bound to, if not that host."""
    tls_cert: Path | None = None
    """Without it, the installation's authority issues a certificate."""
    tls_key: Path | None = None
    """Without it, the key is in the certificate's file."""
    tls_ca: Path | None = None
    """The authority of `tls_cert`, for `add-agent` to hand out. Without it, agents trust their system's."""


class GatewaySettings(LogReaderSettings, TlsSettings):
    listen: str = "127.0.0.1"
    port: int = 7420
    admin_token: SecretStr = Field(min_length=16)
    live: Folders = ()
    """Hot folders, with colons between them."""


class ExecutorSettings(ProcessSettings):
    agent: AgentName = "localhost"
    slots: int = Field(default=16, ge=1)
    spool: Path
    """The agent's journal and its jobs' output."""
    keep_output: Duration = Field(default=timedelta(days=90), ge=timedelta(hours=1))
    """How long after a try has ended its output stays in the spool."""
    max_output: ByteSize = Field(default=ByteSize(128 * 2**20), ge=2**20)
    """The most that the spool keeps of one try's output, half of it for each stream."""
    disk_reserve: ByteSize | None = None
    """What jobs' output leaves free on the spool's disk. Without it, 512 MiB or a fifth of the disk if that is less."""
    drain: Duration | None = None
    """If given, a SIGTERM lets running jobs end first, for at most this long. For a container, whose end is theirs."""
    url: str | None = Field(default=None, pattern=r"^https?://\S+$")
    """The gateway, as this agent's jobs reach it."""
    ca: Certificates | None = None
    ca_file: Path | None = None
    """Either gives the authorities by which jobs know that gateway. With neither, they trust the system's."""
    answer_to: Words = ()
    """Other machine names that this agent runs jobs for; `*` is any that no agent has."""
    owners: Words = ()
    """Accounts that the agent may run jobs as. Its own need not be listed, unless that is root."""
    default_owner: Label | None = None
    """The account of jobs that name none. It need not be among `owners`."""
    any_owner: bool = False
    """Run every job as the agent's own account, whatever its owner."""
    shell: Annotated[Shell, AfterValidator(_default_shell)] | None = None
    """For jobs that name none. Without it, bash if the host has that, and else /bin/sh."""
    profile: Annotated[Text, AfterValidator(_profile)] | None = None
    """Read for every job, before the job's own variables and profile."""
    private_paths: tuple[Path, ...] = ()
    """Files and folders, besides the spool, that no secret is read from. A JSON list."""
