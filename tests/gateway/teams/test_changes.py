import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightrun.model.placement import machines_of
from nightrun.model.rights import Rights

from .conftest import ESTATE, Desk

ADMIN, EDITOR = Rights.of("admin"), Rights.of("editor", ["pay"])


def job(keys="", name="PAY_NEW"):
    usual = "".join(f"{key}: {value}, " for key, value in USUAL.items() if f"{key}:" not in keys)
    return f"jobs: {{{name}: {{{usual}{keys}}}}}"


USUAL = {"command": "work", "agent": "pay1", "owner": "payrun"}


@pytest.mark.parametrize(
    "text",
    [
        job(),
        job("agent: PAY2, owner: payrun@pay2, condition: s(HR_A) & v(READY) = yes, on_event: HR_GO"),
        job("agent: both, command: echo $$PAY_DAY $$TODAY, secrets: {A: {env: PAY_DB}, B: {file: /etc/pay/db}}"),
        job("labels: {application: payroll}", "bonus"),
        job("agent: null, box: PAY_BOX", "another_member"),
        job("agent: PAY_Q, locks: [PAY_LEDGER], resources: {PAY_TAPES: 1}") + "\nlocks: {PAY_LEDGER: {}}",
        "boards: {PAY_B: {}}\nchains: {PAY_C: {steps: {a: {expect: PAY_B}, b: {order: {chain: PAY_CHAIN}}}}}",
        "chains: {PAY_C: {steps: {a: {job: PAY_A}}, files: [{folder: /srv/pay/in}]}}\norders: {'PAY_C,daily': {}}",
        "channels: {PAY_CHAT: {webhook: {url: 'https://chat/${PAY_HOOK}'}}}\nnotify: [{to: PAY_CHAT}]",
        "channels: {PAY_A: {slack: '${PAY_A}'}, PAY_B: {teams: '${PAY_B}'}, PAY_C: {pagerduty: '${PAY_C}'}}",
        "channels: {PAY_MAIL: {email: {smtp: 'smtp://mail', to: pay@example.com}}}",
        "update_job: PAY_A\ncommand: other",
    ],
)
def test_a_team_defines_its_own(desk, text):
    assert "only an admin's or an editor's" in desk.apply(Rights.of("operator", ["pay"]), text).message
    reply = desk.apply(EDITOR, text)
    assert (reply.accepted, bool(reply.changes)) == (True, True), reply


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (job(name="HR_NEW"), "pay.yaml:1: job HR_NEW belongs to team hr"),
        (job("labels: {application: payroll}", "HR_NEW"), "shared with team hr"),
        (job("labels: {application: payroll}", "nobodys"), "nobodys does not belong"),
        (job("labels: {application: people}"), "shared with team hr"),
        (job(name="BOTH_A"), "shared with team hr"),
        ("jobs: {HR_BOX: {type: box}}", "HR_BOX belongs"),
        ("update_job: HR_A\ncommand: work", "HR_A belongs"),
        ("delete_job: HR_A", "HR_A belongs"),
        ("delete_box: PAY_MIXED", "HR_GUEST belongs"),
        (job("agent: HR1"), "agent HR1 belongs"),
        (job("agent: null"), "it would run on localhost"),
        (job("agent: HR_Q"), "it would run on hr1"),
        (job("agent: null, agents: [pay1, hr1]"), "agent hr1 belongs"),
        (job("agent: null, queue: PAY_LIMIT"), "it would run on localhost"),
        (job("owner: root"), "owner root does not belong"),
        (job("owner: root@payrun"), "owner root@payrun does not belong"),
        (job("owner: null"), "names no owner"),
        ("defaults: {owner: hrrun}\njobs: {PAY_NEW: {command: work, agent: pay1}}", "owner hrrun belongs"),
        (job("box: HR_BOX"), "its box is not the team's own"),
        (job("secrets: {A: {env: HR_DB}}"), "secret HR_DB belongs"),
        (job("secrets: {A: {env: UNLISTED}}"), "secret UNLISTED does not belong"),
        (job("secrets: {A: {file: /etc/pay/../hr/db}}"), "secret /etc/hr/db belongs"),
        (job("stdout: /tmp/$$HR_SALARY"), "global HR_SALARY belongs"),
        (job("condition: v(HR_SALARY) = 1"), "global HR_SALARY belongs"),
        (job("shared_locks: [HR_LEDGER]"), "lock HR_LEDGER belongs"),
        (job("overdue_event: HR_GO"), "event HR_GO belongs"),
        ("jobs: {PAY_BOX: {type: box}}", "holds member: it would run on localhost"),
        ("jobs: {PAY_MIXED: {type: box, params: {LD: x}}}", "holds HR_GUEST"),
        ("queues: {PAY_Q: {}}", "needs providers"),
        ("queues: {PAY_Q: {providers: {hr1: {}}}}", "agent hr1 belongs"),
        ("queues: {PAY_LENT: {providers: {pay2: {}}}}", "says where HR_A runs"),
        ("resources: {PAY_DISK: {agents: [hr1]}}", "agent hr1 belongs"),
        ("agents: {both: {slots: 0}}", "shared with team hr"),
        ("chains: {PAY_C: {steps: {a: {order: {chain: HR_CHAIN}}}}}", "chain HR_CHAIN belongs"),
        ("chains: {PAY_C: {steps: {a: {post: [PAY_B, HR_B]}}}}", "board HR_B belongs"),
        ("chains: {PAY_C: {steps: {a: {expect: PAY_B || HR_B}}}}", "board HR_B belongs"),
        ("boards: {HR_B: {}}", "board HR_B belongs"),
        ("chains: {PAY_C: {steps: {a: {job: BOTH_A}}}}", "shared with team hr"),
        ("chains: {PAY_C: {steps: {a: {job: PAY_A}}, files: [{folder: /srv/pay/../hr}]}}", "folder /srv/hr does not"),
        ("orders: {'HR_CHAIN,mine': {}}", "belongs to team hr"),
        ("channels: {PAY_RUN: {command: {run: id}}}", "own host"),
        ("channels: {PAY_LOG: {log: {path: /etc/profile}}}", "own host"),
        ("channels: {PAY_CHAT: {webhook: {url: 'https://chat', headers: {X: '${HR_KEY}'}}}}", "secret HR_KEY belongs"),
        ("channels: {PAY_CHAT: {slack: '${HR_KEY}'}}", "secret HR_KEY belongs"),
        ("channels: {PAY_CHAT: {pagerduty: '${HR_KEY}'}}", "secret HR_KEY belongs"),
        ("""channels: {PAY_CHAT: {webhook: {url: 'https://chat', body: '"${HR_KEY}"'}}}""", "secret HR_KEY belongs"),
        ("notify: [{to: HR_CHAT}]", "channel HR_CHAT belongs"),
        ("installation: {grants: [kill]}", "applies to every team"),
        ("teams: {pay: {jobs: '*'}}", "team"),
    ],
)
def test_a_team_reaches_nothing_else(desk, text, why):
    before = desk.state.estate.model_dump(), desk.state.origins()
    for dry_run in (True, False):
        reply = desk.apply(EDITOR, text, dry_run=dry_run)
        assert (reply.code, reply.changes, reply.problems) == ("forbidden", (), ())
        assert why in reply.message
    assert (desk.state.estate.model_dump(), desk.state.origins()) == before


