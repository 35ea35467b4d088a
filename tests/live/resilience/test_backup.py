"""One installation is backed up at work, goes on, and loses its database. The tests follow it in order."""

import asyncio
import json
import re
import shutil
import stat
import zipfile

import pytest

from live.installation import Installation
from live.jobs import Jobs
from live.waiting import PATIENCE, until
from nightrun.client import Client

ESTATE = """
    locks: {db: {}}
    jobs:
      @done: {command: "@MARK; echo kept"}
      @held: {command: "@MARK"}
      @fails: {command: exit 3}
      @ends: {command: "@MARK; while test ! -e @DIR/end; do sleep 0.02; done"}
      @next: {command: "@MARK", condition: s(@ends)}
      @long: {command: "@MARK; @GATE", locks: [db], retry: {tries: 3}}
      @waits: {command: "@MARK", locks: [db]}
      @later: {command: "@MARK"}
"""


class Story:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "night.backup"
        self.old, self.new = Installation(folder / "old"), Installation(folder / "new")
        self.jobs = Jobs(self.old, folder)

    def play(self):
        old, jobs = self.old, self.jobs
        old.up("--zone", "Asia/Tokyo", "--slots", "5")
        jobs.apply(ESTATE)
        self.token = old.token("viewer")
        old.do("subscribe", name="away")
        old.do("hold", jobs.held, comment="tab\t, line\n, \\N and ünïcode")
        for name, status in {"done": "SUCCESS", "fails": "FAILURE", "ends": "RUNNING", "long": "RUNNING"}.items():
            old.do("start", jobs[name])
            old.wait(jobs[name], status)
        old.do("start", jobs.waits)
        old.wait(jobs.waits, "LOCK_WAIT")
        old.topics.wait("nightrun.notifications", job=jobs.fails)
        self.definitions, self.statuses = old.cli("export"), old.get("jobs")
        self.runs = old.sql("SELECT job, run, status, start FROM dependencies.runs_view ORDER BY run")
        self.tables = {row["name"] for row in old.sql(ALL_TABLES)}
        old.cli("backup", self.file)

        (self.folder / "end").touch()
        old.wait(jobs.next, "SUCCESS")
        old.topics.publish({"id": "since", "command": "start", "job": jobs.later})
        old.wait(jobs.later, "SUCCESS")
        old.do("start", jobs.fails)
        old.topics.wait("nightrun.notifications", 2, job=jobs.fails)
        old.private_topics.rewind("nightrun.service.gateway")
        old.cli("down")


ALL_TABLES = """
    SELECT schemaname || '.' || tablename AS name FROM pg_tables
    WHERE schemaname NOT IN ('pg_catalog', 'information_schema')
"""


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    told = Story(tmp_path_factory.mktemp("backup"))
    try:
        told.play()
        yield told
    finally:
        told.jobs.open_gate()
        (told.folder / "end").touch()
        for installation in (told.old, told.new):
            installation.http.close()
            installation.cli("down")


def rewritten(story, name, change):
    with zipfile.ZipFile(story.file) as source, zipfile.ZipFile(story.folder / name, "w") as target:
        for member in source.namelist():
            target.writestr(member, change(member, source.read(member)))
    return story.folder / name


def review(installation):
    """Once every agent has answered."""
    return until(
        lambda: installation.http.post("commands", json={"command": "resume"}).json()["message"],
        lambda text: "--confirm" in text and "have not said" not in text,
    )


async def first_delivery(installation, name):
    async with asyncio.timeout(PATIENCE), Client.from_connection(installation.connection).subscribe(name) as heard:
        return (await anext(aiter(heard))).notification


def test_a_backup_is_private_has_every_table_and_replaces_nothing(story):
    assert stat.S_IMODE(story.file.stat().st_mode) == 0o600
    with zipfile.ZipFile(story.file) as archive:
        assert set(archive.namelist()) == story.tables | {"nightrun-backup.json"}
    assert "--overwrite" in story.old.cli("backup", story.file, status=1)


