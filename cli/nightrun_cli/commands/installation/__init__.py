"""Commands that start, stop, check and back up an installation."""
