from live.waiting import until


def ends(nightrun, job):
    nightrun.do("start", job)
    return until(lambda: nightrun.status(job), lambda seen: seen in ("SUCCESS", "FAILURE"))


def test_jil_jobs_get_bash_their_shell_and_autosys_folders(nightrun, jobs):
    jobs.apply(
        """
insert_job: @quiet
command: ls /no/such/file &> /dev/null

insert_job: @korn
shell: ksh
command: echo 7 | read N; (( N == 7 ))

insert_job: @tells
command: $AUTOSYS/bin/sendevent -E STARTJOB -J @told
std_out_file: $AUTOUSER/out/$AUTO_JOB_NAME.$AUTOSERV

insert_job: @told
command: test -f "$AUTOUSER/out/@tells.ACE"
""",
        "jobs.jil",
    )
    assert [ends(nightrun, jobs[name]) for name in ("quiet", "korn", "tells")] == ["FAILURE", "SUCCESS", "SUCCESS"]
    nightrun.wait(jobs.told, "SUCCESS")
    assert "shell: ksh" in nightrun.cli("export", jobs.korn)


def test_no_value_chooses_the_program_or_steers_the_shell(nightrun, jobs):
    nightrun.do("set", name=jobs.PROGRAM, value="echo")
    jobs.apply("""
jobs:
  @gives:
    command: printf '%s\\n' _nr_0=false NIGHTRUN__0=false GLOBIGNORE=x AUTOSERV=x SECONDS=90 >>"$NIGHTRUN_OUTPUT"
  @takes:
    params: {TMOUT: "5"}
    command: $$@PROGRAM $_nr_0 ${GLOBIGNORE-none} $AUTOSERV $SECONDS $TMOUT
chains:
  @both: {steps: {one: {job: @gives, next: two}, two: {job: @takes}}}
""")
    nightrun.do("order", chain=jobs.both)
    nightrun.wait(jobs.takes, "SUCCESS")
    assert nightrun.cli("logs", jobs.takes) == "false none ACE 90 5\n"


def test_a_viewer_cannot_read_a_runs_token(nightrun, jobs):
    jobs.define(shows="echo $NIGHTRUN_TOKEN > @DIR/token; env; echo listed; @GATE")
    nightrun.do("start", jobs.shows)
    viewer = {"Authorization": f"Bearer {nightrun.token('viewer')}"}
    log = until(
        lambda: nightrun.http.get("logs", params={"job": jobs.shows}, headers=viewer).text, lambda log: "listed" in log
    )
    token = (jobs.folder / "token").read_text().strip()
    assert f"NIGHTRUN_TOKEN={'*' * len(token)}" in log.splitlines()


def test_an_agent_takes_its_shell_and_profile_from_its_variables(nightrun, jobs):
    profile = jobs.write("typeset -u STAGE=production", "site.profile")
    jobs.apply("jobs: {@where: {agent: korn, command: print $STAGE}}")
    with nightrun.agent("korn", NIGHTRUN_SHELL="ksh", NIGHTRUN_PROFILE=str(profile)):
        assert ends(nightrun, jobs.where) == "SUCCESS"
        assert nightrun.cli("logs", jobs.where) == "PRODUCTION\n"
