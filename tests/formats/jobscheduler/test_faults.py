import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formats.support import live, xml_job
from nightrun.model.estate import Load

DECLARED = '<?xml version="1.0" encoding="{}"?>\r\n<job title="é"><script>a\r\nb</script></job>'
SOUND = {
    "j.job.xml": xml_job(
        '<lock.use lock="l"/><params><include file="p.xml"/></params><run_time schedule="s"/>', 'tasks="2"'
    ),
    "k.job.xml": xml_job('<run_time schedule="s"/>', 'order="yes" timeout="00:10"'),
    "p.xml": '<params><param name="a" value="1"/></params>',
    "l.lock.xml": '<lock max_non_exclusive="2"/>',
    "q.process_class.xml": '<process_class max_processes="2" remote_scheduler="h:1"/>',
    "c.job_chain.xml": '<job_chain><job_chain_node state="a" job="k" next_state="b" delay="1"/>'
    '<file_order_sink state="b" move_to="/x"/><file_order_source directory="/in" regex="a"/></job_chain>',
    "c,o.order.xml": '<order state="a" priority="1"><run_time time_zone="UTC"><period repeat="9" end="10:00"/>'
    '<at at="2030-01-01 10:00"/><month month="may"><ultimos><day day="0"/></ultimos></month>'
    '<monthdays><weekday day="1" which="2"/></monthdays><date date="2030-01-02"/></run_time></order>',
    "s.schedule.xml": '<schedule single_start="01:00"/>',
}


@pytest.mark.parametrize(
    "data",
    [
        DECLARED.format("ISO-8859-1").encode("latin-1"),
        DECLARED.format("windows-1252").encode("cp1252"),
        DECLARED.format("UTF-16").encode("utf-16"),
        DECLARED.format("UTF-8").encode("utf-16"),
        codecs.BOM_UTF8 + b"\n " + DECLARED.format("ISO-8859-1").encode(),
        b"\r\n\t " + DECLARED.format("utf-8").encode(),
    ],
)
def test_files_as_editors_save_them(data):
    job = live({"J.JOB.XML": data}).jobs["J"]
    assert (job.description, job.command) == ("é", "a\nb")


@pytest.mark.parametrize(
    ("text", "line", "code", "words"),
    [
        ("", 1, "syntax", "not valid XML"),
        ("\n\n<job>\n<script>", 4, "syntax", "<script> of line 4 is not closed"),
        ("<job><script>\na && b</script></job>", 2, "syntax", "CDATA"),
        ('<!DOCTYPE job [<!ENTITY a "b">]><job/>', 1, "syntax", "DOCTYPE"),
        ('<?xml version="1.0" encoding="martian"?><job/>', 1, "encoding", "UTF-8"),
        ("<job>" * 40, 1, "too-deep", "nested"),
        ("<job>" + "<a/>" * 50_000, 1, "too-large", "elements"),
        ("<lock/>", 1, "bad-value", "holds <job>"),
        ("<job/>", 1, "missing", "<script>"),
        (xml_job("<parms/>"), 3, "unknown-key", "did you mean params?"),
        (xml_job("", 'taks="2"'), 1, "unknown-key", "did you mean tasks?"),
        (xml_job("", 'name="other"'), 1, "conflict", "file's name"),
        (xml_job("", 'timeout="soon"'), 1, "bad-value", "hh:mm"),
        (xml_job('<lock.use lock="a"/>\n<lock.use lock="a" exclusive="no"/>'), 4, "conflict", "both"),
        (xml_job('<run_time>\n<period single_start="25:00"/></run_time>'), 4, "bad-value", "time of day"),
        (xml_job('<run_time time_zone="Europe/Pariss" once="yes"/>'), 3, "bad-value", "Europe/Paris"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_names_its_line_and_cause(text, line, code, words):
    result = live({"j.job.xml": text})
    assert result.errors == [(line, code)]
    assert words in result.said


@pytest.mark.parametrize("broken", SOUND)
def test_a_broken_file_keeps_its_name_and_harms_no_other(broken):
    whole, result = live(SOUND), live(SOUND | {broken: SOUND[broken][:-3]})
    blamed = "j.job.xml" if broken == "p.xml" else broken
    assert not whole.problems
    assert {problem.file for problem in result.problems} == {blamed}
    for kind, origins in whole.load.origins.items():
        for name, origin in origins.items():
            intact = None if origin.file.endswith(f"/{blamed}") else whole.load.definitions.of_kind(kind)[name]
            assert result.load.definitions.of_kind(kind).get(name) == intact
            assert name in result.load.origins[kind] or ".sink." in name


def test_a_file_of_many_faults_does_not_stop_the_reading():
    result = live({"a.job.xml": xml_job("<no/>\n" * 2000), "b.job.xml": xml_job()})
    assert list(result.load.definitions.jobs) == ["b"]


def test_includes_that_form_a_loop_end():
    result = live(SOUND | {"p.xml": '<params><include file="p.xml"/></params>'})
    assert result.errors == [(3, "too-large")]


def test_a_file_whose_name_is_not_text_is_an_error():
    assert live({"caf\udce9.job.xml": xml_job()}).errors == [(0, "bad-name")]


VALUES = st.sampled_from(["", "0", "-1", "24:00", "9999-12-31", "..", "/", "[", "é", "²", "9" * 5000, "-", ",", "//["])


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(SOUND)), st.integers(0, 1000), VALUES | st.binary(max_size=12))
def test_no_bytes_make_the_reader_raise(name, position, change):
    if isinstance(change, bytes):
        data = SOUND[name].encode()
        at = position % len(data)
        changed = data[:at] + change + data[at + position % 5 :]
    else:
        pieces = SOUND[name].split('"')
        pieces[position % (len(pieces) // 2) * 2 + 1] = change
        changed = '"'.join(pieces)
    result = live(SOUND | {name: changed})
    assert {each.file for each in result.problems if each.severity == "error"} <= {name.replace("p.xml", "j.job.xml")}
    if not result.errors:
        assert Load.model_validate_json(result.load.model_dump_json()).definitions == result.load.definitions
