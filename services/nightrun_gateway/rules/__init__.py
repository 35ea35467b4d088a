"""The gateway's decisions."""

from nightrun.core import Core
from nightrun.messages.audit import Record
from nightrun.messages.base import Message, Undecidable
from nightrun.messages.services import Answer, DeferredIsDue, FilesFound
from nightrun_gateway.rules import access, audit, commands, deferred, listings, people
from nightrun_gateway.rules.access import EndPass, IssuePass, RedeemApproval, RedeemLink
from nightrun_gateway.rules.commands import Repeat, Submit, Unreadable
from nightrun_gateway.rules.people import Regroup, SignOn
from nightrun_gateway.rules.state import Gateway


def decide(state: Gateway, message: Message) -> None:
    match message:
        case Submit():
            commands.submit(state, message)
        case DeferredIsDue():
            deferred.submit(state, message)
        case Answer():
            commands.answered(state, message)
        case FilesFound():
            listings.files_found(state, message)
        case IssuePass():
            access.issue(state, message.digest, message.issued, message.token)
        case RedeemLink():
            access.redeem(state, message.link, "link", message.session)
        case RedeemApproval():
            access.redeem(state, message.approval, "approval", message.login)
        case SignOn():
            people.sign_on(state, message)
        case Regroup():
            people.regroup(state, message)
        case EndPass():
            access.end(state, message.digest)
        case Record():
            audit.record(state, message)
        case Repeat():
            commands.publish(state, message.reply)
        case Unreadable():
            commands.discard(state, message)
        case Undecidable(message=Submit() as failed):
            commands.refuse(state, failed, f"a fault in Nightrun stopped it: {message.error}", "fault")


CORE = Core(Gateway, decide)
