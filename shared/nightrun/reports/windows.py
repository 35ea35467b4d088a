"""When each window is open."""

from pydantic import AwareDatetime

from nightrun.model.values import Frozen


class WindowReport(Frozen):
    window: str
    zone: str
    """The installation's, if it has none of its own."""
    description: str | None
    open: bool = False
    next_opening: AwareDatetime | None = None
    next_closing: AwareDatetime | None = None
    problem: str | None = None
    """Why it cannot be worked out, and so counts as closed."""
