"""Builds JS7's JSON."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile


def block(*instructions):
    return {"instructions": list(instructions)}


def run(job, **more):
    return {"TYPE": "Execute.Named", "jobName": job, **more}


def fork(*branches, **more):
    return {"TYPE": "Fork", "branches": [{"id": str(n), "workflow": block(b)} for n, b in enumerate(branches)], **more}


def attempt(body, *catch, **more):
    return {"TYPE": "Try", "try": block(body), "catch": block(*catch), **more}


def lock(name, *body, count=None):
    return {"TYPE": "Lock", "demands": [{"lockName": name, "count": count}], "lockedWorkflow": block(*body)}


def when(predicate, then, otherwise):
    return {"TYPE": "If", "predicate": predicate, "then": block(then), "else": block(otherwise)}


def shell(script="work", executable=None, **more):
    return {"executable": {"TYPE": "ShellScriptExecutable", "script": script, **(executable or {})}, **more}


def workflow(*instructions, **jobs):
    return json.dumps(block(*instructions) | {"jobs": {n: shell(parallelism=9) for n in "abc"} | jobs}, indent=1)


def zipped(contents):
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, json.dumps(content, indent=1) if isinstance(content, dict) else content)
    return packed.getvalue()


def schedule(workflow, *calendars, **more):
    automatic = {"planOrderAutomatically": True, "submitOrderToControllerWhenPlanned": True}
    return {"workflowNames": [workflow], "calendars": list(calendars), **automatic, **more}


def assigned(calendar, *periods, **more):
    periods = [{"singleStart": period} if isinstance(period, str) else period for period in periods]
    return {"calendarName": calendar, "timeZone": "Etc/UTC", "periods": periods, **more}


WEEKDAYS = {"type": "WORKINGDAYSCALENDAR", "includes": {"weekdays": [{"days": [1, 2, 3, 4, 5]}]}}
