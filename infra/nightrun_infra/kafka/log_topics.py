"""Has our own broker delete requests for logs, and their replies, soon after they have been read."""

from collections.abc import Iterable

from kafka.admin import ConfigResource, ConfigResourceType, KafkaAdminClient

from nightrun import topics
from nightrun.errors import NightrunError

SHORT = {"retention.bytes": str(4 * 2**20), "segment.bytes": str(2 * 2**20), "file.delete.delay.ms": "0"}


def of(agents: Iterable[str]) -> list[str]:
    return [name for agent in agents for name in (topics.log_requests(agent), topics.log_replies(agent))]


def keep_short(admin: KafkaAdminClient) -> None:
    present = set(admin.list_topics())
    names = present.intersection(of(filter(None, map(topics.author, present))))
    wanted = [ConfigResource(ConfigResourceType.TOPIC, name, SHORT) for name in names]
    for results in admin.alter_configs(wanted, raise_on_unknown=False, incremental=True).values() if wanted else ():
        for name, result in results.items():
            if result != "OK":
                raise NightrunError(f"Kafka did not change the topic {name}: {result}")
