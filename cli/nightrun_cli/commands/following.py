"""`notifications --follow`. It is apart because it loads a Kafka client, which other commands must not wait for."""

import asyncio
import logging
import signal
from contextlib import suppress

import click

from nightrun.client import Client, Notification
from nightrun_cli.display.output import cell, coloured


def follow_notifications(name: str | None, selector: str, as_json: bool) -> None:
    # In an outage aiokafka drops failed tasks, each of which asyncio would report with a traceback.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    with suppress(asyncio.CancelledError):
        asyncio.run(_follow(Client.from_environment(), name, selector, as_json))


async def _follow(client: Client, name: str | None, selector: str, as_json: bool) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task

    def stop(number: int, _frame: object) -> None:
        # While a full pipe blocks the loop, only a second signal can end the process.
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(task.cancel)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    async with client.subscribe(name, selector=selector) as subscription:
        click.echo("Following notifications. Ctrl-C stops.", err=True)
        async for delivery in subscription:
            notification = delivery.notification
            click.echo(notification.model_dump_json().encode() if as_json else _line(notification))
            await delivery.ack()


def _line(each: Notification) -> str:
    run = each.run and f"run {each.run}"
    cells = map(cell, (each.id, each.time, each.type, each.reason, each.job, run, each.message))
    return "  ".join(coloured(text) for text in cells if text)
