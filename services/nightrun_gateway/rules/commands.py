"""Records each command, passes it on, and records its answer."""

import json
import re
from dataclasses import replace
from typing import Literal, Self

from pydantic import AwareDatetime, Field, InstanceOf

from nightrun import topics
from nightrun.changes.plans import Plan, applied, summary_of
from nightrun.changes.rollbacks import Past, moves_of
from nightrun.changes.values import with_some_values
from nightrun.errors import Expired, Forbidden, Refused
from nightrun.job_process import job_tokens
from nightrun.job_process.job_rights import check_granted
from nightrun.messages.base import Message
from nightrun.messages.commands import Action, Apply, Change, Command, Defer, OnNotifications, Rollback, Verb
from nightrun.messages.replies import FullReply, Reply
from nightrun.messages.restores import RESTORED_AT
from nightrun.messages.services import Answer, DeferredRefused, Effects, Perform, Probe, Propose, Sender
from nightrun.model.rights import Rights
from nightrun.model.roles import Role
from nightrun.rights.changes import plan_for
from nightrun.rights.commands import Subject, check_command, check_role, own_listeners
from nightrun_gateway.rules import access, adoption, notifications
from nightrun_gateway.rules.access import CreateToken, OnTokens
from nightrun_gateway.rules.ids import given_id, is_deferred
from nightrun_gateway.rules.state import Audited, Gateway, Junk, Proposal, Published

MAX_COMMAND_BYTES = 1024 * 1024
"""Of any but an editor's change of definitions, or an admin's import."""
_NAMED = 20
_KEPT_OF_JUNK = 2000
_TOKEN = re.compile(r"""(token\W{0,4}\s*[:=]\s*)\S+|nr_[\w-]{20,}|run\.[0-9]+\.[0-9a-f]{8,}""", re.IGNORECASE)


class Ping(Verb):
    """For any role, as it changes nothing."""

    command: Literal["ping"] = "ping"


class Submit(Message):
    """A command whose id is new."""

    id: str
    by: str
    role: Role | None
    teams: dict[str, Role] = Field(default_factory=dict)
    """These two are the sender's `rights`."""
    as_run: int | None = None
    """The run whose token gave it."""
    as_job: str | None = None
    grants: frozenset[str] = frozenset()
    """That run's job, and what it is granted."""
    expires: AwareDatetime | None = None
    command: Command | OnTokens | Ping
    is_impostor: bool = False
    """Whether it came on the topic with a token that is not valid."""
    holds_token: bool = False
    """Whether a run's token is in one of its fields, where viewers would read it."""
    sent_at: int | None = None
    """Its record's timestamp, if it came on the topic."""
    digest: str = ""
    """Of the token that the command creates. It is kept out of the command, which is audited."""
    gone: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Names, by kind, that a hot folder's `apply` removes. Its load has only what changes, so it cannot prune."""
    raised: notifications.Raised = Field(default_factory=notifications.Raised)
    past: Past | None = None
    """For a rollback: what it goes back to."""
    rehearsal: Answer | None = None
    """For a dry run: what dependencies answered when the change was made to a copy of the live state."""
    rehearsed: InstanceOf[Plan] | None = Field(default=None, exclude=True)
    """The plan that it answered to, which need not be worked out again."""
    looked_up: tuple[Subject, ...] = ()
    """What a team's command names by number."""

    @property
    def rights(self) -> Rights:
        return Rights(role=self.role, teams=self.teams)


class Repeat(Message):
    """A reply that changes nothing: to an id that was seen before, or to what is not a valid command."""

    reply: Reply


class Unreadable(Message):
    error: str
    value: str
    topic: str = topics.COMMANDS
    service: str = topics.GATEWAY
    letter: str | None = None
    """Its id, if it is one of that service's dead letters."""

    @classmethod
    def of(cls, value: str, error: str, **source: str) -> Self:
        """With the beginning of each text, less what looks like a token."""
        value, error = (_TOKEN.sub(r"\1***", text[:_KEPT_OF_JUNK].replace("\0", "\\x00")) for text in (value, error))
        return cls(value=value, error=error, **source)


