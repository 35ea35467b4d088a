"""PostgreSQL behind a load balancer that forgets flows."""

import asyncio
import socket
from types import SimpleNamespace

import asyncpg
import pytest
from pydantic import SecretStr

from live.forgetful_proxy import ForgetfulProxy
from live.resilience.test_standbys import free_port, probe, second
from live.waiting import PATIENCE, until
from nightrun.runtime.postgres import database, watched_connection
from nightrun.runtime.postgres.url import parse, transport_of
from nightrun_infra.servers import connected

DECIDING = "SELECT client_port FROM pg_stat_activity WHERE application_name = 'nightrun.calendar'"


@pytest.fixture
def proxy(nightrun):
    with ForgetfulProxy(nightrun.home.config().ports.postgres) as forgetful:
        yield forgetful


@pytest.fixture
def quick_ticks(monkeypatch):
    monkeypatch.setattr(watched_connection, "TICK", 0.02)
    monkeypatch.setattr(watched_connection, "_LOOK_WITHIN", 1)


def url_through(nightrun, *ports, options=""):
    config = nightrun.home.config()
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return config.database_url.replace(f"127.0.0.1:{config.ports.postgres}", hosts) + options


def settings_for(url):
    return SimpleNamespace(database_url=SecretStr(url))


async def health_while_commits_wait(nightrun, port):
    async with connected(nightrun.home.config().database_url) as other, other.transaction():
        await other.execute("SELECT FROM nightrun.epochs WHERE service = 'calendar' FOR UPDATE")
        return until(lambda: probe(port, "health"), lambda answer: answer[0] != 200)


def test_a_standby_takes_over_when_only_the_deciding_flow_is_forgotten(nightrun, jobs, proxy):
    port = free_port()
    variables = nightrun.home.service_environment("calendar") | {"NIGHTRUN_HEALTH_PORT": str(port)}
    variables["NIGHTRUN_DATABASE_URL"] = url_through(nightrun, proxy.port)
    with second(nightrun, "calendar-proxied", variables) as proxied:
        until(lambda: nightrun.log("calendar-proxied", event="standing_by"))
        with nightrun.frozen("calendar"):
            nightrun.sql(DECIDING.replace("client_port", "pg_terminate_backend(pid)"))
            until(lambda: probe(port, "ready") == (200, "ready\n"))
        jobs.apply("jobs:\n  @tick: {command: '@MARK', schedule: {times: [{every: 1s}]}}")
        assert asyncio.run(health_while_commits_wait(nightrun, port)) == (503, "stalled\n")
        until(lambda: probe(port, "health") == (200, "ready\n"))
        takeovers = len(nightrun.log("calendar", event="took_over"))
        proxy.forget(nightrun.sql(DECIDING)[0]["client_port"])
        assert proxied.wait(PATIENCE) == 1
    assert nightrun.log("calendar-proxied", event="database_connection_silent")
    until(lambda: len(nightrun.log("calendar", event="took_over")) > takeovers)
    ticks = len(jobs.ran())
    until(lambda: len(jobs.ran()) > ticks + 1)
    nightrun.do("delete", jobs=[jobs.tick], force=True)


async def test_an_idle_connection_is_kept_in_use(nightrun, quick_ticks):
    with ForgetfulProxy(nightrun.home.config().ports.postgres, idle_limit=1) as proxy:
        async with database.connect(settings_for(url_through(nightrun, proxy.port))) as connection:
            await asyncio.sleep(2)
            assert await connection.fetchval("SELECT 1") == 1


async def test_a_slow_statement_is_waited_for_but_is_not_healthy(nightrun, proxy, quick_ticks):
    async with database.connect(settings_for(url_through(nightrun, proxy.port))) as connection:
        await connection.execute("SELECT")
        slow = asyncio.create_task(connection.execute("SELECT pg_sleep(2)"))
        await asyncio.to_thread(until, lambda: not connection.answers)
        assert await slow == "SELECT 1"
        await asyncio.to_thread(until, lambda: connection.answers)


async def test_statements_never_collide_with_pings(nightrun, monkeypatch):
    monkeypatch.setattr(watched_connection, "TICK", 0.0005)
    monkeypatch.setattr(watched_connection, "_ASK_AFTER", None)
    async with database.connect(settings_for(nightrun.home.config().database_url)) as connection:
        for number in range(200):
            assert await connection.fetchval("SELECT $1::int", number) == number
            await asyncio.sleep(number % 10 / 1000)
        assert connection._ended_calls > 210


@pytest.mark.parametrize("is_cut_off", [False, True])
async def test_a_statement_on_a_forgotten_flow_fails_and_the_pool_recovers(nightrun, proxy, quick_ticks, is_cut_off):
    url = url_through(nightrun, proxy.port, options="&connect_timeout=2&target_session_attrs=read-write")
    async with database.readers(settings_for(url), 1) as pool, asyncio.timeout(PATIENCE):
        first = await pool.fetchval("SELECT pg_backend_pid()")
        proxy.swallows_new_flows = is_cut_off
        proxy.forget()
        with pytest.raises(database.UNAVAILABLE):
            await pool.fetchval("SELECT 1")
        proxy.swallows_new_flows = False
        assert await pool.fetchval("SELECT pg_backend_pid()") != first
        with pytest.raises(asyncpg.ReadOnlySQLTransactionError):
            await pool.execute("DELETE FROM gateway.passes")


async def test_each_host_has_its_own_time_out_and_the_socket_gets_its_options(nightrun, proxy):
    proxy.swallows_new_flows = True
    options = "&connect_timeout=2&keepalives_idle=7&keepalives_interval=3&keepalives_count=4&tcp_user_timeout=9000"
    url = parse(url_through(nightrun, proxy.port, nightrun.home.config().ports.postgres, options=options))
    for _ in range(2):
        connection, _ = await url.connect()
        line = transport_of(connection).get_extra_info("socket")
        names = (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT, socket.TCP_USER_TIMEOUT)
        assert [line.getsockopt(socket.IPPROTO_TCP, name) for name in names] == [7, 3, 4, 9000]
        assert line.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        await connection.close()
    assert len(proxy.flows) == 1, "the host that served is tried first"
