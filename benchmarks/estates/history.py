"""A long history, inserted by SQL. It is copied from one real run: making each would take hours."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from harness.database import Database, connected

_COLUMNS = """
    SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute
    WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
"""


def copy_rows(database: Database, table: str, where: str, source: str, changes: Mapping[str, str]) -> None:
    """For each row of the query `source`, a copy of the rows that `where` picks, with other values in some columns."""
    values = ", ".join(changes.get(column, f'model."{column}"') for column in database.value(_COLUMNS, table))
    database.execute(f"""
        WITH model AS MATERIALIZED (SELECT *, row_number() OVER () AS place FROM {table} WHERE {where})
        INSERT INTO {table} SELECT {values} FROM ({source}) source, model
    """)


def add_history(url: str, model: str, runs: int, apart: str = "1 day") -> None:
    """Runs with their tries and events, shared out among the defined jobs. The job `model` must have run once.

    Their numbers are negative. So they are older than any real run or event, and the services never meet them.
    """
    past = f"""
        SELECT n AS past_run, name AS past_job, now() + (n / jobs - 1) * interval '{apart}' AS began
        FROM (SELECT name, row_number() OVER () AS turn, count(*) OVER () AS jobs FROM dependencies.definitions) named,
             generate_series(-turn, {-runs}, -jobs) n
        ORDER BY n
    """
    ended = "began + interval '8 min'"
    times = {"started_at": "began", "ended_at": ended}
    changes = {
        "dependencies.runs": {"id": "past_run", "submitted_at": "began", **times},
        "dependencies.tries": {"id": "'0-' || past_run || '-1'", "run": "past_run", **times},
        "dependencies.events": {
            "id": "past_run * 100::bigint + place",
            "run": "past_run",
            "time": f"CASE WHEN model.ended_at IS NULL THEN began ELSE {ended} END",
            **{name: f"CASE WHEN model.{name} IS NOT NULL THEN {value} END" for name, value in times.items()},
        },
    }

    def fill(table: str) -> None:
        with connected(url) as database:
            real = "id" if table == "dependencies.runs" else "run"
            copy_rows(database, table, f"job = '{model}' AND {real} > 0", past, changes[table] | {"job": "past_job"})
            database.execute(f"VACUUM ANALYZE {table}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, changes))
