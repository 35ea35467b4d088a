"""One try at handing a message to a channel."""

import asyncio
import os
import socket
import ssl
from dataclasses import replace
from pathlib import Path

from aiohttp import ClientConnectorCertificateError, ClientConnectorError

from nightrun.model.channels import JOBS_MAIL, Channel, Chat, Email, Jms, LogFile, Monitor, PagerDuty, Webhook
from nightrun.model.templates import one_line
from nightrun.model.values import format_duration
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import Delivery
from nightrun_notifier.senders import command, jms, log_file, mail, pagerduty, slack, teams, webhook
from nightrun_notifier.senders.access import Access

_MAX_ERROR = 500


async def send(channel: Channel | None, delivery: Delivery, folder: Path) -> Failure | None:
    """Never raises, and no secret is in what it returns."""
    if delivery.recipients and not (channel and channel.email):
        return Failure(f"a job's own mail needs an e-mail channel named {JOBS_MAIL}, or only one", for_good=True)
    if channel is None:
        return Failure("the channel was deleted", for_good=True)
    access = Access(folder)
    try:
        async with asyncio.timeout(channel.timeout.total_seconds()):
            await _send(channel, delivery, access)
        return None
    except Failure as raised:
        failure = raised
    except TimeoutError:
        failure = Failure(f"timed out after {format_duration(channel.timeout)}", may_have_arrived=True)
    except ClientConnectorError as error:
        failure = Failure(f"cannot connect to the server: {_cause_of(error)}")
    except Exception as error:
        failure = Failure(f"{type(error).__name__}: {error}", may_have_arrived=not isinstance(error, FileNotFoundError))
    return replace(failure, error=one_line(access.masked(failure.error)).strip()[:_MAX_ERROR])


def _cause_of(error: ClientConnectorError) -> str:
    if isinstance(error, ClientConnectorCertificateError):
        return f"its certificate is not trusted: {getattr(error.certificate_error, 'verify_message', 'it is invalid')}"
    match cause := error.os_error:
        case socket.gaierror():
            return f"its name was not found: {cause.strerror}"
        case ssl.SSLError():
            return f"TLS failed: {cause.reason}"
    return os.strerror(cause.errno) if cause.errno else str(cause) or "it closed the connection"


async def _send(channel: Channel, delivery: Delivery, access: Access) -> None:
    match target := channel.target:
        case Email():
            await mail.send(target, delivery, access)
        case LogFile():
            await log_file.send(target, delivery.notice, access)
        case Webhook():
            await webhook.send(target, delivery.notice, access)
        case Monitor():
            await command.send(target, delivery.notice, access)
        case Chat():
            await (slack if channel.slack else teams).send(target, delivery.notice, access)
        case PagerDuty():
            await pagerduty.send(target, delivery.notice, access)
        case Jms():
            await jms.send(target, delivery.notice, access)
