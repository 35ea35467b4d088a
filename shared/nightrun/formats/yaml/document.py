"""Reads a YAML or JSON file that is one model, such as a scenario."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from nightrun.errors import NightrunError
from nightrun.formats.common.files import text_of
from nightrun.formats.common.findings import Enough, Findings
from nightrun.formats.common.shapes import shape_of
from nightrun.formats.common.source import Fault, Place, Source
from nightrun.formats.common.validation import KeyPath, flaws_in
from nightrun.formats.yaml.nodes import locate, plain
from nightrun.formats.yaml.tree import documents

Model = TypeVar("Model", bound=BaseModel)


def root_of(path: Path) -> object:
    """Of a file that `read_document` has read."""
    return next(iter(documents(Source.at(path), text_of(path), Findings())), None)


def place_in(source: Source, root: object, keys: KeyPath) -> Place:
    return locate(Place(source, 1), root, keys)[0]


def read_document(path: Path, model: type[Model]) -> Model:
    """Raises NightrunError with the file, line and cause of each fault."""
    source, findings = Source.at(path), Findings()
    with suppress(Enough):
        try:
            roots = documents(source, text_of(path), findings)
            if not roots and not any(field.is_required() for field in model.model_fields.values()):
                return model()
            if len(roots) != 1:
                raise Fault(0, "syntax", "the file must hold one YAML document")
            document = model.model_validate(plain(roots[0], shape_of(model)))
            if not findings.errors:
                return document
        except Fault as fault:
            findings.error(Place(source, fault.line), fault.code, str(fault))
        except ValidationError as error:
            for keys, code, message in flaws_in(error, shape_of(model)):
                place, key = locate(Place(source, 1), roots[0], keys)
                findings.error(place, code, f"{key}: {message}" if key else message)
    raise NightrunError("\n".join(map(str, findings.problems())))
