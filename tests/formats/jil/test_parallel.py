import os
import pickle
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import example, given, settings
from hypothesis import strategies as st

from formats.support import jil_job, write_files
from nightrun.formats.common.source import Source
from nightrun.formats.jil import parallel, parts
from nightrun.formats.load import read

names = st.sampled_from(["a", "b", "c", "d", "e", "f", "g", "two words", "-bad"])
sound = ["command: work", "box_name: a", "condition: s(b) & s(c) | f(d)", "n_retrys: 2", "#owner: ops", "owner: me"]
odd = ["comand: x", "n_retrys: many", "/* open", "*/", 'description: "open', 'end"', "run on", "command: C:\\a.bat"]
heads = st.sampled_from(["insert_job: {}\ncommand: x\n"] * 6 + ["update_job: {}\n", "insert_job: {} job_type: BOX\n"])
jobs = st.builds(
    lambda head, name, lines: head.format(name) + "".join(f"{line}\n" for line in lines),
    heads,
    names,
    st.lists(st.sampled_from(sound * 5 + odd), max_size=3),
)
others = st.builds(str.format, st.sampled_from(["delete_job: {}\n", "delete_box: {}\n", "insert_machine: {}\n"]), names)
texts = st.lists(st.one_of(jobs, jobs, jobs, others), max_size=6).map("".join)


@contextmanager
def in_small_parts():
    with patch.object(parallel, "WORTH_SHARING", 1), patch.object(parts, "PART", 1), patch("os.cpu_count", lambda: 2):
        yield


@settings(max_examples=60, deadline=None)
@example("insert_job: a\ncommand: x\n#owner: ops\ninsert_job: b\ncommand: x\nupdate_job: a\nowner: me\n", "")
@example("insert_job: a\ncommand: x\n/*\ninsert_job: b\ncommand: x\n*/\n", "delete_job: b\n")
@example('insert_job: a\ncommand: x\ndescription: "one\ninsert_job: b\ntwo"\n', "")
@example("insert_job: a job_type: BOX\ninsert_job: b\nbox_name: a\ncomand: x\n", "delete_box: a\n")
@given(texts, texts)
def test_files_that_are_read_in_parts_give_what_they_give_in_one_piece(first, second):
    with TemporaryDirectory() as folder, in_small_parts():
        write_files(Path(folder), {"1.jil": first, "2.jil": second})
        (load, problems), (expected, said) = read([Path(folder)], may_fork=True), read([Path(folder)])
    assert (load, problems) == (expected, said)
    assert list(load.definitions.jobs) == list(expected.definitions.jobs)


def test_other_processes_define_the_jobs_of_each_part():
    source, text = Source.at(Path("a.jil")), "insert_job: a\ncommand: x\n\ninsert_job: b\ncomand: y\n"
    with in_small_parts():
        a, b = parallel.read_in_parallel({source: text})[source, text].statements
    assert (a.job.command, a.problems) == ("x", [])
    assert (b.job, b.place.line, [problem.line for problem in b.problems]) == (None, 4, [5])


def die(part):
    os._exit(1)


def test_files_are_read_alone_if_another_process_dies(tmp_path):
    write_files(tmp_path, {"a.jil": "insert_job: a\ncommand: x\ninsert_job: b\ncommand: y\n"})
    with in_small_parts(), patch.object(parallel, "outcome_of", die):
        assert list(read([tmp_path], may_fork=True)[0].definitions.jobs) == ["a", "b"]


def test_a_job_reaches_another_process_whole():
    job = jil_job('n_retrys: 2\nenvvars: A=1\ndate_conditions: 1\nstart_times: "02:00"').jobs["a"]
    job = job.model_copy(update={"box": "b"})
    copy = pickle.loads(pickle.dumps(job))
    assert (copy, copy.model_fields_set, copy.model_dump_json()) == (job, job.model_fields_set, job.model_dump_json())
