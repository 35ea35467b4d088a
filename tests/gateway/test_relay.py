from pathlib import Path

import pytest

from nightrun.formats.load import load_or_refuse
from nightrun.messages.base import decode
from nightrun.messages.commands import Apply, parse_command
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.intake.relay import line_of
from nightrun_gateway.rules.access import RevokeToken
from nightrun_gateway.rules.commands import Ping, Unreadable

BANK = Path(__file__).parents[2] / "examples" / "bank"


def relayed(command):
    submit = Actor("ann", "admin").submits("1", command, None).model_copy(update={"gone": {"jobs": ("old",)}})
    return decode(line_of(submit)) == submit


def test_an_estate_reaches_the_deciding_gateway_unchanged():
    assert relayed(Apply(load=load_or_refuse([BANK], []), prune=True))


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "rerun", "job": "box", "from": "load"},
        {"command": "override", "job": "load", "keys": {"condition": None}},
        {"command": "hold", "job": "load"},
        {"command": "ack", "all": True},
    ],
)
def test_a_command_reaches_the_deciding_gateway_unchanged(fields):
    assert relayed(parse_command({"id": "1"} | fields)[1])


def test_the_gateways_own_commands_are_relayed_too():
    assert relayed(Ping())
    assert relayed(RevokeToken(name="ann"))


@pytest.mark.parametrize("token", ["nr_" + "x" * 43, "run.7." + "ab" * 32])
def test_a_dead_letter_keeps_no_token_in_its_text_or_its_error(token):
    letter = Unreadable.of(f"Ready {{'env': '{token}'}}", f"input_value='{token}'")
    assert token[-20:] not in letter.encode()
