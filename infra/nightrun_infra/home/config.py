"""What a home remembers from one `up` to the next. Every command loads this, so it uses no pydantic."""

import hmac
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Self

LOOPBACK = "127.0.0.1"
LOCAL_AGENT = "localhost"
SERVICES = ("gateway", "calendar", "dependencies", "locks", "executor", "notifier")
PROGRAMS = ("postgres", "kafka", *SERVICES)

BROKER_USER = "broker"
SERVICES_USER = "services"
CLIENT_USER = "client"
TOKEN_ONLY_USER = "token-only"
DATABASE = "nightrun"
"""The name of the private database, and of the role that owns it."""


def agent_user(agent: str) -> str:
    return f"agent.{agent}"


def tls_url(tls_at: str | None) -> str | None:
    return f"https://{tls_at.removesuffix(':443')}" if tls_at else None


@dataclass(frozen=True)
class KafkaLogin:
    bootstrap: str
    security_protocol: str = "SASL_PLAINTEXT"
    sasl_mechanism: str | None = "PLAIN"
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: str | None = None
    ca: str | None = None

    def variables(self) -> dict[str, str]:
        return {f"NIGHTRUN_KAFKA_{name.upper()}": value for name, value in asdict(self).items() if value}


@dataclass(frozen=True)
class Options:
    """What the user chose."""

    port: int | None = None
    public_url: str | None = None
    slots: int = 16
    zone: str | None = None
    live: tuple[str, ...] = ()
    answer_to: tuple[str, ...] = ()
    allow_owner: tuple[str, ...] = ()
    default_owner: str | None = None
    any_owner: bool = False
    shell: str | None = None
    profile: str | None = None
    agents_at: str | None = None
    agents_listen: str | None = None
    tls_at: str | None = None
    tls_listen: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    tls_ca: str | None = None
    keep_history: str | None = None
    keep_output: str | None = None
    max_output: str | None = None
    disk_reserve: str | None = None
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = field(default=None, repr=False)
    oidc_groups: str | None = None
    oidc_groups_claim: str | None = None
    oidc_scopes: str | None = None
    database_url: str | None = field(default=None, repr=False)
    kafka: KafkaLogin | None = None

    def sign_on_variables(self) -> dict[str, str]:
        own = {name: value for name, value in vars(self).items() if name.startswith("oidc_") and value}
        return {f"NIGHTRUN_{name.upper()}": value for name, value in own.items()}

    def reset(self) -> "Options":
        """The times to keep stay, as a shorter default would prune for good."""
        return Options(keep_history=self.keep_history, keep_output=self.keep_output)


@dataclass(frozen=True)
class Ports:
    gateway: int
    postgres: int
    kafka: int
    controller: int


@dataclass(frozen=True, repr=False)
class Secrets:
    token: str
    database: str
    broker: str
    services: str
    client: str
    agent: str

    @property
    def token_only(self) -> str:
        """Derived, so that every home has it. It does not give the client's password away."""
        return hmac.new(self.client.encode(), TOKEN_ONLY_USER.encode(), "sha256").hexdigest()[:48]


@dataclass(frozen=True)
class Config:
    options: Options
    zone: str
    """The zone in force: the chosen one, or the machine's at the last `up`."""
    ports: Ports
    secrets: Secrets
    cluster_id: str

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.ports.gateway}"

    @property
    def tls_url(self) -> str | None:
        return tls_url(self.options.tls_at)

    @property
    def browser_url(self) -> str:
        return self.tls_url or self.url

    @property
    def database_url(self) -> str:
        address = f"{LOOPBACK}:{self.ports.postgres}"
        private = f"postgresql://{DATABASE}:{self.secrets.database}@{address}/{DATABASE}?sslmode=disable"
        return self.options.database_url or private

    @property
    def kafka_passwords(self) -> dict[str, str]:
        """The private broker's fixed users, who log in by PLAIN."""
        return {
            BROKER_USER: self.secrets.broker,
            SERVICES_USER: self.secrets.services,
            CLIENT_USER: self.secrets.client,
            TOKEN_ONLY_USER: self.secrets.token_only,
            agent_user(LOCAL_AGENT): self.secrets.agent,
        }

    def kafka_login(self, user: str) -> KafkaLogin:
        """An external broker has the one login that was given for it."""
        private = KafkaLogin(f"{LOOPBACK}:{self.ports.kafka}", username=user, password=self.kafka_passwords[user])
        return self.options.kafka or private

    def token_only_login(self) -> KafkaLogin:
        """An external broker's one login can do everything, so it is left out."""
        login = self.kafka_login(TOKEN_ONLY_USER)
        return replace(login, username=None, password=None) if self.options.kafka else login

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        options = stored["options"]
        options["live"] = tuple(options.get("live", ()))
        options["answer_to"] = tuple(options["answer_to"])
        options["allow_owner"] = tuple(options["allow_owner"])
        options["kafka"] = options["kafka"] and KafkaLogin(**options["kafka"])
        return cls(
            Options(**options),
            stored["zone"],
            Ports(**stored["ports"]),
            Secrets(**stored["secrets"]),
            stored["cluster_id"],
        )
