"""What simulated jobs are given, and what they write."""

from nightrun_simulator.agents import Behaviour


def given_to(batch, job, variable):
    """A list that will get the variable's value in each try of the job."""
    seen, agents = [], batch.world.agents
    begin = agents.begin

    def note(agent, try_id, spec, began):
        if spec.job == job:
            seen.append(spec.env.get(variable))
        return begin(agent, try_id, spec, began)

    agents.begin = note
    return seen


def writes(batch, job, *tries):
    """Each try is the values that it writes, or the exit code with which it fails. The last repeats."""
    batch._behaviour[job] = [
        Behaviour(exit=each) if isinstance(each, int) else Behaviour(writes=each) for each in tries
    ]
