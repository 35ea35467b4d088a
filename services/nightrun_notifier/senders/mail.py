"""E-mail, over SMTP."""

import asyncio
import re
import socket
from contextlib import suppress
from email.message import EmailMessage
from email.policy import SMTP as SMTP_POLICY
from email.utils import format_datetime
from functools import cache
from ipaddress import ip_address

from aiosmtplib import SMTP, SMTPDataError, SMTPException, SMTPHeloError, SMTPRecipientRefused

from nightrun.model.channels import Email, is_address
from nightrun_notifier.rules.deliveries import Failure
from nightrun_notifier.rules.rows import Delivery
from nightrun_notifier.senders import wording
from nightrun_notifier.senders.access import Access
from nightrun_notifier.senders.smtp_replies import refuses_the_mailbox, refuses_the_text

_FULL_NAME = re.compile(r"(?!localhost\.)([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z]([a-z0-9-]*[a-z0-9])?", re.IGNORECASE)


async def send(email: Email, delivery: Delivery, access: Access) -> None:
    url, user, password = access.endpoint(email.smtp, "smtp", "smtps")
    host, is_smtps = await asyncio.to_thread(full_host_name), url.scheme == "smtps"
    sender = access.expand(email.sender or f"nightrun@{host or _made_up_name()}")
    # A job's own recipients are text: only the channel's may name a secret.
    addresses = {to: access.expand(to) if to in email.to else to for to in delivery.recipients or email.to}
    client = SMTP(
        hostname=url.hostname,
        port=url.port or (465 if is_smtps else 25),
        local_hostname=host or "localhost",
        use_tls=is_smtps,
        start_tls=False,
        tls_context=await access.tls(email.ca_file),
        timeout=None,
    )
    try:
        await client.connect()
        client.local_hostname = host or _address_literal(client.get_transport_info("sockname"))
        if not is_smtps and email.starttls is not False:
            await _start_tls(client, insist=bool(email.starttls))
        if user:
            if not client.get_transport_info("sslcontext") and not is_loopback(client.get_transport_info("peername")):
                raise Failure("the connection has no TLS, so the password was not sent")
            await client.login(user, password)
        await client.mail(sender)
        refused = {to: why for to, address in addresses.items() if (why := await _refusal(client, address))}
        if len(refused) < len(addresses):
            await _write(client, _compose(delivery, sender, list(filter(is_address, addresses.values()))))
        with suppress(SMTPException):
            await client.quit(timeout=1)
    finally:
        client.close()
    if refused or not addresses:
        later = tuple(to for to, why in refused.items() if not why.for_good)
        others = "; the others have it" if len(refused) < len(addresses) else ""
        error = "; ".join(why.error for why in refused.values()) or "the channel has no addresses"
        if not later:
            raise Failure(error + others, for_good=True)
        # While nobody has had it, it goes to whom the channel names then, who may have been corrected.
        remaining = later if len(later) < len(addresses) else ()
        raise Failure(error + others, remaining=remaining, is_partly_final=len(later) < len(refused), aside=True)


@cache
def full_host_name() -> str | None:
    return next(filter(_FULL_NAME.fullmatch, (socket.gethostname(), socket.getfqdn())), None)


def _made_up_name() -> str:
    """As Postfix names a host that has no domain."""
    return (re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname().partition(".")[0]).strip("-") or "host") + ".localdomain"


def _address_literal(own: tuple[str, int]) -> str:
    """What RFC 5321 has a host greet with if it has no full name."""
    return f"[IPv6:{own[0].partition('%')[0]}]" if ":" in own[0] else f"[{own[0]}]"


async def _start_tls(client: SMTP, *, insist: bool) -> None:
    with suppress(SMTPHeloError):
        await client.ehlo()
    if insist or client.supports_extension("starttls"):
        await client.starttls()


def is_loopback(peer: tuple[str, int]) -> bool:
    return ip_address(peer[0]).is_loopback


async def _refusal(client: SMTP, address: str) -> Failure | None:
    if not is_address(address):
        return Failure(f"{address!r} is not an address", for_good=True)
    try:
        await client.rcpt(address)
    except SMTPRecipientRefused as refusal:
        is_final = refuses_the_mailbox(refusal.code, refusal.message)
        return Failure(f"{address}: {refusal.code} {refusal.message}", is_final)
    return None


async def _write(client: SMTP, message: EmailMessage) -> None:
    try:
        await client.data(message.as_bytes())
    except SMTPDataError as refusal:
        is_final = refuses_the_text(refusal.code, refusal.message)
        raise Failure(f"{refusal.code} {refusal.message}", is_final, aside=True) from None


def _compose(delivery: Delivery, sender: str, recipients: list[str]) -> EmailMessage:
    shown = delivery.notice.notification
    message = EmailMessage(SMTP_POLICY.clone(cte_type="7bit"))
    message["From"], message["To"] = sender, ", ".join(recipients)
    message["Subject"] = wording.subject(delivery.notice)
    message["Date"] = format_datetime(delivery.time)
    # The same at every try, so that a mail system can drop a repeat.
    message["Message-ID"] = f"<{delivery.id}.{delivery.time.timestamp():.6f}@nightrun>"
    message["Auto-Submitted"] = "auto-generated"
    message["X-Nightrun-Type"] = shown.type.value
    if shown.id:
        message["X-Nightrun-Id"] = str(shown.id)
    message.set_content(wording.body(delivery.notice, delivery.note))
    return message
