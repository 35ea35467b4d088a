"""Reads the PEM files that a user gives for TLS."""

import ssl
from pathlib import Path

from nightrun import trust
from nightrun.errors import NightrunError


def server_context(cert: Path | str, key: Path | str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # Without a password, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        is_mismatch = error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
        cause = "the key is not that certificate's" if is_mismatch else "each must be in PEM, with no passphrase"
        raise NightrunError(f"cannot use the certificate {cert} with the key {key}: {cause}") from None
    except OSError as error:
        raise NightrunError(f"cannot read {cert} and {key}: {error.strerror}") from None
    return context


def authorities_in(path: Path | str) -> str:
    """As a variable holds them."""
    try:
        if found := trust.on_one_line(Path(path).read_text(encoding="latin-1")):
            trust.client_context(None, found)
            return found
    except (ssl.SSLError, ValueError):
        raise NightrunError(f"{path} holds a damaged certificate") from None
    except OSError as error:
        raise NightrunError(f"cannot read {path}: {error.strerror}") from None
    raise NightrunError(f"{path} holds no certificate in PEM")
