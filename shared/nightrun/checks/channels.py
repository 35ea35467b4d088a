"""What a channel or a `notify` rule cannot get wrong alone, and what is allowed but unwise."""

from collections.abc import Iterator, Mapping
from typing import Literal

from nightrun.errors import did_you_mean
from nightrun.model import templates
from nightrun.model.channels import JOBS_MAIL, SECRET, Channel, is_address, jobs_mail_channel, split_login
from nightrun.model.estate import Definitions, Origin, Problem
from nightrun.model.job import Job

Origins = Mapping[str, Mapping[str, Origin]]
_FRAMING = ("host", "content-length", "content-type", "content-encoding", "transfer-encoding", "connection")


def check_channels(
    definitions: Definitions, origins: Origins, special: Mapping[str, Job], *, whole: bool
) -> Iterator[Problem]:
    for name, at in origins.get("channels", {}).items():
        if channel := definitions.channels.get(name):
            for code, message in _exposures(channel):
                yield _problem(at, "warning", code, f"channel {name}: {message}")
            for message in _template_faults(channel):
                yield _problem(at, "error", "bad-template", f"channel {name}: {message}")
    yield from _rules(definitions, origins, whole)
    yield from _jobs_mail(definitions, origins, special, whole)


def _template_faults(channel: Channel) -> Iterator[str]:
    """Those of headers are not the model's to refuse, as a stored header may have braces that mean nothing."""
    for header, value in channel.webhook.headers.items() if channel.webhook else ():
        if fault := templates.fault_in(value):
            yield f"header {header}: {fault}"
        elif header.lower() in _FRAMING and templates.fields_in(value):
            yield f"header {header} says how the request is read, so it cannot hold a field"
    if channel.webhook and channel.webhook.names_output and channel.output is False:
        yield "its template has {{output}}, which `output: false` would leave empty"


def _exposures(channel: Channel) -> Iterator[tuple[str, str]]:
    stored = "is stored with the definitions, where others can read it: write ${VARIABLE}"
    if (password := split_login(channel.url)[2]) and not SECRET.search(password):
        yield "literal-password", f"the password in its URL {stored}"
    if (channel.slack or channel.teams) and not SECRET.search(channel.url):
        yield "literal-password", f"its URL, with which anybody can post, {stored}"
    if channel.pagerduty and not SECRET.search(channel.pagerduty.key):
        yield "literal-password", f"its key {stored}"
    for header, value in channel.webhook.headers.items() if channel.webhook else ():
        if header.lower() == "authorization" and not SECRET.search(value):
            yield "literal-password", f"its {header} header {stored}"
    if channel.sends_secret_in_clear:
        yield "clear-text-secret", "its login or secret crosses the network without TLS: use https:// or stomp+ssl://"
    for variable in dict.fromkeys(SECRET.findall(channel.command.run)) if channel.command else ():
        if variable.isupper() and not variable.startswith("NIGHTRUN_") and variable not in ("HOME", "PATH", "USER"):
            advice = "if it is a secret, give it under env and let the program read it there"
            yield "secret-in-arguments", f"other users may see ${{{variable}}} among the command's arguments: {advice}"


def _rules(definitions: Definitions, origins: Origins, whole: bool) -> Iterator[Problem]:
    """Those in force are checked too, as this load may take their channel away."""
    for file, listed in definitions.notify.items():
        top = origins.get("notify", {}).get(file)
        for number, rule in enumerate(listed.rules):
            below = listed.layout[number] if number < len(listed.layout) else 0
            at = Origin(file=top.file, line=top.line + below) if top else Origin(file=file, line=0)
            for name in rule.to:
                channel = definitions.channels.get(name)
                if channel and channel.email and not channel.email.to:
                    yield _problem(at, "error", "no-recipients", f"notify: channel {name} has no addresses in `to`")
                elif channel is None and name not in origins.get("channels", {}):
                    absent = "is not defined" if whole else "is not in these files, so it must be loaded already"
                    message = f"notify: channel {name} {absent}{did_you_mean(name, definitions.channels)}"
                    yield _problem(at, "error" if whole else "warning", "undefined-channel", message)


def _jobs_mail(
    definitions: Definitions, origins: Origins, special: Mapping[str, Job], whole: bool
) -> Iterator[Problem]:
    loaded = origins.get("jobs", {})
    mailing = [name for name, job in special.items() if job.mail]
    for name in mailing:
        for address in (to for mail in definitions.jobs[name].mail for to in mail.to if not is_address(to)):
            message = f"job {name}: {address[:100]!r} is not an address, so no mail can go to it"
            yield _problem(loaded[name], "warning", "bad-address", message)
    if mailing and jobs_mail_channel(definitions.channels) is None:
        others = f", as do {len(mailing) - 1:,} more" if len(mailing) > 1 else ""
        need = f"an e-mail channel named {JOBS_MAIL}, or only one e-mail channel"
        where = "none is sent until there is" if whole else "these files do not have"
        message = f"job {mailing[0]}: it asks for mail{others}, but {where} {need}"
        yield _problem(loaded[mailing[0]], "warning", "no-mail-channel", message)


def _problem(at: Origin, severity: Literal["error", "warning"], code: str, message: str) -> Problem:
    return Problem(file=at.file, line=at.line, severity=severity, code=code, message=message)
