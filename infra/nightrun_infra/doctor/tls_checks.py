"""Checks the certificate that a gateway shows, as its clients would."""

import asyncio
import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

from cryptography import x509

from nightrun import trust
from nightrun.errors import NightrunError
from nightrun.findings import Finding, fault
from nightrun_infra.doctor.server_checks import expiry
from nightrun_infra.home.config import Config
from nightrun_infra.servers import Servers

_PATIENCE = 8
_RENEW = "Renew it. The gateway reads its files again when they change."


def check_certificate(url: str, context: ssl.SSLContext, interface: str | None = None) -> Finding:
    """`interface` is where the port is bound, if not at the URL's host."""
    address = urlsplit(url)
    try:
        with (
            socket.create_connection((interface or address.hostname, address.port or 443), _PATIENCE) as plain,
            context.wrap_socket(plain, server_hostname=address.hostname) as secured,
        ):
            shown = x509.load_der_x509_certificate(secured.getpeercert(binary_form=True) or b"")
    except ssl.SSLCertVerificationError as error:
        message = f"clients refuse the certificate of {url}: {error.verify_message.removesuffix('.')}"
        return fault(
            "certificate",
            message,
            "Give the gateway a valid one for that name, and name its authority (`up --tls-ca`).",
        )
    except OSError as error:
        return fault("certificate", f"{url} does not answer with TLS: {error}", "Read the gateway's log.")
    return expiry(f"the certificate of {url}", [shown], _RENEW)


def check_home_certificate(config: Config) -> Iterator[Finding]:
    if config.tls_url:
        try:
            ca = asyncio.run(Servers.of(config).gateways_authorities())
        except NightrunError as error:
            yield fault("certificate", str(error).removesuffix("."), "Mend that, and try again.")
        else:
            yield check_certificate(config.tls_url, trust.client_context(None, ca), config.options.tls_listen)
