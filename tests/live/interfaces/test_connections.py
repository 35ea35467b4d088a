"""Clients that open connections and then say little or nothing."""

import json
import resource
import socket
from contextlib import ExitStack

import httpx
import psutil
import pytest

from live.waiting import PATIENCE

USUAL_LIMIT, CROWD = 1024, 1100
SLOW_BODY = "POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"


@pytest.fixture
def connect(nightrun):
    """To a gateway that has the usual limit on open files."""
    gateway, url = psutil.Process(nightrun.pids()["gateway"]), nightrun.http.base_url
    with ExitStack() as stack:
        for process, limit in ((gateway, USUAL_LIMIT), (psutil.Process(), 2 * CROWD)):
            before = process.rlimit(resource.RLIMIT_NOFILE)
            process.rlimit(resource.RLIMIT_NOFILE, (limit, before[1]))
            stack.callback(process.rlimit, resource.RLIMIT_NOFILE, before)

        def connect(said):
            client = stack.enter_context(socket.create_connection((url.host, url.port), PATIENCE))
            client.sendall(said.encode())
            return client

        yield connect
    assert nightrun.pids()["gateway"] == gateway.pid


def is_served(nightrun, jobs):
    """On a connection of its own, and long before the crowd's time is up."""
    command = {"command": "set", "name": jobs.G, "value": "1"}
    url, headers = nightrun.http.base_url.join("commands"), nightrun.http.headers
    return httpx.post(url, json=command, headers=headers, timeout=20, trust_env=False).json()["accepted"]


@pytest.mark.parametrize(
    "said",
    ["", "GET /api/v1/health HTTP/1.1\r\nHo", SLOW_BODY.format(path="/signin", token="none", length=99) + "t"],
    ids=["nothing", "half a head", "half a body"],
)
def test_a_crowd_with_no_token_shuts_nobody_out_and_cuts_no_upload_short(nightrun, jobs, connect, said):
    body, logged = json.dumps({"command": "set", "name": jobs.G, "value": "2"}), len(nightrun.log("gateway"))
    upload = connect(SLOW_BODY.format(path="/api/v1/commands", token=nightrun.connection["token"], length=len(body)))
    for _ in range(CROWD):
        connect(said)
    assert is_served(nightrun, jobs)
    upload.sendall(body.encode())
    assert upload.recv(100).startswith(b"HTTP/1.1 200")
    assert len(nightrun.log("gateway")) < logged + 100


def test_a_crowd_of_slow_senders_with_a_token_shuts_nobody_out(nightrun, jobs, connect):
    said = SLOW_BODY.format(path="/api/v1/commands", token=nightrun.token("viewer"), length=99) + "{"
    for _ in range(CROWD):
        connect(said)
    assert is_served(nightrun, jobs)
