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


def test_a_script_runs_a_box_with_autosys_commands_alone(nightrun, jobs):
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "NIGHTRUN_HOME": str(nightrun.home.path),
    }
    script = jobs.write(NIGHT, "night.sh")
    subprocess.run(["sh", "-e", script], cwd=jobs.folder, env=environment, timeout=2 * PATIENCE, check=True)

    def written(name):
        return (jobs.folder / name).read_text()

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
