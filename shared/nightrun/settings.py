"""What `nightrun serve` reads from `NIGHTRUN_*` variables."""

import base64
import os
import re
import ssl
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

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
        ssl.create_default_context(cadata=base64.b64decode(text, validate=True))
    except (ValueError, ssl.SSLError):
        raise ValueError("it is not a whole certificate in base64: copy it again") from None
    return text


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
    kafka_ca: Annotated[str, AfterValidator(_certificate)] | None = None
    """A certificate to trust, as the base64 text from inside its PEM file, on one line."""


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


class GatewaySettings(LogReaderSettings):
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
