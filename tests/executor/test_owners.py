import os
import sys

import pytest

from nightrun.job_process.owner_access import owners_shut_out
from nightrun.settings import ExecutorSettings
from nightrun_executor import accounts
from nightrun_executor.accounts import Account, account_for
from nightrun_executor.tries import CannotStartError
from nightrun_infra.doctor.home_checks import check_owners
from nightrun_infra.home.config import Options


@pytest.mark.parametrize(
    ("agent", "options", "owner", "expected"),
    [
        ("root", {}, None, "root"),
        ("root", {}, "root@host", "root"),
        ("root", {"owners": "app"}, "app@host", "app"),
        ("root", {"owners": "app"}, None, "refused: --default-owner"),
        ("root", {"owners": "app"}, "root", "refused: --allow-owner root"),
        ("root", {"owners": "app"}, "root@host", "refused: --allow-owner root"),
        ("root", {"owners": "app,root"}, "root", "root"),
        ("root", {"owners": "app,root"}, None, "refused: --default-owner"),
        ("root", {"owners": "app", "default_owner": "batch"}, None, "batch"),
        ("root", {"owners": "app", "default_owner": "root"}, None, "root"),
        ("root", {"default_owner": "batch"}, "batch", "batch"),
        ("root", {"default_owner": "batch"}, "root", "refused: --allow-owner root"),
        ("root", {"owners": "app", "any_owner": True}, None, "root"),
        ("agent", {"owners": "app"}, None, "agent"),
        ("agent", {}, "app", "refused: --allow-owner app"),
    ],
)
def test_whose_account_a_job_gets(monkeypatch, tmp_path, agent, options, owner, expected):
    monkeypatch.setattr(accounts, "own_account", lambda: Account(agent, int(agent != "root"), 0, "/", ""))
    monkeypatch.setattr(accounts, "other_account", lambda name: Account(name, 2, 2, "/", "", ("switch",)))
    settings = ExecutorSettings(kafka_bootstrap="unused", spool=tmp_path, **options)
    if expected.startswith("refused: "):
        with pytest.raises(CannotStartError, match=expected.removeprefix("refused: ")):
            account_for(owner, settings)
    else:
        assert account_for(owner, settings).name == expected


def test_a_job_with_no_owner_is_not_lent_root(rig):
    rig.variables["NIGHTRUN_OWNERS"] = "daemon"
    if os.geteuid() != 0:
        assert int(rig.up().prints("id -u")) == os.geteuid()
        return
    assert [rig.up().run("true").outcome, rig.run("true", owner="root").outcome] == ["not_started"] * 2
    rig.crash()
    rig.variables["NIGHTRUN_DEFAULT_OWNER"] = "nobody"
    assert [rig.up().prints("id -un"), rig.prints("id -un", owner="daemon")] == ["nobody\n", "daemon\n"]


def test_only_its_owner_can_read_a_file_from_a_formula(rig):
    owner = "nobody" if os.geteuid() == 0 else accounts.own_account().name
    rig.variables["NIGHTRUN_OWNERS"] = owner
    said = rig.up().prints('cat "$F"; stat -c " %U %a" "$F"', owner=owner, agent_env={"F": "toFile('text')"})
    assert said == f"text {owner} 400\n"


def test_an_owner_that_cannot_use_the_installation_is_named(monkeypatch, tmp_path):
    (tmp_path / "python").symlink_to(sys.executable)
    tmp_path.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    said = [finding.message for finding in check_owners(Options(allow_owner=("nobody", "no-such-account")))]
    assert [message.partition(" cannot")[0] for message in said] == ["jobs of nobody"] * (os.geteuid() == 0)
    assert not list(check_owners(Options(allow_owner=("nobody",), any_owner=True)))


def test_an_owner_can_call_sendevent_or_the_executor_says_so(rig):
    owner = "nobody" if os.geteuid() == 0 else accounts.own_account().name
    rig.variables["NIGHTRUN_OWNERS"] = owner
    works = rig.up().run('"$AUTOSYS/bin/sendevent" --help', owner=owner).exit_code == 0
    assert works == (owners_shut_out([owner]) is None)
    rig.until(lambda: works != ("owners_shut_out" in rig.log))
