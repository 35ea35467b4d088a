from hypothesis import given
from hypothesis import strategies as st

from nightrun.formats.common.findings import Findings
from nightrun.formats.jil.scanner import scan
from nightrun.formats.jil.spelling import SOURCE

keys = st.sampled_from(["command", "description", "owner", "job_type", "insert_job", "comand", "x_insert_job"])
values = st.sampled_from(["a", "a b ", '"a: b"', "a#1  job_type: BOX ", "a job_type: c d", "", "a \\", "a\t"])
lines = st.builds("{}{}: {}\n".format, st.sampled_from(["", " \t"]), keys, values) | st.sampled_from(["\n", "more\n"])


def scanned(text):
    findings = Findings()
    return list(scan(SOURCE, text, findings)), findings.problems()


@given(st.lists(lines, max_size=8))
def test_lines_that_are_taken_whole_are_read_as_they_are_word_by_word(lines):
    """A line that begins with a comment is never taken whole."""
    assert scanned("".join(lines)) == scanned("".join(f"/* */ {line}" for line in lines))
