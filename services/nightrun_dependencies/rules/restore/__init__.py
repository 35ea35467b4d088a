"""Between a restore and the `resume` that confirms it."""
