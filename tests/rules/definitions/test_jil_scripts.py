from datetime import timedelta

import pytest

from nightrun.changes.plans import plan_change
from nightrun.formats.jil.script import entries_of
from nightrun.messages.commands import Apply
from nightrun.messages.replies import FullReply
from nightrun.model.estate import Definitions, Origin
from nightrun_gateway.intake.jil_scripts import ScriptRun
from nightrun_queries.depends import depends

BOX = """
insert_job: box job_type: b
insert_job: a box_name: box command: work
insert_job: b box_name: box command: work
condition: s(a)
"""


class Jil:
    def __init__(self, batch):
        self.world, self.applies = batch.world, 0
        self.running = ScriptRun(Definitions(), {}, {"held"}, {}, self.ask)

    def ask(self, command, gone):
        if not isinstance(command, Apply):
            return FullReply(**dict(self.world.perform(command)))
        self.applies += 1
        plan = plan_change(self.running.estate, {}, command, gone, now=self.world.now, zone="UTC")
        reply = self.world.perform(command)
        return FullReply(id="", accepted=reply.accepted, message=reply.message, problems=tuple(plan.problems))

    def __call__(self, text):
        outcomes = self.running.run(entries_of(text))
        self.said = "\n".join(each.message for each in outcomes)
        return [each.accepted for each in outcomes]

    @property
    def jobs(self):
        return self.running.estate.jobs


@pytest.fixture
def jil(batch):
    return Jil(batch)


def test_each_statement_stands_alone_and_the_good_ones_go_together(jil):
    bad = "insert_job: a command: x\nupdate_job: z command: x\ninsert_job: c\ninsert_jbo: d\ninsert_xinst: PRD\n"
    assert jil(f"{BOX}{bad}insert_job: e command: x box_name: z\ninsert_job: f command: x") == [
        *[True] * 3,
        *[False] * 6,
        True,
    ]
    assert (list(jil.jobs), jil.applies) == (["box", "a", "b", "f"], 1)


def test_a_statement_that_the_estate_refuses_fails_alone(jil, batch):
    jil(BOX)
    batch.do("start box")
    assert jil("update_job: box box_name: box\ninsert_job: c command: x\ndelete_job: a\ndelete_job: c") == [
        *(False, True, False, True)
    ]
    assert "inside itself" in jil.said
    assert "unfinished" in jil.said


def test_an_open_comment_ends_the_script_with_a_failure(jil):
    assert jil("\ufeffinsert_job: a command: x\r\ninsert_job: b\r\ncommand: ls /*\r\ninsert_job: c") == [True, False]
    assert "not read beyond" in jil.said


def test_an_update_changes_only_what_it_gives_and_keeps_what_jil_cannot_say(jil):
    job = {"command": "x", "timeout": 9, "owner": "bob", "labels": {"team": "t"}, "warn": {"stderr": True}}
    jil.running.estate = Definitions.model_validate({"jobs": {"a": job, "b": job | {"schedule": {"once": True}}}})
    assert jil("update_job: a job_type: c\nowner:\ngroup: g\nmax_run_alarm: 2") == [True]
    new = jil.jobs["a"]
    assert (new.command, new.timeout.seconds, new.owner, new.labels) == ("x", 9, None, {"team": "t", "group": "g"})
    assert (new.warn.stderr, new.warn.longer_than) == (True, timedelta(minutes=2))
    assert jil("update_job: a job_type: b\nupdate_job: a command:\nupdate_job: b date_conditions: 0") == [False] * 3


def test_times_outlast_being_switched_off(jil):
    jil('insert_job: a command: x date_conditions: 1 start_times: "10:00" days_of_week: mo')
    first = jil.jobs["a"]
    jil("update_job: a date_conditions: 0")
    assert jil.jobs["a"].schedule is None
    jil("update_job: a date_conditions: 1")
    assert jil.jobs["a"] == first


def test_an_update_mends_an_unsupported_job(jil):
    jil("insert_job: a command: x machine: `pick`\nchk_files: /tmp 1\nupdate_job: a machine: m\nchk_files:")
    assert jil.jobs["a"].unsupported == ()


def test_deletions(jil):
    jil(BOX)
    assert jil("delete_box: a\ndelete_job: a") == [False, True]
    assert "named by b" in jil.said
    jil("delete_job: box")
    assert [(name, job.box) for name, job in jil.jobs.items()] == [("b", None)]
    assert jil(f"delete_job: b{BOX}delete_box: box") == [True] * 5
    assert not jil.jobs


def test_members_and_conditions_follow_a_new_name(jil):
    jil(f"{BOX}insert_job: held command: x")
    assert jil("rename_job: a new_name: first\nrename_job: box\nnew_name: night") == [True, True]
    assert (jil.jobs["b"].box, jil.jobs["b"].condition, jil.jobs["first"].box) == ("night", "s(first)", "night")
    assert jil("rename_job: b new_name: first\nrename_job: held new_name: z\nrename_job: b new_name: *") == [False] * 3


def test_machines_and_resources(jil):
    assert all(jil("insert_machine: m\ninsert_machine: p type: v machine: m\ninsert_resource: r amount: 2"))
    assert all(jil("update_machine: m max_load: 5\nupdate_machine: p machine: n\nupdate_resource: r amount: +3"))
    estate = jil.running.estate
    assert (estate.agents["m"].max_load, estate.resources["r"].amount) == (5, 5)
    assert jil("insert_machine: m\ndelete_machine: m\ndelete_resource: r\ndelete_resource: r") == [
        *(False, True, True, False)
    ]
    assert list(jil.running.estate.queues["p"].providers) == ["n"]
    assert jil("insert_job: a command: x machine: p\ndelete_machine: p") == [True, False]