def submit(state: Gateway, message: Submit) -> None:
    command = message.command
    if message.is_impostor:
        refuse(state, message, "the token is not valid", Forbidden.code)
    elif message.holds_token:
        refuse(state, message, "the command holds a run's token, which every viewer could read", Forbidden.code)
    elif isinstance(command, Ping):
        _audit(state, message)
        state.send(topics.DEPENDENCIES, Probe(id=message.id, by=message.by))
    elif message.sent_at is not None and max(message.sent_at, 0) < state.counted(RESTORED_AT):
        refuse(state, message, "it was sent before a restore, and may have been applied since the backup: check first")
    elif refusal := lacking_right(state, message, command):
        refuse(state, message, str(refusal), refusal.code)
    elif isinstance(command, OnTokens):
        _on_tokens(state, message, command)
    elif isinstance(command, OnNotifications):
        _on_notifications(state, message, command)
    elif not isinstance(command, Change):
        _forward(state, message, command)
    elif state.revisions or (message.past and message.past.last_number != state.counted("revision")):
        refuse(state, message, "another change of definitions is still being decided: try again")
    else:
        _change(state, message, command)


def lacking_right(state: Gateway, message: Submit, command: Command | OnTokens) -> Refused | None:
    """Dependencies may already have a change whose answer is on its way, so the command must pass with that too."""
    rights = message.rights
    try:
        check_role(rights, command)
        if message.as_job and isinstance(command, Action):
            check_granted(message.as_job, message.grants, command)
        if not (rights.everywhere("editor") or isinstance(command, OnTokens)):
            coming = (applied(state.estate, each.content) for each in state.revisions.values() if rights.teams)
            for estate in (state.estate, *coming):
                check_command(rights, estate, command, message.looked_up)
    except Refused as refusal:
        return refusal
    return None


def _change(state: Gateway, message: Submit, command: Change) -> None:
    try:
        plan = message.rehearsed or plan_for(
            message.rights,
            state.estate,
            state.live_origins(),
            command,
            message.gone,
            now=state.now,
            zone=state.zone,
            past=message.past,
        )
    except Forbidden as refusal:
        refuse(state, message, str(refusal), refusal.code)
    else:
        _propose(state, message, plan)


def _is_too_large(message: Submit) -> bool:
    may_be_large = isinstance(message.command, Change) or message.command.bulk
    if may_be_large and message.rights.somewhere("editor"):
        return False
    return len(message.command.model_dump_json(exclude_defaults=True).encode()) > MAX_COMMAND_BYTES


def _forward(state: Gateway, message: Submit, action: Action) -> None:
    if _is_too_large(message):
        refuse(state, message, f"a command has at most {MAX_COMMAND_BYTES:,} bytes: give less at a time")
    else:
        _audit(state, message)
        sender = Sender(**dict(message.rights), job=message.as_job, at=state.now) if isinstance(action, Defer) else None
        request = Perform(
            id=message.id,
            by=message.by,
            as_run=message.as_run,
            expires=message.expires,
            action=action,
            sender=sender,
            own_listeners=own_listeners(message.rights, state.estate, action),
        )
        state.send(topics.DEPENDENCIES, request)


def _on_tokens(state: Gateway, message: Submit, command: OnTokens) -> None:
    try:
        if message.expires and message.expires < state.now:
            raise Expired("the command expired before it could be decided")
        if isinstance(command, CreateToken):
            done = access.create(state, command, message.digest, message.by)
        else:
            done = access.revoke(state, command.name)
    except Refused as refusal:
        refuse(state, message, str(refusal), refusal.code)
    else:
        _close(state, _audit(state, message), FullReply(id=message.id, accepted=True, message=done))


def _on_notifications(state: Gateway, message: Submit, command: OnNotifications) -> None:
    if message.as_run is not None:
        refuse(state, message, f"a job's token may not {command.command}", Forbidden.code)
    elif message.expires and message.expires < state.now:
        refuse(state, message, "the command expired before it could be decided", Expired.code)
    else:
        audited = _audit(state, message)
        _close(state, audited, notifications.decide(state, audited, command, message.raised))


