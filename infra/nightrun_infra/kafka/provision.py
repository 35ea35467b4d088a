"""Creates Nightrun's topics, users and ACLs. Running it again changes nothing."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import TypeVar

from kafka import errors
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ConfigResource,
    ConfigResourceType,
    KafkaAdminClient,
    ResourcePattern,
    ResourcePatternFilter,
    ResourceType,
    UserScramCredentialDeletion,
    UserScramCredentialUpsertion,
)

from nightrun import topics
from nightrun.errors import NightrunError, Unreachable
from nightrun.runtime.kafka.clients import MAX_RECORD_BYTES, tls_context
from nightrun.settings import KafkaSettings
from nightrun_infra.home.config import CLIENT_USER, LOCAL_AGENT, TOKEN_ONLY_USER, KafkaLogin, agent_user
from nightrun_infra.kafka import log_topics

MAX_COMMAND_BYTES = 1024 * 1024
AGENT_MECHANISM = "SCRAM-SHA-512"
_NEEDED = {"retention.ms", "message.timestamp.type"}
"""The settings of topics on someone else's broker. Managed ones refuse most others."""
_REPLICAS = 3
_CLUSTERS_DEFAULT = -1
_TOPICS_AT_ONCE, _CHANGES_AT_ONCE = 100, 200
"""Kafka's controller does nothing else meanwhile, and refuses a request that makes over 10,000 records."""

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class AgentLogin:
    """Of an agent that is not among the broker's fixed users, and so logs in by SCRAM."""

    agent: str
    username: str
    password: str = field(repr=False)


def settings_of(login: KafkaLogin) -> KafkaSettings:
    """Takes nothing from the environment."""
    values = {f"kafka_{name}": value for name, value in asdict(login).items()}
    values["kafka_sasl_mechanism"] = login.sasl_mechanism or "PLAIN"
    return KafkaSettings(**values)


def create_topics(settings: KafkaSettings, agents: Iterable[str]) -> None:
    """For a broker whose users and ACLs someone else manages."""
    with admin_of(settings) as admin:
        wanted = topic_configs(agents)
        _create_topics(admin, {name: {key: own[key] for key in own.keys() & _NEEDED} for name, own in wanted.items()})


def provision(settings: KafkaSettings, agents: Sequence[str], logins: Sequence[AgentLogin]) -> None:
    """Any other agent's user loses its rights, on the connections that it has open too."""
    owners = {agent_user(LOCAL_AGENT): LOCAL_AGENT} | {login.username: login.agent for login in logins}
    with admin_of(settings) as admin:
        _set_users(admin, logins)
        _set_rights(admin, owners)
        wanted = topic_configs(agents)
        _create_topics(admin, wanted | {topic: wanted[topic] | log_topics.SHORT for topic in log_topics.of(agents)})


def shorten_log_topics(settings: KafkaSettings) -> None:
    """Those that an earlier version has made are kept as long as any other."""
    with admin_of(settings) as admin:
        log_topics.keep_short(admin)


def reload_keystore(settings: KafkaSettings, path: str) -> None:
    """Our own broker reads the file again whenever its path is set, even to the same."""
    change = ConfigResource(ConfigResourceType.BROKER, "1", {"listener.name.agents.ssl.keystore.location": path})
    with admin_of(settings) as admin:
        for results in admin.alter_configs([change], raise_on_unknown=False, incremental=True).values():
            if (result := results["1"]) != "OK":
                raise NightrunError(f"Kafka did not take its new certificate: {result}")


@contextmanager
def admin_of(settings: KafkaSettings) -> Iterator[KafkaAdminClient]:
    where = f"Kafka at {settings.kafka_bootstrap}"
    try:
        with KafkaAdminClient(
            bootstrap_servers=settings.kafka_bootstrap.split(","),
            security_protocol=settings.kafka_security_protocol,
            ssl_context=tls_context(settings),
            sasl_mechanism=settings.kafka_sasl_mechanism,
            sasl_plain_username=settings.kafka_username,
            sasl_plain_password=settings.kafka_password and settings.kafka_password.get_secret_value(),
            bootstrap_timeout_ms=5000,
            request_timeout_ms=15_000,
            reconnect_backoff_max_ms=500,
        ) as admin:
            yield admin
    except errors.KafkaError as error:
        if error.retriable or isinstance(error, errors.KafkaTimeoutError):
            raise Unreachable(f"{where} did not answer ({error}).") from error
        raise NightrunError(f"{where} refused a request ({error}).") from error


def _set_users(admin: KafkaAdminClient, logins: Sequence[AgentLogin]) -> None:
    present = {user for user in admin.describe_user_scram_credentials() if user.startswith(agent_user(""))}
    wanted = {login.username: login.password for login in logins}
    changes = [UserScramCredentialUpsertion(user, AGENT_MECHANISM, wanted[user]) for user in wanted.keys() - present]
    changes += [UserScramCredentialDeletion(user, AGENT_MECHANISM) for user in present - wanted.keys()]
    for some in _in_parts(changes, _CHANGES_AT_ONCE):
        for user, fault in admin.alter_user_scram_credentials(some).items():
            if fault:
                raise NightrunError(f"Kafka did not change the user {user}: {fault}")


