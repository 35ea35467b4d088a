"""Notices when a bridge stops giving another instance's statuses."""

from datetime import timedelta

from nightrun.model.status import Status
from nightrun_dependencies.rules.jobs.events import record_bridge
from nightrun_dependencies.rules.jobs.obstacles import clock
from nightrun_dependencies.rules.state.night import Night
from nightrun_dependencies.rules.state.rows import Bridge, BridgeIsSilent


def heard(state: Night, instance: str, stale_after: timedelta, error: str | None) -> None:
    """A round that has failed does not count, but its error is kept for the warning."""
    is_new = instance not in state.bridges
    bridge = state.bridges.put(Bridge(instance) if is_new else state.bridges[instance])
    bridge.error = error
    if is_new or not error:
        _expect_within(state, instance, stale_after)
    if not error:
        bridge.heard_at = state.now
        if bridge.is_stale:
            bridge.is_stale = False
            record_bridge(state, instance, Status.SUCCESS, f"The statuses of instance {instance} are fresh again")


def fell_silent(state: Night, silence: BridgeIsSilent) -> None:
    instance = silence.instance
    if not state.triggers.named_of(instance):
        state.bridges.delete(instance)  # Its last job has moved here.
    elif state.now - state.booted_at < silence.after:
        _expect_within(state, instance, silence.after)  # It has had nobody to tell.
    else:
        bridge = state.bridges.put(state.bridges[instance])
        bridge.is_stale = True
        since = f"since {clock(state, bridge.heard_at)}" if bridge.heard_at else "yet"
        message = f"The statuses of instance {instance} are stale: its bridge has not renewed them {since}"
        record_bridge(state, instance, Status.UNKNOWN, f"{message}: {bridge.error}" if bridge.error else message)


def _expect_within(state: Night, instance: str, after: timedelta) -> None:
    state.set_timer(f"bridge {instance}", state.now + after, BridgeIsSilent(instance=instance, after=after))
