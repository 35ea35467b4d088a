"""What a change of definitions would do to an estate."""
