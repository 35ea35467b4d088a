import shutil
from datetime import UTC, datetime

import pytest

from nightrun.changes.plans import applied, plan_change
from nightrun.messages.commands import Apply
from nightrun.model.estate import Definitions, Origin
from nightrun.settings import hot_folders
from nightrun_gateway.rules.folders import InForce, next_step
from nightrun_gateway.watching.reading import note_unfinished, read_folder, scan

NOW = datetime(2027, 3, 1, tzinfo=UTC)


class Folder:
    def __init__(self, path):
        self.path, self.estate, self.origins, self.amended = path, Definitions(), {}, {}

    def load(self, files=None, busy=(), moving=(), others=()):
        """Writes the files, None to delete one, and returns the file and code of each problem."""
        for name, text in (files or {}).items():
            (self.path / name).unlink() if text is None else (self.path / name).write_text(text)
        reading = read_folder(str(self.path))
        note_unfinished(reading, scan(str(self.path)), [str(self.path / name) for name in moving])
        self.step = step = next_step(
            reading, InForce(self.estate, self.origins, dict.fromkeys(busy, "busy"), NOW, others, "UTC", self.amended)
        )
        self.amended = step.amended
        plan = plan_change(self.estate, self.origins, Apply(load=step.load), step.gone, now=NOW, zone="UTC")
        assert plan.refusal is None
        self.estate = applied(self.estate, plan.revision)
        self.origins |= {(kind, name): at for kind, places in plan.origins.items() for name, at in places.items()}
        self.origins = {key: at for key, at in self.origins.items() if key[1] in self.estate.of_kind(key[0])}
        return [(problem.file.rpartition("/")[2], problem.code) for problem in step.problems()]

    @property
    def commands(self):
        return {name: job.command and job.command.strip() for name, job in self.estate.jobs.items()}


def job(name, command="old", more=""):
    return f"jobs: {{{name}: {{command: {command}, {more}}}}}"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "live").mkdir()
    folder = Folder(tmp_path / "live")
    assert folder.load() == []
    assert folder.load({"a.yaml": job("a"), "b.yaml": job("b")}) == []
    return folder


def test_only_what_differs_is_sent(folder):
    folder.load({"a.yaml": job("a")})
    assert not folder.step.changes_anything
    folder.load({"a.yaml": job("a", "new")})
    assert list(folder.step.load.definitions.jobs) == ["a"]


@pytest.mark.parametrize("text", ["jobs: {a: {comm", "", job("a", "new", "colour: red"), job("a", "new", "box: none")])
def test_a_bad_file_keeps_its_last_good_version_and_holds_back_no_other(folder, text):
    assert {file for file, _ in folder.load({"a.yaml": text, "b.yaml": job("b", "new")})} == {"a.yaml"}
    assert folder.commands == {"a": "old", "b": "new"}


@pytest.mark.parametrize("text", [job("a", "half"), "jobs: {", None])
def test_a_file_that_is_still_changing_is_neither_used_nor_blamed(folder, text):
    assert folder.load({"a.yaml": text, "b.yaml": job("b", "new")}, moving=["a.yaml"]) == []
    assert folder.commands == {"a": "old", "b": "new"}


def test_a_job_waits_for_the_script_that_it_includes(folder):
    folder.load(
        {"c.job.xml": '<job><script language="shell"><include live_file="c.sh"/></script></job>', "c.sh": "old"}
    )
    folder.load({"c.sh": "half"}, moving=["c.sh"])
    assert folder.commands["c"] == "old"


def test_a_second_definition_does_not_replace_the_first(folder):
    assert folder.load({"0.yaml": job("a", "new")}) == [("a.yaml", "duplicate")]
    assert folder.commands["a"] == "old"
    assert folder.load({"a.yaml": None}) == []
    assert folder.commands["a"] == "new"


def test_a_name_belongs_to_one_watched_folder(folder):
    folder.origins["jobs", "a"] = Origin(file="/other/a.yaml", line=1)
    assert folder.load({"a.yaml": job("a", "new")}, others=["/other"]) == [("a.yaml", "duplicate")]
    assert folder.commands["a"] == "old"


def test_a_folder_that_is_emptied_or_gone_deletes_nothing(folder):
    assert folder.load({"a.yaml": None, "b.yaml": None, "README": "notes"}) == [("live", "emptied")]
    shutil.rmtree(folder.path)
    assert folder.load() == [("live", "unreadable")]
    assert folder.commands.keys() == {"a", "b"}


def test_files_that_go_one_by_one_are_deleted(folder):
    assert folder.load({"a.yaml": None}) == folder.load({"b.yaml": None}) == []
    assert folder.commands == {}


def test_a_job_stays_while_a_condition_names_it(folder):
    assert folder.load({"a.yaml": None, "b.yaml": job("b", "new", "condition: s(a)")}) == [("a.yaml", "put-off")]
    assert folder.commands == {"a": "old", "b": "new"}
    assert folder.load({"b.yaml": job("b")}) == []
    assert folder.commands == {"b": "old"}


def test_a_window_and_its_calendar_stay_while_a_job_uses_them(folder):
    times = "windows: {w: {except: c}}\ncalendars: {c: {country: FR}}"
    folder.load({"t.yaml": times, "b.yaml": job("b", more="window: w")})
    assert folder.load({"t.yaml": None}) == [("t.yaml", "put-off")] * 2
    assert folder.load({"b.yaml": job("b")}) == []
    assert not folder.estate.windows and not folder.estate.calendars


