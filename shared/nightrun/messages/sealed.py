"""A reply on a topic that several teams read. Its text may tell of a job's definition, so only its sender can."""

import base64
import hmac
from typing import Self

from cryptography.fernet import Fernet, InvalidToken

from nightrun.messages.replies import Reply
from nightrun.model.values import Frozen


class SealedReply(Frozen):
    id: str
    accepted: bool
    code: str
    sealed: str | None = None
    """The whole reply, encrypted with Fernet. The key is the HMAC-SHA256 of the word `reply` under the command's token.

    It is missing if the command had no token.
    """

    @classmethod
    def of(cls, reply: Reply, token: str | None) -> Self:
        text = reply.model_dump_json(include=set(Reply.model_fields), exclude_none=True)
        sealed = _cipher(token).encrypt(text.encode()).decode() if token else None
        return cls(id=reply.id, accepted=reply.accepted, code=reply.code, sealed=sealed)

    def opened(self, token: str) -> Reply | None:
        """None if it answers a command that had another token."""
        try:
            return Reply.model_validate_json(_cipher(token).decrypt(self.sealed or ""), extra="ignore")
        except InvalidToken:
            return None


def _cipher(token: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hmac.digest(token.encode(errors="replace"), b"reply", "sha256")))
