"""The names of Kafka's topics, and of the peers that links join."""

from typing import Final

COMMANDS: Final = "nightrun.commands"
REPLIES: Final = "nightrun.replies"
TOKEN_COMMANDS: Final = "nightrun.token-commands"
TOKEN_REPLIES: Final = "nightrun.token-replies"
EVENTS: Final = "nightrun.events"
NOTIFICATIONS: Final = "nightrun.notifications"
DEAD_NOTIFICATIONS: Final = "nightrun.notifications.dead"
DEAD_LETTERS: Final = "nightrun.dead"

CLIENT_READS: Final = (REPLIES, EVENTS, NOTIFICATIONS, DEAD_NOTIFICATIONS)
CLIENT_WRITES: Final = (COMMANDS, DEAD_NOTIFICATIONS)
TOKEN_ONLY_READS: Final = (TOKEN_REPLIES,)
TOKEN_ONLY_WRITES: Final = (TOKEN_COMMANDS,)
"""A record does not say who wrote it, so the login that acts only by tokens has topics of its own."""
PUBLIC_READS: Final = (*CLIENT_READS, *TOKEN_ONLY_READS)
PUBLIC_WRITES: Final = (*CLIENT_WRITES, *TOKEN_ONLY_WRITES)

SERVICE_GROUPS: Final = "nightrun.service."
"""The prefix of the services' consumer groups, which clients may not join."""

GATEWAY: Final = "gateway"
CALENDAR: Final = "calendar"
DEPENDENCIES: Final = "dependencies"
LOCKS: Final = "locks"
LINKED_SERVICES: Final = (GATEWAY, CALENDAR, DEPENDENCIES, LOCKS)

_AGENT_PEER: Final = "agent:"
_AGENT_TOPIC: Final = "nightrun.agent."


def agent_peer(agent: str) -> str:
    return _AGENT_PEER + agent


def agent_of(peer: str) -> str | None:
    return peer.removeprefix(_AGENT_PEER) if peer.startswith(_AGENT_PEER) else None


def inbox(peer: str) -> str:
    agent = agent_of(peer)
    return f"{_AGENT_TOPIC}{agent}.inbox" if agent else f"nightrun.inbox.{peer}"


def link_topic(sender: str, receiver: str) -> str:
    """A record does not say who wrote it, so an agent writes only to topics that bear its name."""
    agent = agent_of(sender)
    return f"{_AGENT_TOPIC}{agent}.to-{receiver}" if agent else inbox(receiver)


def from_agents(service: str) -> str:
    """A pattern for the topics on which a service hears from agents."""
    return rf"nightrun\.agent\..+\.to-{service}"


def author(topic: str) -> str | None:
    """The agent that alone can write to a `link_topic`; None for an inbox, which only services write to."""
    name, _, kind = topic.removeprefix(_AGENT_TOPIC).rpartition(".")
    return name if topic.startswith(_AGENT_TOPIC) and kind.startswith("to-") else None


def check_sender(sender: str, topic: str) -> None:
    agent = author(topic)
    if sender not in ([agent_peer(agent)] if agent else LINKED_SERVICES):
        raise ValueError(f"{sender} does not write to this topic")


def log_requests(agent: str) -> str:
    return f"{_AGENT_TOPIC}{agent}.log-requests"


def log_replies(agent: str) -> str:
    return f"{_AGENT_TOPIC}{agent}.log-replies"


def agent_reads(agent: str) -> tuple[str, ...]:
    return inbox(agent_peer(agent)), log_requests(agent)


def agent_writes(agent: str) -> tuple[str, ...]:
    peer = agent_peer(agent)
    return link_topic(peer, DEPENDENCIES), link_topic(peer, LOCKS), log_replies(agent)
