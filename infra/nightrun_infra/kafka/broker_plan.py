"""What Nightrun's own Kafka listens on and whom it lets in, and the properties that say so."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from nightrun.runtime.kafka.clients import MAX_RECORD_BYTES
from nightrun_infra.home.config import BROKER_USER, LOOPBACK, SERVICES_USER
from nightrun_infra.home.folder import Home
from nightrun_infra.kafka.provision import AGENT_MECHANISM
from nightrun_infra.servers import Servers

KEYSTORE = "agents.pem"


@dataclass(frozen=True)
class Listener:
    address: str
    """HOST:PORT, as its clients reach it."""
    interface: str | None = None
    """What to bind to, if not that host."""

    @property
    def host(self) -> str:
        return self.address.rpartition(":")[0]

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])

    @property
    def bound(self) -> str:
        return f"{self.interface or self.host}:{self.port}"


@dataclass(frozen=True)
class BrokerPlan:
    folder: Path
    cluster_id: str
    passwords: dict[str, str] = field(repr=False)
    """Of the fixed users, who log in by PLAIN."""
    servers: Servers
    controller: Listener
    clients: Listener
    agents: Listener | None = None
    """With TLS, and for the users that `add-agent` makes only."""
    published: Listener | None = None
    """As `clients`, for those outside a container's network."""

    @classmethod
    def of(cls, home: Home) -> Self:
        config = home.config()
        options = config.options
        return cls(
            home.kafka,
            config.cluster_id,
            config.kafka_passwords,
            Servers.of(config),
            controller=Listener(f"{LOOPBACK}:{config.ports.controller}"),
            clients=Listener(f"{LOOPBACK}:{config.ports.kafka}"),
            agents=Listener(options.agents_at, options.agents_listen) if options.agents_at else None,
        )

    def properties(self, topics: int) -> str:
        values = _FIXED | _by_size(topics) | self._listeners()
        return "".join(f"{name}={value}\n" for name, value in values.items())

    def _listeners(self) -> dict[str, object]:
        own = {BROKER_USER: self.passwords[BROKER_USER]}
        scram = {AGENT_MECHANISM: "org.apache.kafka.common.security.scram.ScramLoginModule required;"}
        everyone = {"PLAIN": self._plain_logins(self.passwords)} | scram
        possible = [
            ("CONTROLLER", self.controller, "SASL_PLAINTEXT", {"PLAIN": self._plain_logins(own)}),
            ("CLIENTS", self.clients, "SASL_PLAINTEXT", everyone),
            ("PUBLISHED", self.published, "SASL_PLAINTEXT", everyone),
            ("AGENTS", self.agents, "SASL_SSL", scram),
        ]
        wanted = [(name, listener, protocol, logins) for name, listener, protocol, logins in possible if listener]
        properties: dict[str, object] = {
            "listeners": ",".join(f"{name}://{listener.bound}" for name, listener, _, _ in wanted),
            "advertised.listeners": ",".join(f"{name}://{listener.address}" for name, listener, _, _ in wanted),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, _, protocol, _ in wanted),
            "controller.quorum.voters": f"1@{self.controller.address}",
        }
        for name, _, protocol, logins in wanted:
            prefix = f"listener.name.{name.lower()}"
            properties[f"{prefix}.sasl.enabled.mechanisms"] = ",".join(logins)
            properties |= {f"{prefix}.{way.lower()}.sasl.jaas.config": text for way, text in logins.items()}
            if protocol == "SASL_SSL":
                properties |= {f"{prefix}.ssl.keystore.type": "PEM", f"{prefix}.ssl.keystore.location": KEYSTORE}
        return properties

    def _plain_logins(self, passwords: dict[str, str]) -> str:
        users = " ".join(f'user_{user}="{password}"' for user, password in passwords.items())
        return (
            "org.apache.kafka.common.security.plain.PlainLoginModule required "
            f'username="{BROKER_USER}" password="{self.passwords[BROKER_USER]}" {users};'
        )


def _by_size(topics: int) -> dict[str, object]:
    return {
        # A broker that was killed cannot register again until its old session has run out. But one with many topics
        # pauses for longer, and takes seconds to lead them again if it loses its session.
        "broker.session.timeout.ms": 3000 + 2 * topics,
        # Reading logs waits for their replies to be deleted. But each check visits every topic.
        "log.retention.check.interval.ms": min(max(500, topics), 5000),
    }


_FIXED: dict[str, object] = {
    "process.roles": "broker,controller",
    "node.id": 1,
    # Relative to the working folder, so that no character in the home's path needs escaping.
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENTS",
    "sasl.enabled.mechanisms": "PLAIN",
    "sasl.mechanism.inter.broker.protocol": "PLAIN",
    "sasl.mechanism.controller.protocol": "PLAIN",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": f"User:{BROKER_USER};User:{SERVICES_USER}",
    "auto.create.topics.enable": "false",
    "message.max.bytes": MAX_RECORD_BYTES,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    # Few threads stay warm, which shortens a hop. None of them waits for the disk, as the broker does not sync.
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    # Nothing reads them, and each topic and connection would register dozens.
    "metrics.jmx.exclude": ".*",
    # The controller would otherwise write and sync an empty record twice a second.
    "metadata.max.idle.interval.ms": 0,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 8 * 1024 * 1024,
    "log.segment.bytes": 128 * 1024 * 1024,
    "log.initial.task.delay.ms": 500,
    "broker.heartbeat.interval.ms": 500,
}