def test_only_an_admin_changes_teams(desk):
    assert "only an admin's token may change team new" in desk.apply(Rights.of("editor"), "teams: {new: {}}").message
    pruning = desk.apply(Rights.of("editor"), job(), file="estate", prune=True, force=True)
    assert "only an admin's token may change team" in pruning.message


def test_a_team_prunes_only_its_own_from_a_source_that_others_use(desk):
    hr = "jobs: {HR_NEW: {command: work, agent: hr1, owner: hrrun}}"
    assert desk.apply(Rights.of("editor", ["hr"]), hr, source="ci", prune=True).accepted
    assert desk.apply(EDITOR, job(name="PAY_OLD"), source="ci", prune=True).accepted
    reply = desk.apply(EDITOR, job(), source="ci", prune=True)
    assert [(each.name, each.change) for each in reply.changes] == [("PAY_NEW", "added"), ("PAY_OLD", "removed")]


def test_what_a_team_only_repeats_stays_with_its_source(desk):
    before = desk.state.origins()["agents", "both"]
    assert desk.apply(EDITOR, "agents: {both: {slots: 4}}\n" + job(), prune=True).accepted
    assert desk.state.origins()["agents", "both"] == before


def test_a_chain_that_moves_does_not_take_its_folder_elsewhere(desk):
    desk.apply(ADMIN, f"teams: {{pay: {{jobs: PAY_*, chains: PAY_*, folders: {desk.folder}/in}}}}", file="teams")
    chain = "chains: {PAY_C: {steps: {a: {job: PAY_A}}, files: [{folder: in}]}}"
    assert desk.apply(EDITOR, chain).accepted
    (desk.folder / "hr").mkdir()
    assert "hr/in does not belong" in desk.apply(EDITOR, chain, file="hr/pay").message


