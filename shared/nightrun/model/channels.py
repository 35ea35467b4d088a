"""Where notifications go, and the rules that choose."""

import re
from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from nightrun.errors import did_you_mean
from nightrun.model import templates
from nightrun.model.values import Frozen, Label, Limit, Name, Text, VariableName
from nightrun.selectors import parse_selector

SECRET = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
PROPERTIES = ("id", "type", "reason", "job", "run", "chain", "order", "agent", "message")
JOBS_MAIL = "mail"
"""The channel for the mail that jobs themselves ask for, where there are several e-mail channels."""

_LOGIN = re.compile(r"([A-Za-z+]+://)([^/?#:]*)(?::([^/?#]*))?@(.*)", re.DOTALL)
_ADDRESS = re.compile(r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~.-]{1,64}(@[A-Za-z0-9][A-Za-z0-9.-]{0,252})?")


def is_schedulers_own(variable: str) -> bool:
    """Settings are read in any case, and libpq's variables may hold the database's password."""
    return re.fullmatch(r"(?i:NIGHTRUN_\w*)|PG[A-Z]+", variable) is not None


def is_address(text: str) -> bool:
    return _ADDRESS.fullmatch(text) is not None and "=?" not in text


def split_login(url: str) -> tuple[str, str, str]:
    """The URL without its login, the user and the password."""
    found = _LOGIN.fullmatch(url)
    return (found[1] + found[4], found[2], found[3] or "") if found else (url, "", "")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _secrets(text: str) -> str:
    if "${" in SECRET.sub("", text):
        raise ValueError("a secret is written ${VARIABLE}, with letters, digits and _")
    if own := next(filter(is_schedulers_own, SECRET.findall(text)), None):
        raise ValueError(f"${{{own}}} is a setting of the scheduler, which a channel may not read")
    return text


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be text on one line")
    return text


def _address(text: str) -> str:
    if not is_address(text) and not SECRET.fullmatch(text):
        raise ValueError(f"{text!r} is not an address such as ops@example.com")
    return text


def _url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        """Its errors do not quote it, as it may hold a password."""
        if SECRET.match(url):
            return url
        try:
            parts = urlsplit(SECRET.sub("1", split_login(url)[0]))
            is_sound = parts.scheme in schemes and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound:
            raise ValueError(f"must be a URL with a host, that begins {' or '.join(f'{s}://' for s in schemes)}")
        return url

    return AfterValidator(check)


