"""The gateway's TLS port, with a certificate from files."""

import asyncio
import socket
import ssl
from contextlib import ExitStack

import httpx
import pytest
import trustme
import uvloop
from starlette.responses import PlainTextResponse

from nightrun.errors import NightrunError
from nightrun.settings import TlsSettings
from nightrun_gateway.api import certificate as certificates
from nightrun_gateway.api import server


def issue(folder):
    """Returns what a client needs to trust it."""
    authority, context = trustme.CA(), ssl.create_default_context()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "cert")
    issued.private_key_pem.write_to_path(folder / "key")
    authority.configure_trust(context)
    return context


def certificate_in(folder):
    return certificates.Certificate(TlsSettings(tls_cert=folder / "cert", tls_key=folder / "key"), None)


async def app(scope, receive, send):
    await PlainTextResponse(scope["scheme"])(scope, receive, send)


async def ask(address, context):
    async with httpx.AsyncClient(verify=context, trust_env=False, timeout=5) as client:
        return (await client.get("https://{}:{}/".format(*address))).text


def serving(folder, test):
    """On the event loop that the gateway has."""

    async def run():
        await (certificate := certificate_in(folder)).load()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            task = asyncio.create_task(server.serve_http(app, [server.Port(listener, lambda: certificate.context)]))
            try:
                await test(listener.getsockname(), certificate)
            finally:
                task.cancel()
                await asyncio.wait([task])

    uvloop.run(run())


def test_clients_that_never_finish_a_handshake_hold_up_nobody_and_the_oldest_are_closed(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "_MOST_CONNECTIONS", 8)
    context = issue(tmp_path)

    async def test(address, _):
        with ExitStack() as stack:
            crowd = [stack.enter_context(socket.create_connection(address, 5)) for _ in range(16)]
            crowd[-1].sendall(b"\x16\x03\x01")
            crowd[-2].sendall(b"GET / HTTP/1.1\r\n\r\n")
            assert await ask(address, context) == "https"
            assert crowd[0].recv(1) == b""

    serving(tmp_path, test)


def test_a_renewed_certificate_is_shown_once_it_is_whole(tmp_path):
    old = issue(tmp_path)

    async def test(address, certificate):
        (renewal := tmp_path / "renewal").mkdir()
        new = issue(renewal)
        (renewal / "cert").replace(tmp_path / "cert")
        with pytest.raises(NightrunError, match="the key is not that certificate's"):
            await certificate.load()
        assert await ask(address, old) == "https"
        (renewal / "key").replace(tmp_path / "key")
        await certificate.load()
        assert await ask(address, new) == "https"
        with pytest.raises(httpx.ConnectError):
            await ask(address, old)

    serving(tmp_path, test)