def test_an_override_lasts_for_one_run_with_its_retries(jil, batch):
    batch.behave("a", "1s 1")
    assert all(jil("insert_job: a command: x\noverride_job: a n_retrys: 1"))
    batch.do("start a")
    batch.at("01:00", "start a")
    batch.at("02:00")
    assert batch.starts("a") == ["00:00", "00:00:16", "01:00"]


@pytest.mark.parametrize(("then", "start"), [("", "00:00"), ("override_job: b delete", "00:01")])
def test_null_blanks_a_condition_for_one_run_unless_the_override_is_deleted(jil, batch, then, start):
    assert all(jil(f"{BOX}override_job: b condition: NULL\n{then}"))
    batch.do("start box")
    batch.at("01:00", "start box")
    batch.at("02:00")
    assert batch.starts("b") == [start, "01:01"]


def test_an_override_releases_a_member_that_is_waiting(jil, batch):
    jil(BOX)
    batch.do("hold a", "start box")
    jil("override_job: b condition: NULL")
    batch.at("01:00")
    assert batch.starts("b") == ["00:00"]


def test_deleting_an_override_releases_a_member_that_it_kept_waiting(jil, batch):
    assert all(jil(f"{BOX}override_job: b condition: v(go) = 1"))
    batch.do("start box")
    batch.at("01:00")
    assert all(jil("override_job: b delete"))
    batch.at("02:00")
    assert batch.starts("b") == ["01:00"]


def test_deleting_an_override_releases_a_job_whose_time_has_come(jil, batch):
    timed = 'insert_job: a command: x date_conditions: 1 days_of_week: all start_times: "00:30"'
    assert all(jil(f"{timed}\noverride_job: a condition: v(go) = 1"))
    batch.at("01:00")
    assert all(jil("override_job: a delete"))
    batch.at("02:00")
    assert batch.starts("a") == ["01:00"]


def test_times_cannot_be_overridden(jil):
    assert jil('insert_job: a command: x\noverride_job: a date_conditions: 1 start_times: "10:00"') == [True, False]
    assert "not supported" in jil.said


def test_a_second_rename_does_not_get_the_first_past_a_running_job(jil, batch):
    jil("insert_job: a command: old\ninsert_job: a_new command: new\n")
    batch.at("01:00", "start a")
    jil("rename_job: a new_name: a_old\nrename_job: a_new new_name: a\n")
    assert {name: job.command for name, job in jil.jobs.items()} == {"a": "old", "a_new": "new"}


def test_a_rename_that_would_lose_an_override_is_refused(jil):
    jil("insert_job: a command: real\ninsert_job: p command: x\n")
    assert jil("override_job: a command: dry\ncondition: s(p)\n") == [True]
    assert jil("rename_job: a new_name: a2\nrename_job: p new_name: p2\n") == [False, False]
    assert jil("override_job: a delete\nrename_job: p new_name: p2\n") == [True, True]


def test_deletions_in_a_row_each_see_what_those_before_have_left(jil):
    jil(f"{BOX}insert_job: inner job_type: b box_name: box\ninsert_job: c box_name: inner command: work")
    assert jil("delete_job: b\ndelete_job: inner\ndelete_box: box") == [True] * 3
    assert {name: job.box for name, job in jil.jobs.items()} == {"c": None}


def test_a_rename_repeats_no_work_and_loses_none(jil, batch):
    batch.jobs(
        eod="type: box, box_failure: f(b)", a="box: eod", b="box: eod, condition: s(a)", seed="schedule: {once: true}"
    )
    jil.running.estate = batch.world._estate
    batch.behave("b", "1m 1", "1m")
    batch.at("01:00", "start eod", "start seed --at 05:00")
    batch.at("01:01:30")
    assert jil("rename_job: a new_name: first\n") == [False]
    batch.at("02:00")
    renames = {"a": "first", "eod": "night", "seed": "sown"}
    assert jil("".join(f"rename_job: {old} new_name: {new}\n" for old, new in renames.items())) == [True] * 3
    assert batch.status("night", "first") == "FAILURE SUCCESS"
    batch.do("rerun night --from b")
    batch.at("06:00")
    assert (batch.status("night"), batch.starts("first"), batch.starts("sown")) == ("SUCCESS", [], ["05:00"])


def test_why_and_depends_show_a_pending_override(jil, batch):
    assert all(jil("insert_job: gate command: x\ninsert_job: ov command: x\noverride_job: ov command: y"))
    notice, reason = batch.why("ov")
    assert "an override of command; `override_job: ov delete`" in notice
    assert reason.startswith("request:")
    assert all(jil("override_job: ov condition: s(gate)"))
    found = depends(batch.world.snapshot(), "ov")
    assert (found.holds, [test.job for test in found.tests]) == (False, ["gate"])


def test_a_job_that_an_override_names_cannot_be_deleted(jil, batch):
    assert all(jil("insert_job: gate command: x\ninsert_job: ov command: x\noverride_job: ov condition: s(gate)"))
    assert "override of ov" in batch.refusal("delete gate")
    assert all(jil("override_job: ov condition: s(gone)"))
    assert "not defined: gone" in jil.said
    batch.do("delete gate")


def test_a_renamed_job_stays_with_its_source(jil):
    jil(BOX)
    jil.running.origins["jobs", "a"] = origin = Origin(file="/pay.jil", line=7, source="pay")
    assert jil("rename_job: a\nnew_name: c") == [True]
    assert jil.running.origins["jobs", "c"] == origin
