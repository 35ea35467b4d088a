"""The roles, each of which includes those before it."""

from typing import Literal, get_args

Role = Literal["viewer", "operator", "editor", "admin"]
"""To read; also to act on jobs; also to change definitions; also to manage tokens and teams."""
ROLES: tuple[Role, ...] = get_args(Role)


def includes(held: Role | None, needed: Role) -> bool:
    return held is not None and ROLES.index(held) >= ROLES.index(needed)


def holders_of(needed: Role) -> str:
    """For a refusal: "an admin's or an editor's"."""
    return " or ".join(f"an {role}'s" for role in reversed(ROLES) if includes(role, needed))
