"""Where SQL stands, what it may read, and that its statuses are those of the model."""

import ast
import re
from importlib.resources import files
from pathlib import Path

from nightrun.model.status import FAILURES, IN_LINE, RESULTS, OrderStatus, Status
from nightrun.reports import as_json, stubs
from nightrun.runtime.postgres.database import migrations

GATEWAY, QUERIES, SIMULATOR = (Path(str(files(f"nightrun_{name}"))) for name in ("gateway", "queries", "simulator"))
STATUS = "'({})'".format("|".join({*Status, *OrderStatus}))


def found_in(folder, pattern):
    """In the strings of its modules."""
    return {
        (path.name, found)
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for found in re.findall(pattern, node.value)
    }


def test_the_api_has_no_sql():
    sql = r"\b(?:SELECT|INSERT INTO|UPDATE|DELETE FROM)\b"
    assert found_in(QUERIES, sql)
    assert not found_in(GATEWAY / "api", sql), "a query belongs in nightrun_queries"


def test_other_services_are_read_through_their_views():
    name = r"(?:FROM|JOIN) ((?:calendar|dependencies|locks|notifier)\.\w+)"
    read = found_in(QUERIES, name) | found_in(GATEWAY, name)
    assert read
    assert not {(file, name) for file, name in read if not name.endswith("_view")}


def test_no_query_spells_out_a_set_of_statuses():
    for folder in (GATEWAY, QUERIES, SIMULATOR):
        assert not found_in(folder, f"{STATUS},\\s*{STATUS}"), "use `one_of` with a set of nightrun.model.status"


def test_the_statuses_in_views_and_indexes_are_those_of_the_model():
    script = "\n".join(path.read_text() for _, path in sorted(migrations().items()))
    spelt = {
        name: statuses
        for name, body in re.findall(r"CREATE (?:OR REPLACE )?(?:VIEW|INDEX ON) (\S+)(.*?);\n", script, re.DOTALL)
        if len(statuses := set(re.findall(STATUS, body))) > 1
    }
    assert spelt == {
        "dependencies.events": FAILURES,  # The index for a shift's failures.
        "dependencies.results_view": RESULTS,
        "dependencies.stopped_orders_view": {OrderStatus.FAILURE, OrderStatus.SUSPENDED},
        "dependencies.bookings_view": {Status.WINDOW_WAIT, Status.CANCELED},
        "locks.waiters_view": IN_LINE,
    }


def test_the_types_that_the_cli_uses_are_as_the_reports_are():
    assert Path(as_json.__file__).read_text() == stubs.text(), "run `make docs`"
