"""A rotation with the commands and variables of docker-compose.yml. `make test-rotation` runs it."""

import json

from deploy import test_compose_processes as stack

containers, agent_on_the_host = stack.containers, stack.agent_on_the_host


def test_the_agent_on_the_host_follows_a_rotation_of_the_authority(containers, agent_on_the_host):
    for step in ("add", "switch", "retire"):
        assert json.loads(containers.run("cli", "authority", step, "--json"))["agents_behind"] == []
    assert stack.run(containers, "far") == "from afar\n"
