"""Which Nightrun this is."""

from importlib.metadata import version

VERSION = version("nightrun")
