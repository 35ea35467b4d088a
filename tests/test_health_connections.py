import asyncio

from nightrun.runtime.health import probes
from nightrun.settings import ProcessSettings
from nightrun_infra.home import ports


async def test_idle_connections_to_the_health_port_make_way_for_a_probe():
    port = ports.pick()
    async with probes(ProcessSettings(kafka_bootstrap="unused", health_port=port), lambda: "ready"):
        clients = [await asyncio.open_connection("127.0.0.1", port) for _ in range(200)]
        reader, writer = clients[-1]
        writer.write(b"GET /ready HTTP/1.0\r\n\r\n")
        async with asyncio.timeout(60):
            assert (await reader.read()).endswith(b"ready\n")
            assert [await idle.read() for idle, _ in clients[:100]] == [b""] * 100
        for _, each in clients:
            each.close()