def test_a_file_that_the_shell_makes_for_a_backup_is_private_too(story):
    with (path := story.folder / "redirected").open("wb") as file:
        path.chmod(0o644)
        command = story.old.begin("backup", "-", stdout=file)
        command.communicate()
    assert (command.returncode, stat.S_IMODE(path.stat().st_mode)) == (0, 0o600)
    assert zipfile.is_zipfile(path)


def test_a_bad_file_is_refused_in_one_line_before_a_home_is_made(story):
    whole = story.file.read_bytes()
    with zipfile.ZipFile(story.file) as archive:
        member = archive.getinfo("dependencies.runs")
    inside = member.header_offset + 100
    newer = rewritten(story, "newer", lambda _, data: re.sub(rb'("schema_version": )\d+', rb"\g<1>9999", data))
    for content, words in (
        (whole[: len(whole) // 2], "cut short or damaged"),
        (whole[:inside] + bytes([whole[inside] ^ 1]) + whole[inside + 1 :], "cut short or damaged"),
        (b"PGDMP\x01", "not a Nightrun backup"),
        (newer.read_bytes(), "has schema 9999"),
    ):
        (story.folder / "bad").write_bytes(content)
        [line] = story.new.cli("restore", story.folder / "bad", status=1).splitlines()
        assert words in line
    assert not story.new.home.path.exists()


def test_a_new_home_has_every_definition_status_and_run(story):
    new, jobs = story.new, story.jobs
    odd = rewritten(story, "odd", lambda member, data: b"x\n" if member == "notifier.notifications" else data)
    assert "The database refused" in new.cli("restore", odd, status=1)
    new.cli("restore", story.file)
    assert "overwrites nothing" in new.cli("restore", story.file, status=1)
    new.up()
    assert (new.home.config().zone, new.home.config().options.slots) == ("Asia/Tokyo", 5)
    assert "which has failed as lost" in review(new)
    lost = {jobs.ends, jobs.long}
    assert new.cli("export") == story.definitions
    assert new.http.get("jobs", headers={"Authorization": f"Bearer {story.token}"}).is_success
    for before, after in (
        (story.statuses, new.get("jobs")),
        (story.runs, new.sql("SELECT job, run, status, start FROM dependencies.runs_view ORDER BY run")),
    ):
        assert [row["job"] for row in after] == [row["job"] for row in before]
        for was, now in zip(before, after, strict=True):
            status = "FAILURE" if was["job"] in lost else "QUE_WAIT" if was["job"] == jobs.waits else None
            assert now["status"] == status if status else now == was
    assert asyncio.run(first_delivery(new, "away")).job == jobs.fails
    assert "does not know try" in new.cli("logs", jobs.done, status=1)
    assert jobs.ran() == ["done", "ends", "long", "next", "later"]

    url = new.home.config().database_url
    assert "is running on this database" in story.old.cli("restore", "--in-place", status=1, NIGHTRUN_DATABASE_URL=url)
    new.sql("INSERT INTO nightrun.migrations VALUES (9999)")
    [line] = new.cli("serve", "calendar", status=1, **new.home.service_environment("calendar")).splitlines()
    assert "has schema 9999" in json.loads(line)["error"]
    new.cli("down")
    assert new.cli("up", "--detach", status=1).splitlines()[-1].startswith("The database has schema 9999")


def test_with_its_kafka_and_its_agent_a_home_takes_up_what_ran_and_repeats_nothing(story):
    old, jobs = story.old, story.jobs
    old.cli("backup", story.folder / "while-down")
    shutil.rmtree(old.home.postgres)
    old.cli("restore", story.file)
    old.cli("restore", "--in-place")
    old.up()
    shown = review(old)
    statuses = [old.status(jobs[name]) for name in ("ends", "long", "later")]
    assert statuses == ["SUCCESS", "RUNNING", "INACTIVE"]
    assert re.search(rf"{jobs.next} \(run \d+\); the job HAS RUN", shown)
    assert re.search(rf"{jobs.later} \(run \d+\) on localhost: exit code 0", shown)
    assert old.cli("logs", jobs.done) == "kept\n"

    assert "before a restore" in old.topics.wait("nightrun.replies", 2, id="since")[1].value["message"]
