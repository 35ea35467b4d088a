"""What `migrate`, `serve kafka` and the agents' commands read from `NIGHTRUN_*` variables, where there is no home."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, TypeAdapter, ValidationError

from nightrun.errors import in_plain_words
from nightrun.settings import ExecutorSettings, NotifierSettings, ServiceSettings
from nightrun_infra.home.config import LOOPBACK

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


def _password(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9._-]{16,}", secret.get_secret_value()):
        raise ValueError("a password has at least 16 letters, digits and . _ -")
    return secret


Host = Annotated[str, AfterValidator(_host)]
Address = Annotated[str, AfterValidator(_address)]
Password = Annotated[SecretStr, AfterValidator(_password)]


class ServersSettings(ServiceSettings):
    agents_at: Address | None = None
    """Where agents reach the broker with TLS. It is set if, and only if, the broker is Nightrun's own."""


class BrokerSettings(ServersSettings):
    kafka_bootstrap: Address
    kafka_password: Password
    agents_at: Address
    broker_folder: Path
    broker_listen: Host = LOOPBACK
    broker_published: Address | None = None
    """Where clients outside the services' network reach it."""
    broker_controller: Address = Field(default=f"{LOOPBACK}:9091")
    broker_password: Password
    client_password: Password
    token_only_password: Password | None = None
    """Without it, the broker has no such user."""
    agent_password: Password


def check(option: str, text: str) -> str:
    """One of the options of `up` that follow the rules of a variable."""
    variables = ExecutorSettings.model_fields | NotifierSettings.model_fields | BrokerSettings.model_fields
    variable = variables["broker_listen" if option == "agents_listen" else option]
    try:
        TypeAdapter(variable.rebuild_annotation()).validate_python(text)
    except ValidationError as error:
        raise ValueError(in_plain_words(error)) from None
    return text
