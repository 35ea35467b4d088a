"""Reads a file's `notify` list."""

from nightrun.formats.common.findings import Findings
from nightrun.formats.common.shapes import shape_of
from nightrun.formats.common.source import Place
from nightrun.formats.common.validation import validate
from nightrun.formats.yaml.nodes import locate, plain
from nightrun.formats.yaml.tree import Null, Sequence
from nightrun.model.channels import Rules


def define_rules(findings: Findings, written: object, place: Place) -> None:
    name = place.source.absolute
    if not findings.claim("notify", name, place):
        return
    if isinstance(written, Null):
        findings.define("notify", name, Rules())
    elif not isinstance(written, Sequence):
        findings.error(place, "bad-value", "notify: must be a list of rules, each with `when` and `to`")
    else:
        layout = [line - place.line for line in written.lines]
        rules, flaws = validate("notify", {"rules": plain(written, shape_of(Rules).at("rules")), "layout": layout})
        for path, code, message in flaws:
            at, key = locate(place, written, path[1:])
            findings.error(at, code, ": ".join(filter(None, ("notify", key, message))))
        if not flaws:
            findings.define("notify", name, rules)