def test_a_busy_chain_keeps_what_its_orders_need(folder):
    chain = job("c", more="locks: [l]") + "\nlocks: {l: {}}\nchains: {flow: {steps: {one: {job: c}}}}"
    folder.load({"c.yaml": chain})
    assert folder.load({"c.yaml": None, "a.yaml": None}, busy=[("chains", "flow")]) == [("c.yaml", "put-off")] * 3
    assert (folder.commands.keys(), folder.step.waits_for) == ({"b", "c"}, {("chains", "flow")})
    assert folder.load() == []
    assert not folder.estate.chains and not folder.estate.locks


def test_a_running_job_changes_its_type_only_once_it_has_ended(folder):
    assert folder.load({"a.yaml": "jobs: {a: {type: box}}"}, busy=[("jobs", "a")]) == [("a.yaml", "put-off")]
    folder.load()
    assert folder.estate.jobs["a"].is_box


@pytest.mark.parametrize("paths", [("/live", "/live/inner"), ("/a:b",), ("/",)])
def test_some_folders_cannot_be_watched(paths):
    with pytest.raises(ValueError, match="watched"):
        hot_folders(paths)


def test_an_update_acts_only_on_the_folders_own_jobs(folder):
    assert folder.load({"c.jil": "update_job: a  command: new"}) == []
    assert folder.load({"c.jil": "update_job: a  job_type: BOX"}) == [("c.jil", "update")]
    assert folder.load({"d.jil": "update_job: other  command: new"})[1:] == [("d.jil", "not-in-files")]
    assert folder.commands == {"a": "new", "b": "old"}
    assert folder.load({"c.jil": None, "d.jil": None}) == []
    assert folder.commands == {"a": "old", "b": "old"}


JIL = "insert_job: j  command: old\ninsert_job: k  command: old"


@pytest.mark.parametrize(("spoilt", "code"), [("junk junk", "syntax"), ("", "empty")])
@pytest.mark.parametrize("amendment", ["update_job: j  command: new", "update_job: a  command: new", "delete_job: j"])
def test_the_last_good_version_of_a_file_has_its_updates_and_deletions(folder, amendment, spoilt, code):
    assert folder.load({"j.jil": JIL, "u.jil": amendment}) == []
    amended = folder.commands
    assert folder.load({"u.jil": spoilt}) == [("u.jil", code)]
    assert folder.commands == amended
    folder.load({"b.yaml": job("b", "newer")})
    assert folder.commands == amended | {"b": "newer"}
    assert folder.load({"u.jil": None}) == []
    assert folder.commands == {"a": "old", "b": "newer", "j": "old", "k": "old"}


@pytest.mark.parametrize("amendment", ["update_job: j  command: new", "delete_job: j"])
def test_no_part_of_a_broken_file_acts(folder, amendment):
    folder.load({"j.jil": JIL})
    assert folder.load({"u.jil": f"{amendment}\ninsert_job: x  command: c  n_retrys: many"}) == [("u.jil", "bad-value")]
    assert folder.commands == dict.fromkeys("abjk", "old")


def test_an_update_is_not_blamed_for_a_broken_file_and_keeps_no_job_whose_file_has_gone(folder):
    folder.load({"j.jil": JIL, "u.jil": "update_job: j  command: new"})
    assert folder.load({"j.jil": "junk junk"}) == [("j.jil", "syntax")]
    assert folder.commands["j"] == "new"
    assert folder.load({"j.jil": None}) == [("u.jil", "not-in-files")]
    assert set(folder.commands) == {"a", "b"}


@pytest.mark.parametrize("amendment", ["update_job: j  command: new", "update_job: a  command: new", "delete_job: j"])
def test_a_teams_file_amends_only_its_teams_files(folder, amendment):
    (folder.path / "pay").mkdir()
    teams = f"teams: {{pay: {{jobs: PAY_*, agents: localhost, folders: {folder.path}/pay}}}}"
    assert folder.load({"teams.yaml": teams, "j.jil": JIL}) == []
    own = {"pay/own.jil": "insert_job: PAY_A  command: old", "pay/update.jil": "update_job: PAY_A  command: new"}
    assert folder.load(own | {"pay/other.jil": amendment}) == [("other.jil", "forbidden")]
    assert folder.commands == dict.fromkeys("abjk", "old") | {"PAY_A": "new"}


@pytest.mark.parametrize("together", [True, False])
def test_a_teams_folder_has_the_rights_of_its_editor(folder, together):
    (folder.path / "pay").mkdir()
    teams = f"teams: {{pay: {{jobs: PAY_*, agents: localhost, folders: {folder.path}/pay}}}}\n"
    admins = {"teams.yaml": teams + "jobs: {box: {type: box}}"}
    if not together:
        assert folder.load(admins) == []
    theirs = {
        "pay/own.yaml": job("PAY_A"),
        "pay/other.yaml": job("HR_A"),
        "pay/boxed.yaml": job("PAY_B", more="box: box"),
        "pay/more.yaml": "teams: {mine: {jobs: '*'}}",
    }
    if together:
        assert {code for _, code in folder.load(admins | theirs)} == {"put-off"}
    assert folder.load(admins | theirs) == [(f"{name}.yaml", "forbidden") for name in ("boxed", "more", "other")]
    assert (set(folder.commands), list(folder.estate.teams)) == ({"a", "b", "box", "PAY_A"}, ["pay"])
    assert ("taken.yaml", "forbidden") in folder.load({"a.yaml": None, "pay/taken.yaml": job("a")})


def test_a_file_cannot_free_itself_by_claiming_the_admins_folder(folder):
    (folder.path / "pay").mkdir()
    files = {
        "teams.yaml": f"teams: {{pay: {{folders: {folder.path}/pay}}}}",
        "pay/more.yaml": "teams: {mine: {folders: /}}\n" + job("HR_A"),
    }
    for _ in range(2):
        assert ("more.yaml", "put-off") in folder.load(files)
    assert "HR_A" not in folder.commands
