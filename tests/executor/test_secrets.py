import asyncio
import os
import pwd
import random
import threading
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from executor.rig import Rig
from nightrun.job_process.job_secrets import NAMES_VARIABLE, secret_in
from nightrun.job_process.job_tokens import token_of
from nightrun.messages.agent import LogRequest, Specification, Start
from nightrun.model.secrets import Secret
from nightrun.settings import ExecutorSettings
from nightrun_executor.reactor import Reactor
from nightrun_executor.secrets import fetcher
from nightrun_executor.secrets.masks import Masks
from nightrun_executor.secrets.vault import Vault
from nightrun_executor.storage.output import serve
from nightrun_executor.storage.spool import Spool
from nightrun_executor.tries import Output

VALUE = "o'pen $(sesame) é"
MASK = "*" * len(VALUE.encode())


def secret(rig, value=VALUE):
    (rig.home / "key").write_text(value + "\n")
    return {"KEY": Secret(file="~/key")}


def test_only_a_job_that_names_a_variable_gets_it_and_over_its_own(rig):
    rig.variables["SOURCE"] = VALUE
    fields = {"secrets": {"KEY": Secret(env="SOURCE")}, "env": {"KEY": "a"}, "expanded_env": {"KEY": "b"}}
    assert rig.up().prints('printf %s "$KEY" | tee got', **fields) == MASK
    assert (rig.home / "got").read_text() == VALUE
    assert rig.prints('echo "$SOURCE$KEY"; cat got') == "\n" + MASK


@pytest.mark.parametrize("name", ["NIGHTRUN_KAFKA_PASSWORD", "nightrun_admin_token", "PGPASSWORD"])
def test_the_schedulers_variables_are_no_secrets(name):
    with pytest.raises(ValueError, match="scheduler's own"):
        Secret(env=name)


@pytest.mark.parametrize(
    ("making", "reason"),
    [
        (":", "No such file"),
        ("echo >", "empty"),
        ("mkfifo", "no regular file"),
        (r"printf 'a\0b' >", "NUL"),
        ("yes | head -c 70000 >", "65,536 bytes"),
        ("ln -s ../spool/journal.db", "scheduler's own"),
    ],
)
def test_a_secret_that_cannot_be_had_fails_the_try_by_name(agent, making, reason):
    agent.prints(f"rm -f bad; {making} bad")
    ended = agent.run("exit 0", secrets={"KEY": Secret(file="bad")})
    assert ended.outcome == "not_started"
    assert "secret KEY" in ended.detail
    assert reason in ended.detail


def test_an_unset_variable_fails_the_try(agent):
    assert "KEY from the agent's variable GONE" in agent.run("exit 0", secrets={"KEY": Secret(env="GONE")}).detail


def test_a_file_is_read_with_the_owners_rights(tmp_path):
    owner = "nobody" if os.geteuid() == 0 else pwd.getpwuid(os.geteuid()).pw_name
    with closing(Rig(tmp_path, NIGHTRUN_OWNERS=owner)) as rig:
        secret(rig)
        (rig.home / "key").chmod(0)
        ended = rig.up().run("exit 0", owner=owner, secrets={"KEY": Secret(file=str(rig.home / "key"))})
        assert (ended.outcome, "secret KEY" in ended.detail) == ("not_started", True)


def test_output_stays_masked_after_a_rotation_and_a_restart(rig):
    secrets = secret(rig.up(), "first line\nsecond line")
    try_id = rig.run('echo "$KEY"; echo $KEY >&2', secrets=secrets, stderr="errors").try_id
    rig.crash()
    assert rig.up().prints('echo "$KEY"', secrets=secret(rig)) == MASK + "\n"
    assert rig.read(try_id).data == b"*" * 22 + b"\n"
    assert rig.read(try_id, "stderr").data == b"********** ***********\n"
    assert rig.read(try_id, "stderr", offset=3, length=4).data == b"****"
    assert not any(b"first line" in path.read_bytes() for path in rig.spool.glob("journal*"))
    assert {path.stat().st_mode & 0o777 for path in rig.spool.rglob("*.secrets")} == {0o600}


def test_output_is_refused_if_what_to_mask_is_lost(agent):
    ended = agent.run('echo "$KEY"; echo >"${NIGHTRUN_OUTPUT%.values}.secrets"', secrets=secret(agent))
    assert ended.outcome == "bad_output"
    assert "damaged" in agent.read(ended.try_id).error


def test_reasons_are_masked_before_they_are_cut(agent):
    (agent.home / "profile").write_text('echo "no: $KEY" >&2; exit 1')
    assert agent.run(":", secrets=secret(agent, "z" * 700), profile="profile").detail.endswith(": " + "*" * 499)
    assert VALUE not in agent.run(":", secrets=secret(agent), stdin="none/$KEY").detail


def test_a_secret_cannot_be_handed_on(agent):
    ended = agent.run('echo "a=x${KEY}y" >>"$NIGHTRUN_OUTPUT"', secrets=secret(agent))
    assert (ended.outcome, ended.values) == ("bad_output", {})
    assert ended.detail.endswith("holds the secret KEY")


def test_no_run_fails_for_a_secret_that_it_was_not_given(agent):
    agent.prints(":", secrets=secret(agent, "reporting"))
    ended = agent.run('echo file=/data/reporting/x >>"$NIGHTRUN_OUTPUT"')
    assert (ended.outcome, ended.values) == ("exited", {"file": "/data/reporting/x"})


