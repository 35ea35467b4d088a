"""What the gateway reads from `NIGHTRUN_OIDC_*` variables, for signing people in with OpenID Connect."""

import ipaddress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, ValidationInfo
from pydantic_settings import BaseSettings, SettingsConfigDict

from nightrun.model.group_roles import parse_group_roles

DISCOVERY = "/.well-known/openid-configuration"


def safe_url(url: str) -> str:
    """Without TLS, anyone on the way could read the client's secret, or forge the provider's keys."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or not url.isprintable():
        raise ValueError("it must be like https://login.example.org/realms/staff, with no login in it")
    if parts.scheme == "http" and not _is_loopback(parts.hostname):
        raise ValueError("it must begin with https://, unless the provider is on this host")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _issuer(url: str) -> str:
    return safe_url(url.strip()).removesuffix(DISCOVERY).rstrip("/")


def _groups(text: str, info: ValidationInfo) -> str:
    if not parse_group_roles(text) and (info.data or {}).get("oidc_issuer"):
        raise ValueError("no group has a role, so nobody could sign in")
    return text


class SignOnSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NIGHTRUN_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = None
    """Without it, there is no sign-on."""
    oidc_client_id: str = "nightrun"
    oidc_client_secret: SecretStr | None = None
    """A public client has none."""
    oidc_groups: Annotated[str, AfterValidator(_groups)] = ""
    oidc_groups_claim: str = "groups"
    oidc_scopes: str = "profile email"
    """Asked for besides `openid`."""
