import random

import pytest

from formats.support import xml_job
from nightrun.formats import load
from nightrun_gateway.watching import reading
from nightrun_gateway.watching.hot_files import HotFiles
from nightrun_gateway.watching.reading import read_folder

CHAIN = '<job_chain><job_chain_node state="1" job="X" next_state="end"/><job_chain_node state="end"/></job_chain>'
NODES = '<settings><job_chain><order><params><param name="A" value="{}"/></params></order></job_chain></settings>'
CONTENTS = {
    "a.jil": [
        "insert_job: box job_type: BOX\ninsert_job: a command: one box_name: box\n#owner: me\n",
        "insert_job: a command: two\nmachine: pool\nstart_times: 10\\:00\n",
        'insert_job: a command: "open\n',
        "insert_job: b command: x /* never closed",
    ],
    "b.jil": ["update_job: a command: new", "delete_box: box", "delete_job: box", "insert_job: b n_retrys: x"],
    "c.jil": ["insert_machine: pool type: v machine: m", "update_job: b description: d", "insert_job: c command: x"],
    "a.yaml": ["jobs: {b: {command: one}}", "jobs: {b: {command: “two”}, c: {command: x}}", "jobs: {b: {}}", ""],
    "z.yaml": ["jobs: {c: {command: z}}", "locks: {l: }\nnotify: []"],
    "x.job.xml": [
        xml_job('<params><include file="p.xml"/></params>', 'order="yes"'),
        xml_job('<params><include file=".p.xml"/></params><run_time schedule="S"/>', 'order="yes"'),
        xml_job('<run_time schedule="S"/>'),
        "<job>",
    ],
    "p.xml": ['<params><param name="A" value="1"/></params>', '<params><param name="A" value="2"/></params>', "<"],
    ".p.xml": ['<params><param name="B" value="1"/></params>', '<params><param name="B" value="2"/></params>'],
    "s.schedule.xml": ['<schedule><period single_start="01:00"/></schedule>', "<schedule/>"],
    "c.job_chain.xml": [CHAIN],
    "c.config.xml": [NODES.format(1), NODES.format(2)],
    "C,o.order.xml": ["<order/>"],
}


@pytest.fixture(autouse=True)
def no_writers(monkeypatch):
    """Every file is closed at once here, and a look at all processes would take most of the time."""
    for module in ("hot_files", "debounce"):
        monkeypatch.setattr(f"nightrun_gateway.watching.{module}.being_written", lambda paths: set())


class Folder:
    def __init__(self, path):
        self.path, self.now = path, 0.0
        self.files = HotFiles(str(path), lambda: self.now)

    def write(self, name, text):
        """By a rename, so that the version changes even on a disk with a coarse clock."""
        (self.path / ".new").write_text(text)
        (self.path / ".new").rename(self.path / name)

    def read(self, ahead=False, meanwhile=lambda: None):
        self.files.see()
        if ahead:
            self.files.read_ahead()
        meanwhile()
        self.now += 2
        self.files.see()
        return self.files.read()


def said(reading):
    return reading.load.model_dump_json(), reading.problems


@pytest.mark.parametrize("seed", range(4))
def test_a_reading_after_any_edits_gives_what_a_first_one_would(tmp_path, seed):
    folder, draw = Folder(tmp_path), random.Random(seed)
    for _ in range(60):
        for name in draw.sample(sorted(CONTENTS), draw.randint(1, 2)):
            if draw.random() < 0.2:
                (tmp_path / name).unlink(missing_ok=True)
            else:
                folder.write(name, draw.choice(CONTENTS[name]))
        assert said(folder.read(ahead=draw.random() < 0.5)) == said(read_folder(str(tmp_path)))


def test_a_file_that_has_not_changed_is_not_opened_or_defined_again(tmp_path, monkeypatch):
    folder, opened = Folder(tmp_path), []
    for name in ("a.jil", "a.yaml", "x.job.xml", "p.xml", "z.yaml"):
        folder.write(name, CONTENTS[name][0])
    before = folder.read().load.definitions.jobs
    text_of = load.text_of
    monkeypatch.setattr(load, "text_of", lambda path: opened.append(path.name) or text_of(path))
    folder.write("z.yaml", "jobs: {c: {command: new}}")
    after = folder.read(ahead=True).load.definitions.jobs
    assert opened == ["z.yaml"]
    assert [name for name in after if after[name] is not before[name]] == ["c"]


def test_what_was_read_ahead_is_dropped_if_the_file_changes_and_keeps_its_version(tmp_path, monkeypatch):
    monkeypatch.setattr("nightrun_gateway.watching.hot_files.scan", lambda path: dict.fromkeys(reading.scan(path), "1"))
    folder = Folder(tmp_path)
    folder.write("a.yaml", "jobs: {a: {command: one}}")
    found = folder.read(ahead=True, meanwhile=lambda: folder.write("a.yaml", "jobs: {a: {command: two}}"))
    assert found.load.definitions.jobs["a"].command == "two"
