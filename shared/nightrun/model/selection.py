"""What one command may do to several jobs."""

from typing import Literal

MOST_JOBS_AT_ONCE = 100
VerbForEach = Literal[
    "hold", "off-hold", "ice", "off-ice", "noexec", "off-noexec", "start", "force-start", "kill", "cancel", "set-status"
]  # fmt: skip
