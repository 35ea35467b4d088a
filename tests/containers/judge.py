"""The verdict on a batch: what its jobs wrote, against what the scheduler says of them."""

from collections.abc import Collection, Iterator, Sequence

from chaos.ledger import Line


def harm(
    jobs: Collection[str], lines: Sequence[Line], tries: Sequence[dict], alarms: Sequence[dict], may_be_lost: bool
) -> Iterator[str]:
    """A job may be lost only with the container that it runs in, and then an alarm must say so."""
    alarmed = {alarm["job"] for alarm in alarms if (alarm["type"], alarm["reason"]) == ("ERROR", "lost")}
    for job in jobs:
        written = [line.word for line in lines if line.name == job]
        told = [(each["status"], each["cause"]) for each in tries if each["job"] == job]
        if written.count("begin") > 1 or len(told) > 1:
            yield f"{job} ran twice: it wrote {written}, and its tries are {told}"
        elif told == [("FAILURE", "lost")]:
            if not may_be_lost:
                yield f"{job} was lost"
            elif job not in alarmed:
                yield f"{job} was lost in silence"
        elif [status for status, _ in told] != ["SUCCESS"] or written != ["begin", "end"]:
            yield f"{job} wrote {written}, and its tries are {told}"
