"""Between a YAML tree and a model: the data to validate, and the line of what is at fault."""

from nightrun.formats.common.shapes import Shape
from nightrun.formats.common.source import Place
from nightrun.formats.common.validation import KeyPath
from nightrun.formats.yaml.tree import Mapping, Null, Sequence


def plain(node: object, shape: Shape) -> object:
    """Settles each null: no value where one is optional, the default of any other field, and elsewhere text.

    One value where a list is wanted is a list of one.
    """
    if isinstance(node, Mapping) and shape.items:
        return [plain(node, shape.items)]
    if isinstance(node, Mapping):
        fields = shape.fields or {}
        return {
            key: value if type(value) is str and key in shape.texts else plain(value, shape.at(key))
            for key, value in node.items()
            if not (type(value) is Null and key in fields and not fields[key].optional)
        }
    if isinstance(node, Sequence):
        return [plain(item, shape.at(0)) for item in node]
    if isinstance(node, Null):
        return None if shape.optional else {} if shape.fields else str(node)
    if shape.items and isinstance(node, str) and "," not in node:
        return [node]
    return shape.choices.get(node.lower(), node) if shape.choices and isinstance(node, str) else node


def locate(place: Place, node: object, path: KeyPath) -> tuple[Place, str]:
    line = place.line
    for key in path:
        if isinstance(node, Mapping) and isinstance(key, str) and key in node:
            line, node = node.lines[key], node[key]
        elif isinstance(node, Sequence) and isinstance(key, int) and key < len(node):
            node, line = node[key], node.lines[key]
        elif key != 0:
            break
    return Place(place.source, line), ".".join(key for key in path if isinstance(key, str))
