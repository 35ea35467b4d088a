"""The manual names only pages, commands and options that exist, and its definitions load."""

import re
from pathlib import Path

import click
import pytest
import yaml
from click.testing import CliRunner

from nightrun_cli.main import nightrun

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples/bank/README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]
MANUAL = "\n".join(page.read_text() for page in PAGES)
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def definitions():
    for page in PAGES:
        for number, (language, text) in enumerate(BLOCK.findall(page.read_text())):
            if text.startswith("insert_job"):
                yield f"{page.stem}-{number}.jil", text
            elif language == "yaml" and not {"services", "definitions"} & set(yaml.safe_load(text)):
                yield f"{page.stem}-{number}.yaml", text


def commands(group):
    for command in group.commands.values():
        yield command
        if isinstance(command, click.Group):
            yield from commands(command)


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    listed, pages = prose(docs / "README.md"), set(docs.rglob("*.md")) - {docs / "README.md"}
    assert [page.name for page in pages if f"({page.relative_to(docs)})" not in listed] == []


def test_every_command_is_in_the_manual():
    assert [name for name in nightrun.commands if not re.search(rf"(`|nightrun ){name}\b", MANUAL)] == []


def test_the_manual_gives_commands_only_options_that_they_have():
    wrong = []
    for name, rest in re.findall(r"(?:`|^|\$ )nightrun ([a-z][a-z-]*)([^`\n|;#]*)", MANUAL, re.MULTILINE):
        command = nightrun.commands[name]
        family = [command, *(commands(command) if isinstance(command, click.Group) else ())]
        known = {flag for each in family for option in each.params for flag in (*option.opts, *option.secondary_opts)}
        wrong += [f"{name} {flag}" for flag in re.findall(r"--[a-z-]+", rest.partition("&&")[0]) if flag not in known]
    assert wrong == []


def test_the_contributors_pages_name_only_paths_that_exist():
    text = "".join(map(prose, (ROOT / "docs/development").glob("*.md")))
    paths = re.findall(r"`((?:shared|services|cli|infra|tests)/[\w./]*)`", text)
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(("name", "text"), [pytest.param(*each, id=each[0]) for each in definitions()])
def test_an_example_has_no_error(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    result = CliRunner().invoke(nightrun, ["check", str(tmp_path / name)])
    assert result.exit_code == 0, result.output
