"""The channels that programs read: a file, a webhook and a command."""

import asyncio
import json
import time
from email.utils import formatdate

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from channels.servers import HOST, PASSWORD
from channels.support import AWKWARD, attempt
from live.waiting import until


@pytest.fixture
async def hook():
    """Answers with the status that the path names."""

    async def answer(request):
        server.seen.append((request.headers, await request.json()))
        server.targets.append(request.raw_path)
        return web.Response(status=int(request.match_info["status"]), headers={"Location": "/200"} | server.headers)

    app = web.Application()
    app.router.add_post("/{status:[0-9]+}{rest:.*}", answer)
    async with TestServer(app, host=HOST) as server:
        server.seen, server.targets, server.headers = [], [], {}
        yield server


async def test_a_log_has_one_line_for_each_message(tmp_path):
    for number in (1, 2):
        assert await attempt({"log": {"path": "logs/alerts"}}, tmp_path, id=number, message=AWKWARD) is None
    lines = map(json.loads, (tmp_path / "logs/alerts").read_text().splitlines())
    assert [(line["id"], line["message"]) for line in lines] == [(1, AWKWARD), (2, AWKWARD)]


async def test_a_webhook_gets_json_headers_and_the_id_as_its_key(hook):
    channel = {"webhook": {"url": str(hook.make_url("/200")), "headers": {"Authorization": "Bearer ${SECRET}"}}}
    assert await attempt(channel, message=AWKWARD) is None
    ((headers, body),) = hook.seen
    assert (headers["Authorization"], headers["Idempotency-Key"]) == (f"Bearer {PASSWORD}", "7")
    assert (headers["Content-Type"], body["message"]) == ("application/json", AWKWARD)


@pytest.mark.parametrize(
    ("status", "for_good"),
    [(307, False), (400, True), (401, False), (403, False), (404, False), (429, False), (503, False)],
)
async def test_a_webhooks_status_says_whether_to_try_again(hook, status, for_good):
    failure = await attempt({"webhook": {"url": str(hook.make_url(f"/{status}"))}})
    assert (failure.for_good, len(hook.seen)) == (for_good, 1)


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("/a%2Fb/%7e/../c?sp=%2Ftriggers%2Frun&sig=x%2By%3D%3a+z&empty", None),
        ("/é b?text=100% é&k=%2F", "/%C3%A9%20b?text=100%25%20%C3%A9&k=%2F"),
    ],
)
async def test_a_signed_url_is_sent_as_written(hook, written, sent):
    assert await attempt({"webhook": {"url": f"http://{HOST}:{hook.port}/200{written}"}}) is None
    assert hook.targets == ["/200" + (sent or written)]


async def test_retry_after_is_read_as_seconds_or_as_a_date(hook):
    soon, past = (formatdate(time.time() + offset, usegmt=True) for offset in (600, -600))
    for header, seconds in {"120": 120, soon: 600, past: 0, "soon": 0, "-5": 0}.items():
        hook.headers = {"Retry-After": header}
        failure = await attempt({"webhook": {"url": str(hook.make_url("/429"))}})
        assert (failure.error, seconds - 60 < failure.retry_after <= seconds) == ("HTTP 429", True)


async def test_a_webhook_that_never_answers_times_out():
    held = []
    async with await asyncio.start_server(lambda _reader, writer: held.append(writer), HOST, 0) as server:
        url = f"http://{HOST}:{server.sockets[0].getsockname()[1]}"
        assert (await attempt({"webhook": {"url": url}, "timeout": "50ms"})).error == "timed out after 50ms"
        for writer in held:
            writer.close()


async def test_a_command_gets_values_as_text_and_none_of_the_schedulers_settings(tmp_path, monkeypatch):
    for name in ("NIGHTRUN_DATABASE_URL", "PGPASSWORD", "OTHER"):
        monkeypatch.setenv(name, "private")
    run = 'printf %s "$NIGHTRUN_MESSAGE" > text; cat > json; (env; echo ${PGPASSWORD} $NIGHTRUN_JOB) > env'
    channel = {"command": {"run": run, "env": {"TOKEN": "${SECRET}"}}}
    assert await attempt(channel, tmp_path, job=AWKWARD, message=AWKWARD) is None
    assert (tmp_path / "text").read_bytes().decode() == json.loads((tmp_path / "json").read_text())["job"] == AWKWARD
    environment = (tmp_path / "env").read_text()
    assert {f"TOKEN={PASSWORD}", "NIGHTRUN_STATE=2"} <= set(environment.splitlines())
    assert "private" not in environment
    assert not (tmp_path / "made").exists()


async def test_an_error_names_a_secret_and_does_not_show_it():
    failure = await attempt({"command": {"run": "echo bad $TOKEN; exit 65", "env": {"TOKEN": "${SECRET}"}}})
    assert (failure.error, failure.for_good) == ("exit status 65: bad ${SECRET}", True)
    failure = await attempt({"log": {"path": "${NOT_SET_ANYWHERE}"}})
    assert (failure.error, failure.for_good) == ("${NOT_SET_ANYWHERE} is not set in the notifier's environment", False)


async def test_a_command_that_is_cut_short_takes_its_children_with_it(tmp_path):
    sending = asyncio.create_task(attempt({"command": {"run": "sleep 600 & echo $! > n; mv n pid; wait"}}, tmp_path))
    await asyncio.to_thread(until, (tmp_path / "pid").exists)
    child = psutil.Process(int((tmp_path / "pid").read_text()))
    sending.cancel()
    await asyncio.wait([sending])
    until(
        lambda: not any(each == child and each.info["status"] != "zombie" for each in psutil.process_iter(["status"]))
    )
    assert "timed out" in (await attempt({"command": {"run": "sleep 600"}, "timeout": "50ms"})).error
