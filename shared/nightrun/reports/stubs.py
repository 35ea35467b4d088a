"""Writes `as_json.py`, so that the CLI has the reports' types without the time it takes to import pydantic."""

import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from nightrun.reports import backfills, calendars, capacity, deadlines, forecast, jobs, shift, windows

READ_BY_THE_CLI = (
    backfills.BackfillReport,
    calendars.CalendarReport,
    calendars.MonthsReport,
    capacity.AgentReport,
    deadlines.DeadlineReport,
    deadlines.PathStep,
    forecast.ForecastRun,
    capacity.QueueReport,
    capacity.ResourceReport,
    jobs.DeferredReport,
    jobs.Depends,
    jobs.GivenCommand,
    jobs.MemberRun,
    jobs.GlobalReport,
    jobs.JobCondition,
    jobs.JobReport,
    jobs.NoticeReport,
    jobs.RunWithTries,
    jobs.Why,
    shift.ShiftReport,
    windows.WindowReport,
)
_HEAD = '''"""The reports as `json.loads` gives them, for the type checker. `make docs` writes this file."""

# fmt: off
# ruff: noqa: UP013
from typing import TypedDict

'''
_PLAIN = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def text() -> str:
    shapes = models_json_schema([(report, "serialization") for report in READ_BY_THE_CLI])[1]["$defs"]

    def type_of(shape: dict[str, Any]) -> str:
        if "$ref" in shape:
            name: str = shape["$ref"].rpartition("/")[2]
            return name if "properties" in shapes[name] else type_of(shapes[name])
        if "anyOf" in shape:
            return " | ".join(dict.fromkeys(map(type_of, shape["anyOf"])))
        if shape["type"] == "array":
            return f"list[{type_of(shape['items'])}]"
        if shape["type"] == "object":
            return f"dict[str, {type_of(shape['additionalProperties'])}]"
        return _PLAIN[shape["type"]]

    lines = []
    for name, shape in shapes.items():
        if "properties" in shape:
            fields = (f'    "{key}": "{type_of(field)}",\n' for key, field in shape["properties"].items())
            lines.append(f'{name} = TypedDict("{name}", {{\n{"".join(fields)}}})\n')
    return _HEAD + "\n".join(lines)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(text(), encoding="utf-8")
