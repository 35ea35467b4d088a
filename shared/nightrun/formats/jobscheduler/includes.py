"""Files that a definition draws on, and the parameters in them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nightrun.formats.common.limits import MAX_XML_INCLUDES
from nightrun.formats.common.source import Fault
from nightrun.formats.jobscheduler.draft import Draft, required
from nightrun.formats.jobscheduler.tree import Element, root_of
from nightrun.formats.jobscheduler.vocabulary import unknown_words

_ALL_PARAMETERS = (None, "params", "params/*", "params/param")


def included(draft: Draft, include: Element) -> Path | None:
    """None, with the reason in the draft, unless it is a file in the live folder."""
    draft.includes += 1
    if draft.includes > MAX_XML_INCLUDES:
        raise Fault(include.line, "too-large", f"there are more than {MAX_XML_INCLUDES} includes, or they form a loop")
    if written := include.get("live_file"):
        path = draft.root / str(draft.reference(written))
    else:
        written = required(include, "file")
        # `file` is relative to JobScheduler's own folder, of which only config/live is at hand.
        _, live, rest = written.replace("\\", "/").rpartition("config/live/")
        path = draft.root / rest if live else draft.path.parent / rest
    draft.findings.looks_at(path)
    if not is_inside(draft, path):
        draft.unsupported(f"<include> of {written}, which is outside the live folder,")
    elif not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where it may not look)
        draft.unsupported(f"<include> of {written}, which is missing,")
    else:
        return path
    return None


def is_inside(draft: Draft, path: Path) -> bool:
    """Links are followed: what is read here is shown to everybody who may see definitions."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(draft.root))


@contextmanager
def blamed_on(line: int, path: Path) -> Iterator[None]:
    """A fault in another file is a fault of the definition that needs it."""
    try:
        yield
    except Fault as fault:
        raise Fault(line, fault.code, f"in {path.name}{f':{fault.line}' if fault.line else ''}: {fault}") from None


def checked_root(path: Path, tag: str) -> Element:
    root = root_of(path)
    if root.tag != tag:
        raise Fault(root.line, "bad-value", f"it must hold <{tag}>, not <{root.tag}>")
    for element, message in unknown_words(root):
        raise Fault(element.line, "unknown-key", message)
    return root


def parameters(draft: Draft, lists: list[Element]) -> dict[str, str]:
    found = {}
    for element in (element for params in lists for element in params.children()):
        if element.tag == "param":
            found[required(element, "name")] = element.attributes.get("value", element.text)
        elif element.tag == "copy_params":
            draft.unsupported("<copy_params>")
        elif element.tag == "include":
            found |= _included_parameters(draft, element)
    return found


def _included_parameters(draft: Draft, include: Element) -> dict[str, str]:
    if ((include.get("node") or "").strip("/") or None) not in _ALL_PARAMETERS:
        draft.unsupported(f"<include> of only the node {include.get('node')}")
    elif path := included(draft, include):
        with blamed_on(include.line, path):
            return parameters(draft, [checked_root(path, "params")])
    return {}
