import subprocess
from datetime import timedelta
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

from formats.support import live, write_files, xml_job
from nightrun.formats.load import read

MINUTE = timedelta(minutes=1)


def run(command: str, **env: str) -> str:
    env["PATH"] = "/usr/bin:/bin"
    return subprocess.run(["/bin/sh", "-c", command], env=env, text=True, input="typed", capture_output=True).stdout


def test_a_job_is_named_by_its_path_and_stops_on_error():
    attributes = 'title="Pay" tasks="3" timeout="00:02" enabled="no" process_class="../pool" visible="yes"'
    job = live({"pay/run.job.xml": xml_job('<params><param name="a.b" value=" 1"/></params>', attributes)}).jobs[
        "pay/run"
    ]
    assert (job.command, job.dialect, job.description, job.params) == ("work", "jobscheduler", "Pay", {"a.b": " 1"})
    assert (job.tasks, job.timeout, job.queue) == (3, 2 * MINUTE, "pool")
    assert (job.stop_on_error, job.initial_status) == (True, "ON_HOLD")


def test_locks_are_exclusive_unless_plainly_shared():
    uses = '<lock.use lock="a"/><lock.use name="/B" exclusive="0"/><lock.use lock="../c" exclusive="no" mode="x"/>'
    result = live(
        {
            "x/j.job.xml": xml_job(uses),
            "x/a.lock.xml": '<lock max_non_exclusive="0"/>',
            "all.lock.xml": '<locks><lock name="B"/><lock name="c"/></locks>',
        }
    )
    assert (result.jobs["x/j"].locks, result.jobs["x/j"].shared_locks) == (("x/a", "c"), ("B",))
    assert {name: lock.max_shared for name, lock in result.load.definitions.locks.items()} == {
        "x/a": 0,
        "B": None,
        "c": None,
    }
    assert result.warnings == [(3, "unknown-key")]


def test_delays_become_setback_and_retry():
    job = live({"j.job.xml": xml_job("""
        <delay_order_after_setback setback_count="2" delay="60"/>
        <delay_order_after_setback setback_count="4" is_maximum="yes"/>
        <delay_after_error error_count="1" delay="00:05"/><delay_after_error error_count="3" delay="STOP"/>
    """)}).jobs["j"]  # fmt: skip
    assert (job.setback.tries, job.setback.delays) == (5, {2: MINUTE})
    assert (job.retry.tries, job.retry.delays, job.stop_on_error) == (3, {1: 5 * MINUTE}, True)


def test_an_order_jobs_failed_step_is_not_retried():
    result = live({"j.job.xml": xml_job('<delay_after_error error_count="1" delay="5"/>', 'order="yes"')})
    assert (result.jobs["j"].retry.tries, result.warnings) == (None, [(3, "unsupported")])


@pytest.mark.parametrize(
    ("job", "named"),
    [
        ('<job><script language="javascript">x</script></job>', "javascript"),
        ('<job><script java_class="a.Main"/></job>', "a.Main"),
        (xml_job('<monitor name="before"><script language="java"/></monitor>'), "before"),
        (xml_job('<commands on_exit_code="1"><modify_job job="x"/></commands>'), "modify_job"),
        (xml_job('<start_when_directory_changed directory="/in"/>'), "start_when_directory_changed"),
        (xml_job('<params><include live_file="none.xml"/></params>'), "none.xml"),
        (
            xml_job('<run_time end="08:00" when_holiday="next_non_holiday"><holiday date="2999-01-01"/></run_time>'),
            "when_holiday",
        ),
    ],
)
def test_what_changes_the_run_is_unsupported_by_name(job, named):
    result = live({"j.job.xml": job})
    assert named in result.jobs["j"].unsupported[0]
    assert result.warnings == [(1, "unsupported")]


def test_what_only_warns_is_reported_and_the_job_runs():
    result = live(
        {"j.job.xml": xml_job("<settings><log_level>info</log_level></settings><run_time/>", 'min_tasks="9"')}
    )
    assert (result.jobs["j"].unsupported, result.warnings) == ((), [(1, "unsupported")])


def test_a_script_keeps_its_interpreter_includes_and_input():
    script = """<job><environment><variable name="WHO" value="${BASE}/`x`"/></environment><script>
        #!/usr/bin/env bash\n<include live_file="/lib/say.sh"/>
        words=(END_OF_SCRIPT_ "$WHO"); say "${words[@]}" $(cat)</script></job>"""
    job = live({"a/j.job.xml": script, "lib/say.sh": 'say() {\r\n echo "$@"\r\n}\r\n'}).jobs["a/j"]
    assert run(job.command, BASE="b") == "END_OF_SCRIPT_ b/`x` typed\n"


