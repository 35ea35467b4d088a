"""What ties the sign-on provider's answer to one browser's attempt."""

from typing import NamedTuple


class Challenge(NamedTuple):
    redirect_uri: str
    state: str
    nonce: str
    verifier: str
