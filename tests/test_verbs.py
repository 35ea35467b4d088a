"""Names the step that was forgotten when a verb was added. mypy finds a missing rule."""

import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from nightrun.errors import NightrunError
from nightrun.messages import commands
from nightrun.messages.commands import BY_VERB, Action, Command, Envelope, Verb
from nightrun.model.grants import Grant
from nightrun_cli.commands.verbs import NOT_FIELDS, fields_of
from nightrun_cli.main import nightrun

MANUAL = Path(__file__).parents[1] / "docs"
DECLARED = [
    kind
    for kind in vars(commands).values()
    if isinstance(kind, type) and issubclass(kind, Verb) and "command" in kind.model_fields
]
NOT_IN_THE_CLI = {"override", "subscribe"}
"""`jil` and the client library send these."""
IN_ANOTHER_FORM = {
    "set": {"assignment"},
    "import-state": {"files", "zone", "dates", "instance", "dry_run"},
    "instance-status": {"instance", "job", "status", "end", "exit_code"},
}
"""The CLI works their fields out from these."""


@pytest.mark.parametrize("kind", DECLARED)
def test_a_verb_is_in_a_union(kind):
    assert kind in get_args(Command), f"name {kind.__name__} in a union at the end of messages/commands.py"
    for verb in get_args(kind.model_fields["command"].annotation):
        assert BY_VERB[verb] is kind, f"two classes have the verb {verb}"


@pytest.mark.parametrize("kind", [*DECLARED, Envelope])
def test_a_verb_and_its_fields_are_described(kind):
    assert kind.__doc__, f"give the class {kind.__name__} a docstring"
    bare = [name for name, field in kind.model_fields.items() if name != "command" and not field.description]
    assert not bare, f"put a docstring under these fields of {kind.__name__}: {bare}"


@pytest.mark.parametrize("verb", sorted(BY_VERB.keys() - NOT_IN_THE_CLI))
def test_a_verb_is_in_the_cli_and_its_manual(verb):
    assert verb in nightrun.commands, f'add verb("{verb}", ...) to COMMANDS in cli/nightrun_cli/commands/actions.py'
    page = (MANUAL / "reference/commands.md").read_text()
    assert re.search(f"`{verb}[ `]", page), f"add a row for `{verb}` to docs/reference/commands.md"


@pytest.mark.parametrize("verb", [verb for verb, kind in BY_VERB.items() if kind in get_args(Action)])
def test_the_cli_has_an_argument_or_option_for_each_field(verb):
    if command := nightrun.commands.get(verb):
        given = {parameter.name for parameter in command.params} - set(NOT_FIELDS)
        fields = {field.alias or name for name, field in BY_VERB[verb].model_fields.items()} - {
            "command",
            "comment",
            "expect",
        }
        assert given == IN_ANOTHER_FORM.get(verb, fields), f"the CLI's {verb} must match its class's fields"


def test_a_job_can_be_granted_only_what_an_operator_may_do():
    open_to_operators = {
        verb for verb, kind in BY_VERB.items() if kind in get_args(Action) and kind.needs_role == "operator"
    }
    assert set(get_args(Grant)) - open_to_operators == {"status"}


def test_exact_is_refused_without_what_if():
    """Or else an operator who meant to look ahead would act."""
    with pytest.raises(NightrunError, match="only with --what-if"):
        fields_of("hold load --exact")
    assert fields_of("hold load --what-if --exact") == fields_of("hold load")


def test_the_cli_starts_without_the_classes_of_the_verbs():
    """That is why a verb has a line of its own there: importing pydantic would slow every command."""
    code = "import sys, nightrun_cli.main; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
