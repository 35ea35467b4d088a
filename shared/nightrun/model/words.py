"""The base of the sets of words that rows and messages hold, such as statuses."""

from enum import StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING


class Word(StrEnum):
    if not TYPE_CHECKING:
        # Pydantic reads it for each word that it writes, and Enum's own takes two calls in Python.
        value = property(attrgetter("_value_"))