def _header(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError(f"{name!r} is not the name of a header")
    return name


def _selector(text: str) -> str:
    if unknown := min(parse_selector(text).names.difference(PROPERTIES), default=None):
        hint = did_you_mean(unknown, PROPERTIES) or f"; it has {', '.join(PROPERTIES)}, and text goes in 'quotes'"
        raise ValueError(f"a notification has no property {unknown}{hint}")
    return text


def _as_text(body: object) -> object:
    if isinstance(body, dict | list):
        raise ValueError("must be text: put it in 'quotes', or on the lines below `body: |`")
    return body


_listed = BeforeValidator(lambda value: re.split(r"\s*,\s*", value.strip()) if isinstance(value, str) else value)
WithSecrets = Annotated[Text, AfterValidator(_secrets)]
Line = Annotated[WithSecrets, AfterValidator(_one_line)]
Address = Annotated[Line, AfterValidator(_address)]
Filled = Annotated[Line, Field(min_length=1)]


class Email(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    smtp: Annotated[Line, _url("smtp", "smtps")]
    to: Annotated[tuple[Address, ...], _listed] = ()
    sender: Address | None = Field(default=None, alias="from")
    starttls: bool | None = None
    """By default, if the server offers it."""
    ca_file: Filled | None = None


class LogFile(Frozen):
    path: Filled


class Webhook(Frozen):
    url: Annotated[Line, _url("http", "https")]
    headers: dict[Annotated[str, AfterValidator(_header)], Line] = Field(default_factory=dict)
    body: Annotated[WithSecrets, Field(min_length=1), BeforeValidator(_as_text)] | None = None
    """A template, with fields such as {{job}}. By default, the notification as JSON."""
    ca_file: Filled | None = None

    @model_validator(mode="after")
    def _sound_body(self) -> Self:
        if self.body:
            templates.check_body(self.body, self.encoding)
        return self

    @property
    def encoding(self) -> templates.Encoding:
        headers = {name.lower(): value for name, value in self.headers.items()}
        return templates.encoding_of(headers.get("content-type", "application/json"))

    @property
    def names_output(self) -> bool:
        return any("output" in templates.fields_in(text) for text in (self.body or "", *self.headers.values()))


class Chat(Frozen):
    """A webhook of Slack or of Microsoft Teams."""

    url: Annotated[Line, _url("https", "http")]
    ca_file: Filled | None = None

    @model_validator(mode="before")
    @classmethod
    def _url_alone(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given


class PagerDuty(Frozen):
    key: Filled
    """The integration key of a service, for the Events API v2."""
    region: Literal["us", "eu"] | None = None
    url: Annotated[Line, _url("https", "http")] | None = None
    """In place of the region's, such as that of a relay."""
    ca_file: Filled | None = None

    @model_validator(mode="before")
    @classmethod
    def _key_alone(cls, given: object) -> object:
        return {"key": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if not (SECRET.search(self.key) or self.is_key(self.key)):
            raise ValueError("the key is ${VARIABLE}, or an integration key of 32 letters and digits")
        if self.region and self.url:
            raise ValueError("give either a region or a url")
        return self

    @staticmethod
    def is_key(text: str) -> bool:
        return re.fullmatch(r"[A-Za-z0-9]{32}", text) is not None

    @property
    def address(self) -> str:
        return self.url or f"https://events{'.eu' if self.region == 'eu' else ''}.pagerduty.com/v2/enqueue"


class Monitor(Frozen):
    run: Annotated[Text, Field(min_length=1)]
    env: dict[VariableName, WithSecrets] = Field(default_factory=dict)


class Jms(Frozen):
    url: Annotated[Line, _url("stomp", "stomp+ssl", "stomps")]
    queue: Label | None = None
    topic: Label | None = None
    ca_file: Filled | None = None

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if (self.queue is None) == (self.topic is None):
            raise ValueError("give either a queue or a topic")
        return self


Target = Email | LogFile | Webhook | Monitor | Jms | Chat | PagerDuty
ChannelKind = Literal["email", "log", "webhook", "command", "jms", "slack", "teams", "pagerduty"]
_KINDS: tuple[ChannelKind, ...] = get_args(ChannelKind)


class Channel(Frozen):
    email: Email | None = None
    log: LogFile | None = None
    webhook: Webhook | None = None
    command: Monitor | None = None
    jms: Jms | None = None
    slack: Chat | None = None
    teams: Chat | None = None
    pagerduty: PagerDuty | None = None
    fold: bool | None = None
    remind: Limit | None = None
    output: bool | None = None
    """Whether an alert carries the last lines of the job's error output."""
    timeout: Limit = timedelta(seconds=30)
    give_up: Limit = timedelta(days=7)
    """The age at which a message that fails is tried no more."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"a channel has exactly one of {', '.join(_KINDS)}")
        if self.remind and self.fold is False:
            raise ValueError("a channel that does not fold has nothing to remind of")
        return self

    @property
    def kind(self) -> ChannelKind:
        return next(kind for kind in _KINDS if getattr(self, kind) is not None)

    @property
    def target(self) -> Target:
        target: Target = getattr(self, self.kind)
        return target

    @property
    def url(self) -> str:
        """As it is written, or empty for a channel on the notifier's own host."""
        match target := self.target:
            case Email():
                return target.smtp
            case PagerDuty():
                return target.address
            case Webhook() | Jms() | Chat():
                return target.url
        return ""

    @property
    def sends_secret_in_clear(self) -> bool:
        """Mail refuses to. Where the scheme or host is itself a secret, there is no telling."""
        if not self.url.lower().startswith(("http://", "stomp://")):
            return False
        rest, user, password = split_login(self.url)
        url, headers = urlsplit(SECRET.sub("0", rest)), self.webhook.headers if self.webhook else {}
        in_header = any(name.lower() == "authorization" or SECRET.search(value) for name, value in headers.items())
        in_body = self.pagerduty or (self.webhook and SECRET.search(self.webhook.body or ""))
        in_url = user or password or self.slack or self.teams
        has_secret = bool(in_url or in_header or in_body or SECRET.search(re.sub(r"^\w+://[^/?]*", "", rest)))
        is_known = not SECRET.match(rest.partition("://")[2])
        return has_secret and is_known and not _is_loopback(url.hostname or "")

    @property
    def carries_output(self) -> bool:
        """A job may print customers' data, and the other kinds are often another firm's or have many readers."""
        by_default = self.email or self.log or self.command or (self.webhook and self.webhook.names_output)
        return bool(by_default) if self.output is None else self.output

    @property
    def reminds_every(self) -> timedelta | None:
        """None if it does not fold. People read mail and chat; a program wants every message."""
        folds = bool(self.email or self.slack or self.teams or self.remind) if self.fold is None else self.fold
        return (self.remind or timedelta(hours=1)) if folds else None


class Rule(Frozen):
    when: Annotated[Text, AfterValidator(_selector)] | None = None
    to: Annotated[tuple[Name, ...], _listed, Field(min_length=1)]


class Rules(Frozen):
    """One file's `notify` list. Rules have no names, so the list is defined whole, under the file's path."""

    rules: tuple[Rule, ...] = ()
    layout: tuple[int, ...] = ()
    """How many lines below `notify:` each rule is."""


def jobs_mail_channel(channels: dict[str, Channel]) -> str | None:
    names = [name for name, channel in channels.items() if channel.email]
    return JOBS_MAIL if JOBS_MAIL in names else names[0] if len(names) == 1 else None
