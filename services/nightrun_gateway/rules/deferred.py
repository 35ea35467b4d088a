"""Takes a deferred command when its time has come, with the rights that its sender has by then."""

from nightrun.errors import Forbidden
from nightrun.messages.services import DeferredIsDue
from nightrun.rights.ownership import Ownership, rights_of_job
from nightrun_gateway.rules import commands
from nightrun_gateway.rules.access import BUILT_IN_ACTORS
from nightrun_gateway.rules.commands import Submit
from nightrun_gateway.rules.ids import deferred_id
from nightrun_gateway.rules.state import Gateway


def submit(state: Gateway, due: DeferredIsDue) -> None:
    rights = (
        rights_of_job(Ownership(state.estate.teams, state.estate.jobs), due.sender.job)
        if due.sender.job
        else due.sender
    )
    number = deferred_id(state.generation, due.number)
    message = Submit(id=number, by=due.by, role=rights.role, teams=rights.teams, command=due.action)
    if loss := _lost_right(state, due):
        commands.refuse(state, message, loss, Forbidden.code)
    else:
        commands.submit(state, message)


def _lost_right(state: Gateway, due: DeferredIsDue) -> str | None:
    if name := due.sender.job:
        job, common = state.estate.jobs.get(name), state.definitions.get(("installation", "grants"))
        grants = (*job.grants, *(common.body.get("commands", ()) if common else ())) if job else ()
        return None if due.action.command in grants else f"{name} is no longer granted {due.action.command}"
    # A newer token of the same name may be another person's.
    is_valid = due.by in BUILT_IN_ACTORS or (due.by in state.tokens and state.tokens[due.by].created <= due.sender.at)
    if is_valid and (token := state.tokens.get(due.by)) and token.expires and token.expires <= state.now:
        return f"the token {due.by} has expired"
    return None if is_valid else f"the token {due.by} has been revoked"
