"""Users' text on a terminal. Apart from `output`, as AutoSys's programs start without loading click."""

import re


def printable(text: str) -> str:
    """Keeps users' text from moving the cursor or breaking a row."""
    if text.isprintable():
        return text
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: repr(found[0])[1:-1], text)
