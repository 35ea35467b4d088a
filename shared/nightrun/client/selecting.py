"""Selectors over notifications."""

import logging

from nightrun.errors import NightrunError, did_you_mean
from nightrun.messages.events import PROPERTIES
from nightrun.selectors import Selector, SelectorError, parse_selector

log = logging.getLogger("nightrun.client")


def selector_of(text: str) -> Selector:
    """JMS allows any identifier, so one that no notification has is only warned of."""
    try:
        selector = parse_selector(text)
    except SelectorError as error:
        raise NightrunError(str(error)) from None
    for name in sorted(selector.names.difference(PROPERTIES)):
        log.warning("A notification has no property %s, so it is always NULL%s", name, did_you_mean(name, PROPERTIES))
    return selector
