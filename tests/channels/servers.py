"""Real servers on the loopback address, for channels to deliver to."""

import os
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from nightrun_infra.home import ports
from nightrun_infra.kafka import jars
from nightrun_infra.programs.tools import find_java

PASSWORD = "s3cret/p@ss#word"
HOST = "127.0.0.1"


class Authority:
    def __init__(self, folder: Path) -> None:
        authority = trustme.CA()
        issued = authority.issue_cert(HOST)
        self.ca_file, self.keystore = str(folder / "ca.pem"), folder / "server.p12"
        authority.cert_pem.write_to_path(self.ca_file)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issued.configure_cert(self.context)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
        certificate = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes())
        locked = serialization.BestAvailableEncryption(b"keystore")
        self.keystore.write_bytes(pkcs12.serialize_key_and_certificates(b"server", key, certificate, None, locked))


class Mailbox:
    """It refuses `gone@` for good and `busy@` for now, and names that are not full as Postfix's usual rules do."""

    def __init__(self) -> None:
        self.port = ports.pick()
        self.mails: list[EmailMessage] = []
        self.recipients: list[list[str]] = []
        self.logins: list[str] = []
        self.greetings: list[str] = []
        self.refusals = {"gone": "550 no such user", "busy": "451 try later"}

    async def handle_RCPT(self, _server: Any, session: Any, envelope: Any, address: str, _options: Any) -> str:
        self.greetings.append(session.host_name)
        if "." not in session.host_name:
            return f"504 5.5.2 <{session.host_name}>: Helo command rejected: need fully-qualified hostname"
        if "." not in envelope.mail_from.partition("@")[2]:
            return f"504 5.5.2 <{envelope.mail_from}>: Sender address rejected: need fully-qualified address"
        if refusal := self.refusals.get(address.partition("@")[0]):
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:
        self.recipients.append(envelope.rcpt_tos)
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def log_in(self, _server: Any, _session: Any, _envelope: Any, _mechanism: str, given: Any) -> AuthResult:
        self.logins.append(password := given.password.decode())
        return AuthResult(success=password == PASSWORD, handled=False, message=None)


@contextmanager
def smtp_server(**options: Any) -> Iterator[Mailbox]:
    box = Mailbox()
    controller = Controller(
        box, HOST, box.port, server_hostname="mail", ready_timeout=60, authenticator=box.log_in, **options
    )
    controller.start()
    try:
        yield box
    finally:
        controller.stop()


class ActiveMq:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def receive(self, queue: str, selector: str) -> dict[str, str]:
        """What a JMS client sees of the next TextMessage that the selector matches."""
        print(queue, selector, file=self._process.stdin, flush=True)
        return dict(parse_qsl(self._process.stdout.readline().strip()))


@contextmanager
def activemq(folder: Path, *connectors: str, keystore: Path | None = None, kind: str = "Classic") -> Iterator[ActiveMq]:
    here = Path(__file__).parent
    needed = jars.listed((here / f"{kind.lower()}-jars.txt").read_text())
    # Java runs a program from source only if that is one file, with its imports first and then its main class.
    lines = [line for name in (kind, "Client") for line in (here / f"{name}.java").read_text().splitlines()]
    (source := folder / f"{kind}.java").write_text("\n".join(sorted(lines, key=lambda line: line[:7] != "import ")))
    jars.fetch(needed, lambda _news: None)
    options = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(str(jar.path) for jar in needed)]
    if keystore:
        options += [f"-Djavax.net.ssl.keyStore={keystore}", "-Djavax.net.ssl.keyStorePassword=keystore"]
    with subprocess.Popen(
        [find_java(), *options, source, *connectors],
        cwd=folder,
        env=os.environ | {"BROKER_PASSWORD": PASSWORD},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield ActiveMq(process)
        finally:
            process.kill()