def _set_rights(admin: KafkaAdminClient, owners: dict[str, str]) -> None:
    """`owners` has the agent of each user."""
    rights = [*_client_rights(), *(right for user, agent in owners.items() for right in _agent_rights(user, agent))]
    present = _rights_of(admin, None)
    missing = [right for right in rights if right not in present]
    principals = {right.principal for right in present}
    revoked = {each for each in principals if each.startswith(f"User:{agent_user('')}")} - {f"User:{u}" for u in owners}
    for some in _in_parts(missing, _CHANGES_AT_ONCE):
        if failed := admin.create_acls(some)["failed"]:
            raise failed[0]
    # A broker applies changes in order, so once it shows these the users are in force too.
    if missing:
        _until(lambda: missing[-1] in _rights_of(admin, missing[-1].principal))
    for principal in revoked:
        admin.delete_acls([_all_rights(principal)])
        _until(lambda: not _rights_of(admin, principal))  # noqa: B023


def _until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 15
    while not holds():
        if time.monotonic() > deadline:
            raise errors.KafkaTimeoutError("its ACLs did not change")
        time.sleep(0.02)


def _rights_of(admin: KafkaAdminClient, principal: str | None) -> set[ACL]:
    return set(admin.describe_acls(_all_rights(principal))[0])


def _all_rights(principal: str | None) -> ACLFilter:
    anything = ResourcePatternFilter(ResourceType.ANY, None, ACLResourcePatternType.ANY)
    return ACLFilter(principal, None, ACLOperation.ANY, ACLPermissionType.ANY, anything)


def _create_topics(admin: KafkaAdminClient, wanted: dict[str, dict[str, str]]) -> None:
    missing = sorted(wanted.keys() - set(admin.list_topics()))
    shape = {"num_partitions": 1, "replication_factor": _replicas(admin, missing[0])} if missing else {}
    for some in _in_parts(missing, _TOPICS_AT_ONCE):
        request = {name: shape | {"configs": wanted[name]} for name in some}
        for answer in admin.create_topics(request, raise_errors=False)["topics"]:
            fault = errors.for_code(answer["error_code"])
            if fault not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise fault(f"{answer['name']}: {answer.get('error_message')}")
        admin.wait_for_topics(some, timeout_ms=30_000)
    # A broker that has just started lists its topics before it leads them.
    admin.wait_for_topics([topics.inbox(service) for service in topics.LINKED_SERVICES])


def _in_parts(items: list[_Item], size: int) -> Iterator[list[_Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _replicas(admin: KafkaAdminClient, topic: str) -> int:
    """The cluster's default, unless that is Kafka's own, with which the loss of one broker would stop the night."""
    if (brokers := len(admin.describe_cluster()["brokers"])) == 1:
        return _CLUSTERS_DEFAULT
    [trial] = admin.create_topics({topic: {"num_partitions": 1}}, validate_only=True, raise_errors=False)["topics"]
    return min(brokers, _REPLICAS) if trial.get("replication_factor") == 1 else _CLUSTERS_DEFAULT


def topic_configs(agents: Iterable[str]) -> dict[str, dict[str, str]]:
    internal = [topics.inbox(service) for service in topics.LINKED_SERVICES]
    internal += [topic for agent in agents for topic in (*topics.agent_reads(agent), *topics.agent_writes(agent))]
    public = [*topics.PUBLIC_READS, *topics.PUBLIC_WRITES, topics.DEAD_LETTERS]
    # The links send again whatever was not stored, and a log is asked for again, so nothing rereads these.
    configs = {topic: _kept_for(timedelta(minutes=15)) for topic in internal}
    configs |= {topic: _kept_for(timedelta(days=7)) for topic in public}
    for topic in topics.PUBLIC_WRITES:
        # A client's codec must not decide whether others can read a record, nor its clock when that was sent.
        configs[topic] |= {"compression.type": "uncompressed", "message.timestamp.type": "LogAppendTime"}
    for topic in (topics.COMMANDS, topics.TOKEN_COMMANDS):
        configs[topic]["max.message.bytes"] = str(MAX_COMMAND_BYTES)
    return configs


def _kept_for(retention: timedelta) -> dict[str, str]:
    milliseconds = retention // timedelta(milliseconds=1)
    return {
        "retention.ms": str(milliseconds),
        "segment.ms": str(milliseconds // 3),  # Kafka deletes whole segments only.
        "max.message.bytes": str(MAX_RECORD_BYTES),
    }


def _client_rights() -> list[ACL]:
    any_group = ResourcePattern(ResourceType.GROUP, "*")
    service_groups = ResourcePattern(ResourceType.GROUP, topics.SERVICE_GROUPS, ACLResourcePatternType.PREFIXED)
    return [
        *_topic_rights(CLIENT_USER, topics.CLIENT_READS, topics.CLIENT_WRITES),
        ACL(f"User:{CLIENT_USER}", "*", ACLOperation.READ, ACLPermissionType.ALLOW, any_group),
        ACL(f"User:{CLIENT_USER}", "*", ACLOperation.ALL, ACLPermissionType.DENY, service_groups),
        *_topic_rights(TOKEN_ONLY_USER, topics.TOKEN_ONLY_READS, topics.TOKEN_ONLY_WRITES),
    ]


def _agent_rights(user: str, agent: str) -> list[ACL]:
    return _topic_rights(user, topics.agent_reads(agent), topics.agent_writes(agent))


def _topic_rights(user: str, reads: Iterable[str], writes: Iterable[str]) -> list[ACL]:
    return [
        ACL(f"User:{user}", "*", operation, ACLPermissionType.ALLOW, ResourcePattern(ResourceType.TOPIC, topic))
        for operation, names in ((ACLOperation.READ, reads), (ACLOperation.WRITE, writes))
        for topic in names
    ]