def test_a_runs_token_is_masked_and_cannot_be_handed_on(agent):
    order = agent.order('env; echo "$NIGHTRUN_TOKEN" >&2; echo "a=$NIGHTRUN_TOKEN" >>"$NIGHTRUN_OUTPUT"', stderr="log")
    token = token_of(order.specification.run, "key")
    agent.send(order.model_copy(update={"specification": order.specification.model_copy(update={"token": token})}))
    ended = agent.result(order.try_id)
    assert (ended.outcome, ended.values) == ("bad_output", {})
    assert ended.detail.endswith("holds the secret NIGHTRUN_TOKEN")
    assert f"\nNIGHTRUN_TOKEN={'*' * len(token)}\n" in "\n" + agent.read(order.try_id).data.decode()
    assert agent.read(order.try_id, "stderr", offset=20, length=30).data == b"*" * 30
    assert agent.prints('cat log; echo "a=$(cat log)" >>"$NIGHTRUN_OUTPUT"') == "*" * len(token) + "\n"


@pytest.mark.parametrize("cut", range(0, 72, 5))
def test_a_token_that_is_half_written_gives_away_next_to_nothing(tmp_path, cut):
    token, path = token_of(12, "key"), tmp_path / "output"
    request = LogRequest(id="r", try_id="1-1-1", stream="stdout", offset=0)
    path.write_text(f"run.2027.01 {token[:cut]}")
    for ended in (False, True):
        shown = serve(request, Output(), path, ended, Masks({}, {})).data.decode()
        assert shown.startswith("run.2027.01 ")
        assert token[len("run.12.") :][:8] not in shown


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text("ab", min_size=1, max_size=5), st.lists(st.text("abc", max_size=6), max_size=6), st.integers(1, 9))
def test_following_in_any_steps_gives_the_whole_masked(tmp_path_factory, value, writes, length):
    path, masks = tmp_path_factory.getbasetemp() / "followed", Masks({"KEY": value.encode()}, {})
    text, seen = "", b""
    for write in [*writes, None]:
        path.write_text(text := text + (write or ""))
        while True:
            request = LogRequest(id="r", try_id="1-1-1", stream="stdout", offset=len(seen), length=length)
            if not (data := serve(request, Output(), path, write is None, masks).data):
                break
            seen += data
    hidden = {at + step for at in range(len(text)) if text.startswith(value, at) for step in range(len(value))}
    assert seen.decode() == "".join("*" if at in hidden else letter for at, letter in enumerate(text))


def test_a_read_that_hangs_fails_its_try_and_is_not_repeated(tmp_path, monkeypatch):
    release, results = threading.Event(), []
    monkeypatch.setattr(fetcher, "read_secret", lambda *_: release.wait() and b"late")
    specification = Specification(job="j", run=1, try_number=1, command=":", secrets={"KEY": Secret(file="/slow")})
    start = Start(try_id="1-1-1", specification=specification, not_after=datetime.now(UTC), generation=1)

    async def fetch_twice(spool):
        reactor = Reactor()
        fetching = fetcher.Fetcher(ExecutorSettings(kafka_bootstrap="unused", spool=tmp_path), Vault(spool), reactor)
        for count, patience in enumerate((0, 3600)):
            monkeypatch.setattr(fetcher, "PATIENCE", patience)
            fetching.fetch(start, results.append)
            while len(results) == count:
                await reactor.work(60)

    with closing(Spool(tmp_path, cap=2**20, reserve=0)) as spool:
        asyncio.run(asyncio.wait_for(fetch_twice(spool), 60))
    release.set()
    assert ["KEY from /slow: there was no answer" in str(result) for result in results] == [True, True]


@pytest.mark.parametrize("shell", ["bash", "ksh", "sh"])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_the_shells_own_spellings_are_masked(agent, shell, locale):
    chance = random.Random(1)
    show = 'set -x; : "$KEY" "a=$KEY"; set +x; export -p; set; typeset -p KEY; printf "%q" "$KEY"; true'
    values = [
        "Zq7'Brien#Wk9",
        "Zq7$$Wk9",
        "Zq7Wk9==",
        "Zq7Wk9=",
        "Zq7==a Wk9",
        "Zq7===a Wk9",
        "Zq7+=a Wk9",
        "Zq7é=a Wk9",
    ]
    for _ in range(25):
        signs = "".join(chance.choices("''\"$`\\ !#~=,*(é\t\x01a", k=5))
        values.append(chance.choice(["", "'"]) + f"Zq7{signs}Wk9" + chance.choice(["", "'"]))
    for value in values:
        printed = agent.prints(f"exec 2>&1; {show}", shell=shell, env={"LC_ALL": locale}, secrets=secret(agent, value))
        assert "******" in printed
        assert not [line for line in printed.splitlines() if "Zq7" in line or "Wk9" in line], value


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"params": {"P": "x-long-password-x"}}, "LONG"),
        ({"params": {"long-password": "x"}}, "LONG"),
        ({"comment": "it is pay"}, "SHORT"),
        ({"job": "pay", "comment": "payroll"}, None),
    ],
)
def test_which_commands_hold_a_secret(fields, named):
    variables = {NAMES_VARIABLE: "UNSET LONG SHORT", "LONG": "long-password", "SHORT": "pay"}
    assert secret_in(fields, variables) == named
