from datetime import UTC, datetime
from itertools import count
from textwrap import dedent

import pytest

from nightrun.formats.load import read
from nightrun.messages.commands import Apply, parse_command
from nightrun.messages.replies import Reply
from nightrun.messages.services import Answer
from nightrun.model.rights import Rights
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.state import Gateway

NOW = datetime(2027, 3, 1, tzinfo=UTC)
ESTATE = """
teams:
  pay:
    jobs: [PAY_*, BOTH_*]
    application: payroll
    agents: [pay*, both]
    owners: payrun
    secrets: PAY_*
    folders: /srv/pay
    <<: {globals: PAY_*, events: PAY_*, chains: PAY_*, queues: PAY_*, locks: PAY_*, resources: PAY_*,
              calendars: PAY_*, channels: PAY_*, boards: PAY_*}
  hr:
    jobs: [HR_*, BOTH_*]
    application: people
    agents: [hr*, both]
    owners: hrrun
    secrets: [HR_*, /etc/hr/*]
    <<: {globals: HR_*, events: HR_*, chains: HR_*, queues: HR_*, locks: HR_*, resources: HR_*, calendars: HR_*,
         channels: HR_*, boards: HR_*}
agents: {both: {slots: 4}, pay1: {}}
queues:
  HR_Q: {providers: {hr1: {}}}
  PAY_Q: {providers: {pay1: {}}}
  PAY_LENT: {providers: {pay1: {}}}
  PAY_LIMIT: {limit: 1}
resources: {HR_TAPES: {units: [hr_drive]}, PAY_TAPES: {units: [pay_drive]}}
channels:
  mail: {email: {smtp: "smtp://mail"}}
  HR_CHAT: {webhook: {url: "https://chat"}}
jobs:
  PAY_BOX: {type: box, queue: PAY_Q}
  member: {command: work, box: PAY_BOX, owner: payrun}
  PAY_MIXED: {type: box}
  HR_GUEST: {command: work, box: PAY_MIXED}
  PAY_A: {command: work, agent: pay1, owner: payrun}
  wages: {command: work, labels: {application: payroll}}
  HR_BOX: {type: box}
  HR_A: {command: work, queue: PAY_LENT}
  BOTH_A: {command: work}
  nobodys: {command: work}
chains:
  PAY_CHAIN: {steps: {one: {job: PAY_A}}}
  HR_CHAIN: {steps: {one: {job: HR_A}}}
"""


class Desk:
    """The gateway's rules, with a dependencies service that accepts everything."""

    def __init__(self, folder):
        self.state, self.folder, self._ids = Gateway("UTC", 1), folder, count()
        self.answers = True

    def give(self, rights, command, **fields):
        if isinstance(command, dict):
            command = parse_command({"id": "x"} | command)[1]
        submit = Actor("someone").having(rights).submits(str(next(self._ids)), command, None)
        CORE.decide(self.state, submit.model_copy(update=fields), NOW)
        if submit.id in self.state.commands and self.answers:
            CORE.decide(self.state, Answer(reply=Reply(id=submit.id, accepted=True, message="done")), NOW)
        return self.state.commands.written[submit.id].reply

    def apply(self, rights, text, file="pay", **options):
        path = self.folder / f"{file}.{'jil' if '_job:' in text or '_box:' in text else 'yaml'}"
        path.write_text(dedent(text))
        load, problems = read([path])
        assert [str(problem) for problem in problems if problem.severity == "error"] == []
        return self.give(rights, Apply(load=load, **options))


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    reply = desk.apply(Rights.of("admin"), ESTATE, file="estate")
    assert reply.accepted, reply
    return desk
