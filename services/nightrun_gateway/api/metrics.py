"""Vital signs as Prometheus metrics."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import Any, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from nightrun.model.status import IN_LINE, RUNNING, Status
from nightrun.reports.tonight import DeadlinePage
from nightrun.reports.vitals import AgentVitals, Vitals

_AGENT_STATES = get_args(AgentVitals.model_fields["state"].annotation)


class Metrics(Collector):
    def __init__(self, vitals: Vitals, deadlines: DeadlinePage) -> None:
        self._vitals, self._deadlines = vitals, deadlines

    def collect(self) -> Iterator[Metric]:
        for part in (_services, _lag, _runs, _agents, _channels):
            yield from part(self._vitals)
        yield from _deadlines(self._deadlines)


def _family(name: str, about: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """A row has the labels' values, then the number."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"nightrun_{name}", about, labels=labels)
    for *values, number in rows:
        family.add_metric([str(value) for value in values], float(number))
    return family


def _one(name: str, about: str, number: float) -> Metric:
    return _family(name, about, [], [[number]])


def _each(name: str, about: str, rows: Iterable[Any], *fields: str) -> Metric:
    """The last field is the number, and the others are labels."""
    return _family(name, about, fields[:-1], ([getattr(row, field) for field in fields] for row in rows))


def _services(vitals: Vitals) -> Iterator[Metric]:
    rows = vitals.services
    yield _each("service_active", "1 if an instance of the service decides.", rows, "service", "active")
    yield _each("service_standbys", "Instances that wait to take over.", rows, "service", "standbys")
    yield _each("dead_letters", "Messages that were set aside in the last day.", rows, "service", "dead_letters")
    yield _one("junk_commands", "Commands of the last day that could not be answered.", vitals.junk_commands)
    yield _one("paused", "1 while the scheduler is paused.", vitals.paused)
    yield _one("events_total", "Events recorded.", vitals.events)


def _lag(vitals: Vitals) -> Iterator[Metric]:
    links, ends, rows = vitals.links, ("sender", "receiver"), vitals.services
    yield _each("link_sent_total", "Messages sent from one service to another.", links, *ends, "sent")
    yield _each("link_unacknowledged", "Those that the receiver has not committed.", links, *ends, "unacknowledged")
    yield _each("timers_overdue", "Timers that are due and have not fired.", rows, "service", "overdue_timers")
    yield _each("timer_lag_seconds", "How late the oldest of those timers is.", rows, "service", "timer_seconds")
    yield _one("notifier_unread", "Events that the notifier has not decided.", vitals.unnotified)
    yield _one("notifier_lag_seconds", "The age of the oldest of those events.", vitals.unnotified_seconds)
    yield _one("command_lag_seconds", "The age of the oldest command with no answer.", vitals.command_seconds)


def _runs(vitals: Vitals) -> Iterator[Metric]:
    def counted(statuses: Iterable[Status]) -> list[tuple[Status, int]]:
        return [(status, vitals.runs.get(status, 0)) for status in sorted(statuses)]

    waiting = IN_LINE | vitals.runs.keys() - RUNNING
    yield _family("runs_running", "Runs that have been granted, boxes apart.", ["status"], counted(RUNNING))
    yield _family("runs_waiting", "Runs that wait to be granted.", ["status"], counted(waiting))
    about = "Waiting runs, by what they need of the kind that stops them."
    yield _each("waiters", about, vitals.awaited, "kind", "name", "waiters")
    about = "From a run's submission to its first process, over the starts of the last 5 minutes."
    delays = zip(("least", "median", "p95", "most"), vitals.start_delay or (), strict=False)
    yield _family("start_delay_seconds", about, ["stat"], delays)


def _agents(vitals: Vitals) -> Iterator[Metric]:
    rows = vitals.agents
    states = [(row.agent, state, row.state == state) for row in rows for state in _AGENT_STATES]
    yield _family("agent_state", "1 for the state that the agent is in.", ["agent", "state"], states)
    yield _each("agent_running", "Tries on the agent.", rows, "agent", "running")
    timed = [row for row in rows if row.clock_ahead is not None]
    yield _each("agent_clock_ahead_seconds", "Its clock, judged by its recent starts.", timed, "agent", "clock_ahead")


def _channels(vitals: Vitals) -> Iterator[Metric]:
    rows = vitals.channels
    outcomes = [(row.channel, end, getattr(row, end)) for row in rows for end in ("delivered", "rejected")]
    yield _family("deliveries_total", "Deliveries that have ended.", ["channel", "outcome"], outcomes)
    yield _each("delivery_backlog", "Deliveries that wait.", rows, "channel", "backlog")
    yield _each("delivery_lag_seconds", "The age of the oldest of those.", rows, "channel", "backlog_seconds")
    yield _each("channel_failing", "1 if the channel's latest try failed.", rows, "channel", "failing")


def _deadlines(page: DeadlinePage) -> Iterator[Metric]:
    yield _family("deadlines", "Deadlines, by how they stand.", ["state"], page.counts.items())
    slacks = [
        (each.job, each.kind, -inf if each.slack_seconds is None else each.slack_seconds)
        for each in page.deadlines
        if each.slack_seconds is not None or each.state != "on_time"
    ]
    about = "From the expected time to the deadline, for the most urgent deadlines."
    yield _family("deadline_slack_seconds", about, ["job", "kind"], slacks)
