"""What a token may do: read, act on jobs as well, or change definitions and tokens too."""

from typing import Literal

Role = Literal["viewer", "operator", "admin"]