def test_a_process_gets_arguments_and_not_shell_code():
    job = live({"j.job.xml": """<job><process file="printf" param="%s| 'a  b' *;$X $(id)"/></job>"""}).jobs["j"]
    assert run(job.command, X="1 2") == "a  b|*;1 2|$(id)|"


@pytest.mark.parametrize("include", ['live_file="../secret"', 'file="{}/secret"', 'live_file="link"'])
def test_an_include_stays_in_the_folder(tmp_path: Path, include):
    job = f"<job><script><include {include.format(tmp_path)}/></script></job>"
    write_files(tmp_path, {"secret": "hunter2", "live/j.job.xml": job})
    (tmp_path / "live/link").symlink_to(tmp_path / "secret")
    load, _ = read([tmp_path / "live"])
    assert "outside the live folder" in load.definitions.jobs["j"].unsupported[0]
    assert "hunter2" not in load.model_dump_json()


def test_a_chain_with_its_order_and_node_parameters():
    result = live(
        {
            "a/Flow.job_chain.xml": """<job_chain max_orders="2" process_class="/far">
                <file_order_source directory="/in" regex="csv$" next_state="one"/>
                <job_chain_node state="one" job="../WORK" error_state="bad" on_error="setback" delay="60" next_state="">
                  <on_return_codes>
                    <on_return_code return_code="3 5..7"><to_state state="ok"/></on_return_code>
                  </on_return_codes>
                </job_chain_node>
                <job_chain_node state="ok"/><job_chain_node.end state="bad"/></job_chain>""",
            "a/Flow.config.xml": """<settings><job_chain><order><params><param name="x" value="1"/></params>
                <process state="one"><params><param name="y" value="2"/></params></process>
                </order></job_chain></settings>""",
            "a/flow,Day 1!.order.xml": '<order priority="7" state="one">'
            '<params><include live_file="p.xml" node=""/></params></order>',
            "a/p.xml": '<params><param name="z" value="3"/></params>',
            "far.process_class.xml": '<process_class remote_scheduler="http://db1:4445"/>',
            "work.yaml": "jobs: {work: {command: x}}",
        }
    )
    assert not result.problems
    defined = result.load.definitions
    chain, order = defined.chains["a/Flow"], defined.orders["a/Flow,Day 1!"]
    step = chain.steps["one"]
    assert (step.job, step.error, step.on_error, step.delay, step.params) == (
        "work",
        "bad",
        "setback",
        MINUTE,
        {"x": "1", "y": "2"},
    )
    assert [step.route_of(code) for code in (3, 4, 6)] == ["ok", None, "ok"]
    assert (chain.max_orders, chain.queue, chain.files[0].folder, chain.after("one")) == (2, "far", "/in", "ok")
    assert (order.priority, order.params, order.schedule) == (57, {"z": "3"}, None)
    assert (defined.queues["far"].limit, list(defined.queues["far"].providers)) == (30, ["db1"])


@pytest.mark.parametrize("moves", [False, True])
def test_a_sink_takes_the_file_whatever_it_is_called(tmp_path: Path, moves):
    file, done = tmp_path / "-a $(b) *", tmp_path / "it's `done`"
    file.touch()
    done.mkdir()
    action = f"move_to={quoteattr(str(done))}" if moves else 'remove="yes"'
    result = live({"c.job_chain.xml": f'<job_chain><file_order_sink state="(end)" {action}/></job_chain>'})
    step = result.load.definitions.chains["c"].steps["(end)"]
    assert (step.takes_file, step.last, result.jobs[step.job].stop_on_error) == (True, True, False)
    run(result.jobs[step.job].command, SCHEDULER_PARAM_SCHEDULER_FILE_PATH=str(file))
    assert (file.exists(), (done / file.name).exists()) == (False, moves)


def test_a_shared_schedule_passes_on_what_is_unsupported():
    result = live(
        {
            "j.job.xml": xml_job('<run_time schedule="office"/>'),
            "Office.schedule.xml": '<schedule><period repeat="60" start_once="yes"/></schedule>',
        }
    )
    assert result.jobs["j"].schedule.use == "Office"
    assert "in schedule Office" in result.jobs["j"].unsupported[0]


def test_a_file_named_outright_is_rooted_at_its_own_folder(tmp_path: Path):
    write_files(tmp_path, {"a/j.job.xml": xml_job()})
    assert list(read([tmp_path / "a/j.job.xml"])[0].definitions.jobs) == ["j"]
