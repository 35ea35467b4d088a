from datetime import UTC, datetime

from nightrun.changes.plans import differences
from nightrun.changes.rollbacks import Move, Past, restoration
from nightrun.changes.values import MOST_BYTES, MOST_SHOWN, with_some_values, with_values
from nightrun.messages.commands import Rollback
from nightrun.model.estate import Definitions, Origin
from nightrun.model.job import Job
from nightrun_gateway.auth.actors import Actor
from nightrun_gateway.rules import CORE
from nightrun_gateway.rules.state import Gateway


def jobs(count, **keys):
    return Definitions.of(dict.fromkeys((("jobs", f"j{number}") for number in range(count)), Job(**keys)))


def test_a_rollback_is_refused_if_another_change_came_after_its_history_was_read():
    state = Gateway("UTC", 1)
    state.count("revision")
    removal = Move(kind="jobs", name="j0", was=Origin(file="/a.yaml", line=1))
    for last_number in (0, 1):
        past = Past(last_number=last_number, definitions=jobs(1, command="work"), moves=(removal,))
        submit = Actor("ann", "admin").submits(str(last_number), Rollback(revision=1), None)
        CORE.decide(state, submit.model_copy(update={"past": past}), datetime(2027, 3, 1, tzinfo=UTC))
        assert len(state.revisions) == last_number
    assert "another change" in state.commands.written["0"].reply.message


def test_a_dry_run_names_every_change_but_shows_a_bounded_share_of_the_values():
    for command, most in (("new", MOST_SHOWN), ("x" * 50_000, MOST_BYTES // 50_000 - 1)):
        before, after = jobs(3000, command="old"), jobs(3000, command=command)
        changes = list(with_some_values(differences(before, after), before, after))
        assert (len(changes), sum(bool(change.new) for change in changes)) == (3000, most)


def test_a_kept_password_is_masked_unless_secrets_are_shown():
    before, after = (jobs(1, command="work", jil=[f"ftp_password: {word}"]) for word in ("old", "new"))
    for secrets, shown in ((True, "new"), (False, "${HIDDEN}")):
        (change,) = (with_values(each, before, after, secrets=secrets) for each in differences(before, after))
        assert change.new == {"jil": [f"ftp_password: {shown}"]}


def test_a_job_whose_new_name_is_another_sources_does_not_come_back_under_its_old_one():
    ours, theirs = (Origin(file=f"/{name}.jil", line=1, source=name) for name in ("ours", "theirs"))
    removal = Move(kind="jobs", name="j0", was=ours)
    past = Past(definitions=jobs(1, command="pay"), absent=(("jobs", "new"),), moves=(removal,), renamed={"new": "j0"})
    for origin, restored, gone in ((ours, ["j0"], {"jobs": ["new"]}), (theirs, [], {})):
        found = restoration({("jobs", "new"): origin}, Rollback(revision=1, source="ours"), past)
        assert (list(found.load.definitions.jobs), found.gone) == (restored, gone)
    assert "1 job whose new name" in found.remark
