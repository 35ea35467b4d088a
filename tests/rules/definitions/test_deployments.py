"""One build after another, and files that only update what is loaded."""

import random
import shlex
from datetime import UTC, datetime

import pytest

from formats.support import jil, live, write_files
from nightrun.changes.plans import plan_change
from nightrun.formats.load import load_or_refuse
from nightrun.messages.commands import Apply
from nightrun.model.estate import Definitions, Origin


def build(batch, folder, *jobs):
    write_files(batch.folder / folder, {f"{job}/jobs.jil": f"insert_job: {job}  command: work" for job in jobs})
    return batch.folder / folder


def loaded(batch):
    return " ".join(sorted(batch.world.night.jobs))


def test_a_named_source_follows_its_builds_and_their_rollback(batch):
    first, second = build(batch, "1", "kept", "old"), build(batch, "2", "kept", "new")
    batch.do(f"apply {build(batch, 'other', 'other')} --source pay/eu", f"apply {first} --source pay")
    batch.do(f"apply {second} --prune --source pay")
    assert loaded(batch) == "kept new other"
    batch.do(f"apply {first} --prune --source pay")
    assert loaded(batch) == "kept old other"


@pytest.mark.parametrize("named", ["", "--source 'pay roll'"])
def test_prune_takes_over_nothing_and_names_the_source_that_works(batch, named):
    first, second = build(batch, "1", "kept", "old"), build(batch, "2", "kept", "new")
    batch.do(f"apply {first} {named}")
    cure = named or f"--source {shlex.quote(str(first))}"
    assert f"give {cure};" in batch.refusal(f"apply {second} --prune --force")
    assert loaded(batch) == "kept old"
    batch.do(f"apply {second} --prune {cure}")
    assert loaded(batch) == "kept new"
    batch.do(f"apply {first} --prune {cure}")
    assert loaded(batch) == "kept old"


def test_a_file_and_its_folder_are_one_source(batch):
    folder = build(batch, "all", "a", "b", "c")
    batch.do(f"apply {folder}/c/jobs.jil", f"apply {folder} --prune")
    write_files(folder, {"a/jobs.jil": "insert_job: b  command: moved"})
    batch.do(f"apply {folder}/a/jobs.jil --prune")
    assert loaded(batch) == "b c"
    assert f"give --source {folder};" in batch.refusal(f"apply {build(batch, 'next', 'b')} --prune")


def test_a_definition_that_was_stored_with_no_source_belongs_to_its_path(batch):
    load = load_or_refuse([build(batch, "2", "kept")])
    estate = Definitions(jobs={name: {"command": "work"} for name in ("kept", "old")})
    origins = {("jobs", name): Origin(file=f"/builds/1/{name}/jobs.jil", line=1) for name in estate.jobs}

    def plan(**options):
        return plan_change(estate, origins, Apply(load=load, **options), now=datetime.now(UTC), zone="UTC")

    assert "give --source /builds/1;" in plan(prune=True).refusal
    assert "takes over 1 definition of source /builds/1." in plan().remark
    assert plan(prune=True, source="/builds/1/").revision.removed["jobs"] == ("old",)


@pytest.mark.parametrize("seed", range(5))
def test_after_any_builds_each_source_has_just_its_last(batch, seed):
    chance, last = random.Random(seed), {}
    for number in range(12):
        source = chance.choice("xy")
        last[source] = [f"{source}{n}" for n in chance.sample(range(5), chance.randint(1, 4))]
        batch.do(f"apply {build(batch, str(number), *last[source])} --prune --source {source}")
        assert loaded(batch).split() == sorted(job for jobs in last.values() for job in jobs)


def test_updates_change_loaded_jobs_and_leave_the_rest_of_them(batch):
    batch.jobs(a="locks: ledger", b="")
    batch.define("locks: {ledger: }", file="locks")
    batch.behave("a", "1m 1", "1m")
    batch.define("update_job: a  job_type: CMD  n_retrys: 1\nupdate_job: b  condition: s(a)", file="changes")
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert (len(batch.starts("a")), batch.status("a", "b")) == (2, "SUCCESS SUCCESS")
    assert batch.world.night.job("a").locks == ("ledger",)


def test_updates_are_all_or_none_and_a_dry_run_makes_none(batch):
    batch.jobs(a="")
    path = batch.write("update_job: a  command: new\nupdate_job: aa  command: new", "changes")
    assert "changes.jil:2: error: update_job aa: there is no job named aa" in batch.refusal(f"apply {path}")
    path = batch.write("update_job: a  box_name: nowhere", "changes")
    assert "changes.jil:1: error: job a: its box nowhere" in batch.refusal(f"apply {path}")
    batch.define("update_job: a  command: new", "--dry-run", "changes")
    assert batch.world.night.job("a").command == "work"


def test_an_updated_job_stays_with_its_source(batch):
    batch.do(f"apply {build(batch, '1', 'a', 'b')} --source pay")
    changes = batch.write("update_job: a  command: new", "changes")
    assert "only update a" in batch.refusal(f"apply {changes} --prune --source pay")
    batch.do(f"apply {changes} --prune")
    assert (loaded(batch), batch.world.night.job("a").command) == ("a b", "new")
    batch.do(f"apply {build(batch, '2', 'b')} --prune --source pay")
    assert loaded(batch) == "b"


def test_a_box_that_an_update_has_emptied_goes_alone(batch):
    batch.jobs(old="type: box", inner="type: box, box: old", a="box: inner", b="box: old")
    batch.define('update_job: inner  box_name: ""\nupdate_job: b  command: x\ndelete_box: old', file="changes")
    assert loaded(batch) == "a inner"


def test_a_pool_may_begin_empty_and_get_its_members_later(batch):
    batch.define("insert_machine: pool  type: v\ninsert_resource: seats  amount: 1\ninsert_job: a  command: x")
    batch.define("update_job: a  machine: pool\nupdate_machine: pool  machine: m1  max_load: 5", file="changes")
    batch.define("update_resource: seats  amount: +2\nupdate_job: a  resources: (seats, QUANTITY=3)", file="changes")
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert (batch.status("a"), batch.executions("a")[0].agent) == ("SUCCESS", "m1")


def test_check_notes_an_update_and_finds_what_is_wrong_with_any_job():
    fine = 'update_job: a  days_of_week: mo  date_conditions: 1  box_success: s(b)  must_start_times: "02:00"'
    assert [(each.severity, each.code) for each in live({"a.jil": fine}).problems] == [("note", "needs-loaded")]
    faulty = jil("update_job: a\nn_retrys: many\ncondition: s(\ncolour: red\nstart_times: 25:00")
    assert faulty.errors == [(2, "bad-value"), (3, "bad-condition"), (4, "unknown-key"), (5, "bad-value")]


@pytest.mark.parametrize("jobs", [{"z.jil": "insert_job: a  command: old"}, {"z.yaml": "jobs: {a: {command: old}}"}])
def test_an_update_reaches_a_job_anywhere_in_its_load(jobs):
    result = live({"changes.jil": "update_job: a  command: new"} | jobs)
    assert (result.jobs["a"].command, result.load.updates, result.problems) == ("new", (), [])


def test_a_pasted_character_in_an_update_is_told_once():
    result = live({"a.yaml": "jobs: {a: {command: work}}", "b.jil": "update_job: a\ncommand: \u201cwork\u201d\n"})
    assert result.warnings == [(2, "pasted-character")]
