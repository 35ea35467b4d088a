"""The token that a job's process gets. It names a run, and is worth nothing once that run is over."""

import hashlib
import hmac
import re

LEAD = r"run\.([0-9]{1,18})\."
"""The pattern of what comes before the signature, which is in hexadecimal."""
SIGNATURE_LENGTH = 64
MAX_LENGTH = len("run..") + 18 + SIGNATURE_LENGTH

_TOKEN = re.compile(f"{LEAD}[0-9a-f]{{{SIGNATURE_LENGTH}}}")


def token_of(run: int, secret: str) -> str:
    return f"run.{run}.{hmac.new(secret.encode(), str(run).encode(), hashlib.sha256).hexdigest()}"


def run_of(token: str, secret: str) -> int | None:
    found = _TOKEN.fullmatch(token)
    return int(found[1]) if found and hmac.compare_digest(token, token_of(int(found[1]), secret)) else None


def is_in(text: str) -> bool:
    return _TOKEN.search(text) is not None


def hidden_in(text: str) -> str:
    return _TOKEN.sub(r"run.\1.***", text)
