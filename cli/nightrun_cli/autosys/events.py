"""What `autorep -d` calls an operator's command."""

from nightrun.model.sendevents import COMMANDS_ON_JOBS

_EVENTS = {verb: event for event, verb in COMMANDS_ON_JOBS.items()} | {"alarm": "*** ALARM ***"}


def in_a_report(verb: str) -> str:
    return f"[{_EVENTS.get(verb) or verb.upper().replace('-', '_')}]"
