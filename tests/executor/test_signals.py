from nightrun.messages.agent import Signal


def test_a_signal_reaches_only_the_processes_of_its_try(agent, tmp_path):
    (program := tmp_path / "program").write_text(
        "trap 'echo heard; exit 0' USR1\necho ready\nwhile :; do sleep 0.05; done\n"
    )
    meant, other = (agent.start(f"sh {program}") for _ in range(2))
    for try_id in (meant, other):
        while not agent.read(try_id).data:
            pass
    agent.send(Signal(try_id=meant, signals=("USR1",)), Signal(try_id="9-9-9", signals=("KILL",)))
    assert (agent.result(meant).exit_code, agent.read(meant).data) == (0, b"ready\nheard\n")
    assert other not in agent.results
    agent.kill(other)
    assert agent.result(other).outcome == "killed"
