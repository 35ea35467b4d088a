"""The process that runs a home's programs, and how `up` and `down` deal with it."""
