"""Takes a deferred command when its time has come, with the rights that its sender has by then."""

from nightrun.errors import Forbidden
from nightrun.messages.services import DeferredIsDue
from nightrun.model.group_roles import in_common
from nightrun.model.rights import Rights
from nightrun.rights.ownership import Ownership, rights_of_job
from nightrun_gateway.rules import commands
from nightrun_gateway.rules.access import BUILT_IN_ACTORS, PERSON
from nightrun_gateway.rules.commands import Submit
from nightrun_gateway.rules.ids import deferred_id
from nightrun_gateway.rules.state import Gateway


def submit(state: Gateway, due: DeferredIsDue) -> None:
    rights = _rights(state, due)
    number = deferred_id(state.generation, due.number)
    message = Submit(id=number, by=due.by, role=rights.role, teams=rights.teams, command=due.action)
    if loss := _lost_right(state, due):
        commands.refuse(state, message, loss, Forbidden.code)
    else:
        commands.submit(state, message)


def _rights(state: Gateway, due: DeferredIsDue) -> Rights:
    if due.sender.job:
        return rights_of_job(Ownership(state.estate.teams, state.estate.jobs), due.sender.job)
    person = state.people.get(due.by)
    return in_common(due.sender, person.rights) if person else due.sender


def _lost_right(state: Gateway, due: DeferredIsDue) -> str | None:
    if name := due.sender.job:
        job, common = state.estate.jobs.get(name), state.definitions.get(("installation", "grants"))
        grants = (*job.grants, *(common.body.get("commands", ()) if common else ())) if job else ()
        return None if due.action.command in grants else f"{name} is no longer granted {due.action.command}"
    if due.by.startswith(PERSON):
        if (person := state.people.get(due.by)) is None or person.created > due.sender.at:
            return f"{due.by} has been revoked"
        return None if _rights(state, due).somewhere("operator") else f"the groups of {due.by} no longer allow it"
    # A newer token of the same name may be another person's.
    is_valid = due.by in BUILT_IN_ACTORS or (due.by in state.tokens and state.tokens[due.by].created <= due.sender.at)
    if is_valid and (token := state.tokens.get(due.by)) and token.expires and token.expires <= state.now:
        return f"the token {due.by} has expired"
    return None if is_valid else f"the token {due.by} has been revoked"
