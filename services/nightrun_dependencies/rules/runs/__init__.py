"""A run's way from its submission to its result."""
