"""A JMS broker, over STOMP. One frame out and its receipt back need no client library, nor its threads."""

import asyncio
from collections.abc import Mapping
from itertools import takewhile
from urllib.parse import unquote

from nightrun.model.channels import Jms
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import Notice
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.wording import as_json

_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", ":": "\\c", "\0": " "})


async def send(jms: Jms, notice: Notice, access: Access) -> None:
    url, user, password = access.endpoint(jms.url, "stomp", "stomp+ssl", "stomps")
    # It is RabbitMQ's default, and ActiveMQ has no virtual hosts.
    virtual_host = unquote(url.path.strip("/")) or "/"
    # CONNECT's headers have no escapes.
    if not (user + password + virtual_host).isprintable():
        raise Failure("the login or the virtual host holds a control character")
    hello = {"accept-version": "1.2", "host": virtual_host, "heart-beat": "0,0"}
    tls = None if url.scheme == "stomp" else await access.tls(jms.ca_file)
    reader, writer = await asyncio.open_connection(url.hostname, url.port or (61612 if tls else 61613), ssl=tls)
    try:
        writer.write(_frame("CONNECT", hello | ({"login": user, "passcode": password} if user else {})))
        server = (await _expect(reader, "CONNECTED")).get("server", "")
        fields = _destination(jms, server) | _headers(notice)
        headers = {name: str(value).translate(_ESCAPES) for name, value in fields.items()}
        writer.write(_frame("SEND", headers, as_json(notice)))
        await _expect(reader, "RECEIPT")
        writer.write(_frame("DISCONNECT", {}))
    finally:
        writer.close()


def _destination(jms: Jms, server: str) -> dict[str, object]:
    """STOMP leaves its spelling to each broker. Artemis would take a prefix as part of the name, and give a receipt."""
    if "artemis" in server.lower():
        return {"destination": jms.queue or jms.topic, "destination-type": "ANYCAST" if jms.queue else "MULTICAST"}
    return {"destination": f"/queue/{jms.queue}" if jms.queue else f"/topic/{jms.topic}"}


def _headers(notice: Notice) -> dict[str, object]:
    """No `content-length`, which would make it a BytesMessage. The body is JSON, so it holds no NUL."""
    shown = notice.notification
    headers = {
        "receipt": shown.id,
        "persistent": "true",
        "content-type": "application/json",
        "correlation-id": shown.id,
        # ActiveMQ turns `type` into JMSType and leaves no property of that name.
        "type": shown.type.value,
        "notification_type": shown.type.value,
        "notification_id": shown.id,
        "reason": shown.reason,
        "job": shown.job,
        "run": shown.run,
        "chain": shown.chain,
        "order": shown.order,
        "agent": shown.agent,
    }
    return {name: value for name, value in headers.items() if value is not None}


def _frame(command: str, headers: Mapping[str, str], body: str = "") -> bytes:
    return "\n".join([command, *(f"{name}:{value}" for name, value in headers.items()), "", body + "\0"]).encode()


async def _expect(reader: asyncio.StreamReader, command: str) -> dict[str, str]:
    """Returns the frame's headers."""
    try:
        frame = await reader.readuntil(b"\0")
    except asyncio.IncompleteReadError:
        raise Failure(f"the broker closed the connection before its {command}") from None
    first, *lines = frame.decode(errors="replace").strip().splitlines()
    headers = dict(line.partition(":")[::2] for line in takewhile(bool, lines))
    if first != command:
        raise Failure(f"the broker answered {first}: " + headers.get("message", "").replace("\\c", ":"))
    return headers
