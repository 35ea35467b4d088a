import os
import subprocess
import sys
from pathlib import Path

from live.waiting import PATIENCE

NIGHT = """
jil <<'END'
insert_job: @box job_type: b
insert_job: @first job_type: c box_name: @box machine: localhost
command: @MARK
insert_job: @iced job_type: c box_name: @box machine: localhost
command: @MARK
insert_job: @last job_type: c box_name: @box machine: localhost
condition: s(@first)
command: @MARK
END
sendevent -E JOB_ON_ICE -J @iced
sendevent -E STARTJOB -J @box
until [ "$(autostatus -J @box)" = SUCCESS ]; do :; done
autorep -J @box | tail -n +4 | cut -c108-109 > statuses
autorep -J @first -d > detail
autorep -J @first -r -1 > earlier
autorep -J @box -q > exported
job_depends -c -J @box > depends
if sendevent -E KILLJOB -J @nobody; then exit 1; fi
printf 'calendar: @days\\n03/01/2030\\n' > days
autocal_asc -I days
autocal_asc -E days.out -s @days
"""

TWO_NIGHTS = """
jil <<'END'
insert_machine: @pool type: v machine: localhost
insert_resource: @tape res_type: R amount: 2
insert_job: @box job_type: b
insert_job: @first job_type: c box_name: @box machine: localhost
command: echo run $NIGHTRUN_RUN
insert_job: @second job_type: c box_name: @box machine: localhost
condition: s(@first)
command: true
END
await() { until [ "$(autostatus -J $1)" = $2 ]; do :; done; }
sendevent -E STARTJOB -J @box
await @box SUCCESS
sendevent -E COMMENT -J @first -C "first night"
sendevent -E JOB_ON_HOLD -J @second -C "second night" -T "01/01/2020 00:00"
await @second ON_HOLD
sendevent -E STARTJOB -J @box
await @first SUCCESS
sendevent -E CHANGE_STATUS -s FAILURE -J @box
sendevent -E JOB_OFF_HOLD -J @second -T "01/01/2099 00:00"
printf 'override_job: @first\\ncommand: echo other\\n' | jil
autorep -J@box -r-1 > earlier
autorep -J@box -dr-1 > earlier_detail
autorep -J@box -dt > detail
autorep -J@box -o > override
nightrun status @first > status
nightrun report > report
nightrun deferred @second > deferred
sendevent -E JOB_OFF_HOLD -J @second -U
sendevent -E DELETEJOB -J @second -T "01/01/2020 00:00"
while autostatus -J @second; do :; done
autorep -J@box -r-1 > after_deletion
autosyslog -J @first -tO -r-1 > output
autorep -M @pool > pool
autorep -V @tape > resource
autoping -m @pool > ping
chk_auto_up -Q || echo $? > up
"""


def run_script(nightrun, jobs, text):
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "NIGHTRUN_HOME": str(nightrun.home.path),
    }
    script = jobs.write(text, "night.sh")
    subprocess.run(["sh", "-ex", script], cwd=jobs.folder, env=environment, timeout=2 * PATIENCE, check=True)
    return lambda name: (jobs.folder / name).read_text()


def test_a_script_runs_a_box_with_autosys_commands_alone(nightrun, jobs):
    written = run_script(nightrun, jobs, NIGHT)
    assert jobs.ran() == ["first", "last"]
    assert written("statuses").split() == ["SU", "SU", "OI", "SU"]
    assert "\n  SUCCESS  " in written("detail")
    assert written("earlier").split()[-2:] == ["IN", "0/0"]
    assert written("exported").count("insert_job:") == 4
    assert [f"s({jobs.first})", "SUCCESS", "T"] in [line.split() for line in written("depends").splitlines()]
    assert written("days.out").split()[:3] == ["calendar:", jobs.days, "03/01/2030"]


def test_a_job_sends_events_only_with_a_grant(nightrun, jobs):
    sends = "sendevent -E SET_GLOBAL -G @G=1 && autostatus -G @G"
    jobs.apply(f"""
jobs:
  @granted: {{command: {sends}, grants: [set, status]}}
  @plain: {{command: {sends}}}
""")
    for job, status in ((jobs.granted, "SUCCESS"), (jobs.plain, "FAILURE")):
        nightrun.do("start", job)
        nightrun.wait(job, status)
    try:
        jobs.apply("installation: {grants: [set, status]}", "site.yaml")
        nightrun.do("start", jobs.plain)
        nightrun.wait(jobs.plain, "SUCCESS")
    finally:
        nightrun.do("apply", load={"paths": [str(jobs.folder / "site.yaml")]}, prune=True)


def test_a_script_steers_two_nights_and_reads_each_apart(nightrun, jobs):
    written = run_script(nightrun, jobs, TWO_NIGHTS)
    box, first, second = (line.split() for line in written("earlier").splitlines()[3:])
    assert [row[5] for row in (box, first, second)] == ["SU"] * 3
    assert written("output") == f"run {first[6].removesuffix('/1')}\n"
    assert written("after_deletion") == written("earlier")
    assert "<first night>" in written("earlier_detail") and "<first night>" not in written("detail")
    for text in ("[STARTJOB]", "[CHANGE_STATUS]", "[JOB_ON_HOLD]", "<second night>", " UP", "override of command"):
        assert text in written("detail")
    assert written("override") == f"\noverride_job: {jobs.first}\ncommand: echo other\n"
    assert "(override)" in written("status") and "Overrides" in written("report")
    assert f"off-hold {jobs.second}" in written("deferred")
    assert written("pool").split()[-7::6] == [f"{jobs.pool}.localhost", "Online"]
    assert written("resource").split()[-5:] == [jobs.tape, "R", "---", "2", "2"]
    assert "WAS SUCCESSFUL" in written("ping") and written("up") == "11\n"


RERUN = """
nightrun start @box --wait
nightrun rerun @box --from @second --wait
nightrun hold '@firs?'
nightrun each ice @first @second
autorep -J @box -r "$(autorep -J @box -L0 | awk 'NR == 4 {print $7 + 0}')" -d > detail
"""


def test_a_rerun_is_shown_with_the_members_that_it_did_not_repeat(nightrun, jobs):
    jobs.apply("""
jobs:
  @box: {type: box}
  @first: {box: @box, command: exit 0}
  @second: {box: @box, command: exit 0, condition: s(@first)}
""")
    detail = run_script(nightrun, jobs, RERUN)("detail")
    assert [detail.count(text) for text in (" SU ", "[RERUN]", "[JOB_ON_HOLD]", "[JOB_ON_ICE]")] == [3, 1, 1, 2]
