"""How a box runs its members."""
