"""A JMS broker, over STOMP. One frame out and its receipt back need no client library, nor its threads."""

import asyncio
from collections.abc import Mapping

from nightrun.model.channels import Jms
from nightrun_notifier.rules.delivery_rows import Notice
from nightrun_notifier.rules.tries import Failure
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.wording import as_json

_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", ":": "\\c", "\0": " "})


async def send(jms: Jms, notice: Notice, access: Access) -> None:
    url, user, password = access.endpoint(jms.url, "stomp", "stomp+ssl", "stomps")
    # CONNECT's headers have no escapes.
    if not (user + password).isprintable():
        raise Failure("the login holds a control character")
    hello = {"accept-version": "1.2", "host": url.path.strip("/") or url.hostname or "", "heart-beat": "0,0"}
    tls = None if url.scheme == "stomp" else await access.tls(jms.ca_file)
    reader, writer = await asyncio.open_connection(url.hostname, url.port or (61612 if tls else 61613), ssl=tls)
    try:
        writer.write(_frame("CONNECT", hello | ({"login": user, "passcode": password} if user else {})))
        await _expect(reader, "CONNECTED")
        headers = {name: str(value).translate(_ESCAPES) for name, value in _headers(jms, notice).items()}
        writer.write(_frame("SEND", headers, as_json(notice)))
        await _expect(reader, "RECEIPT")
        writer.write(_frame("DISCONNECT", {}))
    finally:
        writer.close()


def _headers(jms: Jms, notice: Notice) -> dict[str, object]:
    """No `content-length`, which would make it a BytesMessage. The body is JSON, so it holds no NUL."""
    shown = notice.notification
    headers = {
        "destination": f"/queue/{jms.queue}" if jms.queue else f"/topic/{jms.topic}",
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


async def _expect(reader: asyncio.StreamReader, command: str) -> None:
    try:
        frame = await reader.readuntil(b"\0")
    except asyncio.IncompleteReadError:
        raise Failure(f"the broker closed the connection before its {command}") from None
    first, *lines = frame.decode(errors="replace").strip().splitlines()
    if first != command:
        said = next((line.removeprefix("message:") for line in lines if line.startswith("message:")), "")
        raise Failure(f"the broker answered {first}: " + said.replace("\\c", ":"))
