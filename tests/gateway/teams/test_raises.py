from nightrun.messages.commands import RaiseEvent
from nightrun.model.estate import Definitions
from nightrun.model.rights import Rights
from nightrun.rights.commands import own_listeners

LISTENER = {"command": "x", "on_event": "GO"}
ESTATE = Definitions(
    teams={"pay": {"jobs": ["PAY_*"], "events": ["GO"]}, "hr": {"jobs": ["HR_*"]}},
    jobs={
        **dict.fromkeys(("PAY_A", "HR_A", "nobodys"), LISTENER),
        "PAY_MIXED": {"type": "box", "on_event": "GO"},
        "HR_GUEST": {"command": "x", "box": "PAY_MIXED"},
    },
)


def test_a_raise_gives_any_parameter_only_to_jobs_that_its_sender_could_start():
    command = RaiseEvent(event="GO", params={"DB_HOST": "x"})
    assert own_listeners(Rights.of("operator", ["pay"]), ESTATE, command) == ("PAY_A",)
    assert own_listeners(Rights.of("operator"), ESTATE, command) is None
