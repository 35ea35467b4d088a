"""The command lines that change something. A scenario's steps are read by the very same parser."""

import shlex
from collections.abc import Callable
from typing import Any

import click

from nightrun.errors import NightrunError, did_you_mean

Fields = dict[str, Any]
NOT_FIELDS = ("comment", "as_json", "wait", "what_if", "exact", "drain")
_VERBS: dict[str, "Verb"] = {}


class Verb(click.Command):
    """Its function turns arguments into a command's fields, and `send` does something with them."""

    def __init__(self, *args: Any, send: Callable[..., None], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._send = send
        self.params.append(click.Option(["--comment", "-m"], metavar="TEXT", help="Why; it is kept with the command."))
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the reply as JSON."))
        _VERBS[self.name or ""] = self

    def fields(self, context: click.Context, **more: object) -> Fields:
        assert self.callback
        if context.params.get("exact") and not context.params["what_if"]:
            raise click.UsageError("--exact goes only with --what-if", context)
        own = {name: value for name, value in context.params.items() if name not in NOT_FIELDS} | more
        fields = {"command": self.name, "comment": context.params["comment"]} | context.invoke(self.callback, **own)
        return {key: value for key, value in fields.items() if value is not None}

    def invoke(self, ctx: click.Context) -> None:
        self._send(self.fields(ctx), ctx.params)


def fields_of(line: str) -> Fields:
    try:
        name, *words = shlex.split(line)
        if name not in _VERBS:
            raise NightrunError(f"{name} is not a command that changes anything{did_you_mean(name, _VERBS)}")
        with _VERBS[name].make_context(name, words, help_option_names=[]) as context:
            return _VERBS[name].fields(context)
    except click.UsageError as error:
        raise NightrunError(error.format_message()) from None
    except ValueError as error:
        raise NightrunError(f"this is not a command line: {error}") from None
