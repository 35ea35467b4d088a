"""Certificates to trust, as variables hold them: each in base64, with commas between them.

Every command loads this, so it keeps to the standard library.
"""

import base64
import ssl
from pathlib import Path


def client_context(ca_file: Path | str | None, ca: str | None) -> ssl.SSLContext:
    """It verifies the certificate and the host's name. With neither argument, by the system's authorities."""
    return ssl.create_default_context(cafile=ca_file, cadata=as_pem(ca) if ca else None)


def as_pem(ca: str) -> str:
    return "".join(ssl.DER_cert_to_PEM_cert(base64.b64decode(each, validate=True)) for each in ca.split(","))


def on_one_line(pem: str) -> str:
    """Takes only the certificates, so a key that is in the same file stays behind."""
    bodies = (part.partition(ssl.PEM_FOOTER)[0] for part in pem.split(ssl.PEM_HEADER)[1:])
    return ",".join("".join(body.split()) for body in bodies)
