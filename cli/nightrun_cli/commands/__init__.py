"""The commands of `nightrun`."""
