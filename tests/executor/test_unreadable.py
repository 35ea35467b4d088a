import json

from executor.rig import PEER
from nightrun.topics import LOCKS
from nightrun.version import VERSION


def test_a_start_with_an_unknown_field_fails_once_and_says_to_upgrade(agent):
    order = agent.order("touch ran")
    fields = json.loads(order.encode().partition(" ")[2])
    fields["specification"] |= {"sandbox": "private words", "watch": {"file": "a", "depth": 2}}
    link = agent.links[LOCKS].link(PEER)
    link.kept += [f"Start {json.dumps(fields)}"] * 2
    link.sent += 2
    assert agent.run("true").exit_code == 0
    ended = agent.result(order.try_id)
    assert (ended.outcome, agent.about(order.try_id)) == ("not_started", ["Ended"])
    advice = "which cannot read this start's sandbox, watch.depth: upgrade the agent"
    assert ended.detail == f"agent localhost has Nightrun {VERSION}, {advice}"
    assert not (agent.home / "ran").exists()
    assert "private words" not in agent.log
