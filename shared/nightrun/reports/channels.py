"""What the API says about channels."""

from pydantic import AwareDatetime

from nightrun.model.channels import ChannelKind
from nightrun.model.values import Frozen


class ChannelReport(Frozen):
    channel: str
    kind: ChannelKind | None
    """None if it is not defined, and has lately lost messages for that reason."""
    backlog: int
    oldest: AwareDatetime | None
    delivered: int
    rejected: int
    last_success: AwareDatetime | None
    last_error: str | None
    last_error_at: AwareDatetime | None


class TrialReport(Frozen):
    channel: str
    delivered: bool
    error: str | None
