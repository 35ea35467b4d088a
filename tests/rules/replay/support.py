"""Prints a simulated night as autorep does, and replays it."""

from datetime import timedelta

from nightrun_cli.autosys.job_report import Event, Summary, lines
from nightrun_simulator.replay.player import replay


def autorep(world, *, detail=False, events=()) -> str:
    """`events` are operators', each as (job, Event)."""

    def stamp(moment):
        return moment and moment.isoformat()

    def summary(name, depth):
        job, box = world.night.jobs[name], world.night.job(name).is_box
        tries = [world.runs[job.run]] if box and job.run else [t for t in world.tries.values() if t.run == job.run]
        found = [event for about, event in events if about == name]
        for number, each in enumerate(tries, 1):
            steps = (("RUNNING", each.started_at), (each.status, each.ended_at))
            found += [Event(status, stamp(at), number) for status, at in steps if at and each.started_at]
        shown = sorted(found, key=lambda event: event.time) if detail else None
        times = stamp(job.started_at), stamp(job.ended_at)
        yield Summary(name, job.status, *times, job.run, job.try_number, job.exit_code, depth, False, shown, "UTC")
        for member in world.night.boxes.members_of(name):
            yield from summary(member, depth + 1)

    top = [name for name in world.night.jobs if not world.night.job(name).box]
    return "\n".join(lines(row for name in top for row in summary(name, 0))) + "\n"


def replayed(folder, definitions, *histories, zone="UTC", tolerance=60):
    path = folder / ("ours.jil" if "insert_" in definitions else "ours.yaml")
    path.write_text(definitions)
    files = [folder / f"history{number}.txt" for number in range(len(histories))]
    for file, text in zip(files, histories, strict=True):
        file.write_text(text)
    return replay([path], files, zone, timedelta(seconds=tolerance))


def yaml_of(jobs, head="") -> str:
    """Each job is the inside of a flow mapping, as for `Batch.jobs`."""
    keys = {name: text if "type: box" in text else f"command: work, {text}" for name, text in jobs.items()}
    return head + "jobs:\n" + "".join(f"  {name}: {{{text}}}\n" for name, text in keys.items())
