"""Finds a client's Kafka login."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from nightrun.errors import NightrunError, Unreachable, in_plain_words
from nightrun.job_process import job_tokens
from nightrun.settings import ClientSettings


def login_from(connection: Mapping[str, Any]) -> ClientSettings:
    """Takes nothing from the environment."""
    given = connection.get("kafka", connection)
    values = {
        name: given.get(name.removeprefix("kafka_")) or (None if field.is_required() else field.default)
        for name, field in ClientSettings.model_fields.items()
    }
    return _checked(values)


def current_login() -> ClientSettings:
    if os.environ.get("NIGHTRUN_KAFKA_BOOTSTRAP"):
        return _checked({})
    if job_tokens.is_in(os.environ.get("NIGHTRUN_TOKEN", "")) and not os.environ.get("NIGHTRUN_URL"):
        raise NightrunError("This job has no NIGHTRUN_URL, so it cannot tell whether the home here is its own.")
    # The CLI alone knows how a home is laid out. -P keeps the working folder's files from being imported.
    words = [sys.executable, "-P", "-m", "nightrun_cli", "connection", "--json"]
    asked = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    local = json.loads(asked.stdout) if asked.returncode == 0 else {}
    if (url := os.environ.get("NIGHTRUN_URL", "").rstrip("/")) and url != local.get("url"):
        raise NightrunError(
            "NIGHTRUN_URL gives no access to topics. Set NIGHTRUN_KAFKA_BOOTSTRAP, NIGHTRUN_KAFKA_USERNAME and "
            "NIGHTRUN_KAFKA_PASSWORD to what `nightrun connection` shows there."
        )
    if not local:
        raise Unreachable(asked.stderr.strip())
    return login_from(local)


def _checked(values: dict[str, Any]) -> ClientSettings:
    try:
        login = ClientSettings(**values)
    except ValidationError as error:
        raise NightrunError(f"the Kafka login is not valid: {in_plain_words(error)}") from None
    if login.kafka_security_protocol.startswith("SASL") and not (login.kafka_username and login.kafka_password):
        raise NightrunError(f"the Kafka login needs a username and a password for {login.kafka_security_protocol}")
    return login
