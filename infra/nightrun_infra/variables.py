"""What `migrate`, `serve kafka` and the agents' commands read from `NIGHTRUN_*` variables, where there is no home."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr, TypeAdapter, ValidationError

from nightrun.errors import in_plain_words
from nightrun.settings import Address, ExecutorSettings, Host, NotifierSettings, ServiceSettings, TlsSettings
from nightrun.sign_on import SignOnSettings
from nightrun_infra.home.config import LOOPBACK


def _password(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9._-]{16,}", secret.get_secret_value()):
        raise ValueError("a password has at least 16 letters, digits and . _ -")
    return secret


Password = Annotated[SecretStr, AfterValidator(_password)]


class ServersSettings(ServiceSettings, TlsSettings):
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
    variables |= SignOnSettings.model_fields
    variable = variables["broker_listen" if option == "agents_listen" else option]
    try:
        TypeAdapter(variable.rebuild_annotation()).validate_python(text)
    except ValidationError as error:
        raise ValueError(in_plain_words(error)) from None
    return text