def _propose(state: Gateway, message: Submit, plan: Plan) -> None:
    audited = _audit(state, message)
    is_dry = isinstance(message.command, Apply | Rollback) and message.command.dry_run
    if message.rehearsal and not message.rehearsal.reply.accepted:
        plan = replace(plan, refusal=plan.refusal or message.rehearsal.reply.message)
    if plan.refusal or is_dry or not plan.changes:
        if not plan.refusal and not is_dry:
            adoption.note_origins(state, plan.origins)
        summary = plan.refusal or summary_of(plan.changes) + plan.remark + " (dry run: nothing was changed)" * is_dry
        changes = () if plan.refusal else tuple(plan.changes)
        if is_dry:
            changes = tuple(with_some_values(changes, state.estate, plan.revision.put))
        reply = FullReply(
            id=message.id, accepted=not plan.refusal, message=summary, changes=changes, problems=tuple(plan.problems)
        )
        effects = message.rehearsal.effects if message.rehearsal and reply.accepted else None
        _close(state, audited, _with_effects(reply, effects, "would start"))
        return
    audited.revision = number = state.count("revision")
    timed = plan.revision.timed_part(state.estate.jobs)
    state.revisions.put(
        Proposal(number, state.now, plan.revision, timed, plan.origins, plan.changes, plan.problems, plan.remark)
    ).moves = list(moves_of(plan.revision, plan.origins, state.live_origins()))
    asked = {"id": message.id, "by": message.by, "expires": message.expires}
    state.send(
        topics.DEPENDENCIES, Propose(**asked, revision=number, content=plan.revision, is_large=plan.revision.is_large)
    )


def answered(state: Gateway, answer: Answer) -> None:
    reply = answer.reply
    audited, full = state.commands[reply.id], FullReply(**dict(reply))
    if audited.revision is not None:
        proposal = state.revisions[audited.revision]
        proposal.accepted = reply.accepted
        state.revisions.archive(proposal)
        if reply.accepted:
            adoption.adopt(state, proposal)
            details = {"changes": tuple(proposal.changes), "problems": tuple(proposal.problems)}
            message = f"{reply.message}: {summary_of(proposal.changes)}{proposal.remark}"
            full = full.model_copy(update={"message": message, **details})
        state.coming_bodies.clear()
    _close(state, audited, _with_effects(full, answer.effects, "starts"))


def _with_effects(reply: FullReply, effects: Effects | None, verb: str) -> FullReply:
    if effects is None:
        return reply
    message = reply.message
    if effects.starts:
        message += f"; the change {verb} {_some(effects.starts)}"
    if effects.moves_later:
        message += f"; the change of box for {_some(effects.moves_later)} waits until the boxes next start"
    return reply.model_copy(update={"message": message, **dict(effects)})


def _some(names: tuple[str, ...]) -> str:
    more = f" and {'over ' * (len(names) == Effects.most)}{len(names) - _NAMED:,} more" if names[_NAMED:] else ""
    return ", ".join(names[:_NAMED]) + more


def refuse(state: Gateway, message: Submit, reason: str, code: str = Refused.code) -> None:
    audited = _audit(state, message, is_too_large=_is_too_large(message))
    _close(state, audited, FullReply(id=message.id, accepted=False, message=reason, code=code))


def _audit(state: Gateway, message: Submit, *, is_too_large: bool = False) -> Audited:
    bulk = message.command.bulk
    fields = message.command.model_dump(
        mode="json",
        exclude_none=True,
        include={"command", "job"} if is_too_large else None,
        exclude={"load": {"definitions", "origins", "withdrawn", "updates"}, **dict.fromkeys(("expect", *bulk), True)},
    )
    if bulk:
        fields["counts"] = {name: len(getattr(message.command, name)) for name in bulk}
    if message.holds_token:
        fields = json.loads(job_tokens.hidden_in(json.dumps(fields)))
    return state.commands.put(Audited(state.count("command"), message.id, state.now, message.by, fields))


def _close(state: Gateway, audited: Audited, reply: FullReply) -> None:
    if is_deferred(audited.id) and not reply.accepted:
        what = audited.command["command"]
        job = audited.command.get("job") or next(iter(audited.command.get("jobs", ())), "")
        state.send(topics.DEPENDENCIES, DeferredRefused(job=job, verb=what, by=audited.actor, reason=reply.message))
    audited.reply = reply = reply.model_copy(update={"id": given_id(reply.id)})
    state.commands.archive(audited)
    publish(state, reply)


def publish(state: Gateway, reply: Reply) -> None:
    short = Reply(**{name: getattr(reply, name) for name in Reply.model_fields})
    state.replies.archive(Published(state.count("reply"), state.now, short))


def discard(state: Gateway, message: Unreadable) -> None:
    state.junk.archive(Junk(state.count("junk"), state.now, **dict(message)))
