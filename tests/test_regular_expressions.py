"""Early releases of Python 3.11, such as Debian 12's, match possessive quantifiers and atomic groups wrongly."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("shared", "services", "cli", "infra", "examples", "benchmarks")
ESCAPE_OR_SET = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", re.DOTALL)
RISKY = re.compile(r"[*+?]\+|\{[0-9,]+\}\+|\(\?>")


def written(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value if isinstance(part, ast.Constant) else "0" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) else None


def risky_lines(source):
    """Looks at what is given to `re`, and at raw strings of one line, from which patterns are put together."""
    lines, found = source.encode().splitlines(), set()
    for node in ast.walk(ast.parse(source)):
        candidates = []
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("re.") and node.args:
            candidates = list(ast.walk(node.args[0]))
        elif written(node) and node.lineno == node.end_lineno:
            candidates = [node] if re.match(rb"[fb]?r", lines[node.lineno - 1][node.col_offset :]) else []
        for candidate in candidates:
            text = written(candidate) or ""
            if RISKY.search(ESCAPE_OR_SET.sub("x", text if isinstance(text, str) else text.decode("latin-1"))):
                found.add(candidate.lineno)
    return sorted(found)


@pytest.mark.parametrize(
    "source", [r'A = r"\s*+x"', 're.match("(?>a|ab)c", t)', 'A = rf"(?:{B})++"', 're.compile(rb"a{2,}+")', 'A = r"a?+"']
)
def test_the_search_finds_each_form(source):
    assert risky_lines(source) == [1]


@pytest.mark.parametrize("source", [r'A = r"\++"', 'A = r"[*+]+"', 'sign == "++"', r'A = r"\(?>"'])
def test_the_search_passes_what_only_looks_like_one(source):
    assert risky_lines(source) == []


def test_no_pattern_has_a_possessive_quantifier_or_an_atomic_group():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py") if ".venv" not in path.parts]
    assert len(files) > 100
    assert [f"{path}:{line}" for path in files for line in risky_lines(path.read_text())] == []