def test_a_teams_channel_does_not_become_everybodys_mail(tmp_path):
    desk = Desk(tmp_path)
    desk.apply(ADMIN, "teams: {pay: {channels: PAY_*}}")
    assert "every team's jobs" in desk.apply(EDITOR, "channels: {PAY_M: {email: {smtp: 'smtp://mine'}}}").message


def test_teams_that_share_an_account_are_warned(desk):
    reply = desk.apply(ADMIN, "teams: {ops: {agents: [BOTH]}, dba: {agents: [both], owners: [dba]}}")
    assert {problem.code for problem in reply.problems} == {"shared-account"}


places = st.sampled_from(["", "agent: pay1", "agent: PAY_X", "queue: PAY_X", "queue: PAY_LIMIT", "box: PAY_B"])
edits = st.one_of(
    places.map(lambda keys: f"jobs: {{PAY_J: {{command: work, owner: payrun, resources: {{PAY_R: 1}}, {keys}}}}}"),
    places.map(lambda keys: f"jobs: {{PAY_K: {{command: work, owner: payrun, {keys}}}}}"),
    st.sampled_from(["", "queue: PAY_X", "queue: PAY_LIMIT"]).map(
        lambda keys: f"jobs: {{PAY_B: {{type: box, {keys}}}}}"
    ),
    st.sampled_from(["", "pay1: {}", "hr1: {}"]).map(lambda keys: f"queues: {{PAY_X: {{providers: {{{keys}}}}}}}"),
    st.sampled_from(["amount: 1", "agents: [pay1]", "agents: [hr1]"]).map(
        lambda keys: f"resources: {{PAY_R: {{{keys}}}}}"
    ),
    st.sampled_from(["delete_job: PAY_B", "delete_job: PAY_J"]),
)


def test_no_row_of_changes_puts_a_teams_job_on_another_agent(tmp_path):
    @given(st.lists(st.tuples(edits, st.booleans()), min_size=3, max_size=8))
    def holds(steps):
        desk = Desk(tmp_path)
        desk.apply(ADMIN, ESTATE, file="estate")
        start = "resources: {PAY_R: {agents: [pay1]}}\nqueues: {PAY_X: {providers: {pay1: {}}}}\n"
        start += "jobs: {PAY_B: {type: box, queue: PAY_X}, PAY_K: {command: work, owner: payrun, box: PAY_B},"
        assert desk.apply(EDITOR, start + " PAY_J: {command: work, owner: payrun, queue: PAY_X}}").accepted
        for text, prune in steps:
            desk.apply(EDITOR, text, file="pay" if prune else "more", prune=prune, force=True)
            estate = desk.state.estate
            jobs = [estate.jobs[name] for name in ("PAY_J", "PAY_K") if name in estate.jobs]
            if "PAY_X" not in estate.queues:  # Its jobs wait until it is defined again.
                jobs = [each for each in jobs if not (each.queue or each.box)]
            assert {machine for each in jobs for machine in machines_of(each, estate)} <= {"pay1", "PAY_X"}

    holds()
