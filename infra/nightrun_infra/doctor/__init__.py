"""The checks of `doctor` that need no gateway."""
