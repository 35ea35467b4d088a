"""What an agent trusts as the installation's authority is replaced."""

import random
from pathlib import Path

import pytest

from nightrun import trust
from nightrun.messages.agent import Trust
from nightrun.runtime.authority import Authority
from nightrun.settings import ExecutorSettings
from nightrun_executor.shell import autosys
from nightrun_executor.storage.authorities import Authorities, jobs_file

FOREIGN, *OWN = (Authority.new().on_one_line for _ in range(5))


@pytest.fixture
def spool(tmp_path, monkeypatch):
    monkeypatch.setattr(autosys, "_FOR_OWNERS", tmp_path / "owners")
    (tmp_path / "spool").mkdir()
    return tmp_path / "spool"


def started(spool: Path, kafka_ca=OWN[0], ca=OWN[0]):
    return Authorities(ExecutorSettings(kafka_bootstrap="unused", spool=spool, kafka_ca=kafka_ca, ca=ca))


@pytest.mark.parametrize("seed", range(5))
def test_it_trusts_what_it_was_last_told_whatever_it_missed_and_however_often_it_restarts(spool, seed):
    chance, agent, expected = random.Random(seed), started(spool, ca=f"{FOREIGN},{OWN[0]}"), OWN[:1]
    for old in range(len(OWN) - 1):
        for trusted, retired in ((OWN[old : old + 2], OWN[:old]), ([OWN[old + 1]], OWN[: old + 1])):
            if chance.random() < 0.7:
                agent.learn(Trust(trusted=trusted, retired=retired))
                expected = trusted
            if chance.random() < 0.5:
                agent = started(spool, ca=f"{FOREIGN},{OWN[0]}")
            assert agent.settings.kafka_ca.split(",") == expected
            assert trust.on_one_line(jobs_file(spool, for_owners=False).read_text()).split(",") == [FOREIGN, *expected]


def test_the_authority_of_someone_elses_server_is_left_alone(spool):
    (agent := started(spool, kafka_ca=FOREIGN, ca=None)).learn(Trust(trusted=OWN[:2], retired=()))
    assert (agent.settings.kafka_ca, agent.settings.ca) == (FOREIGN, None)


def test_what_is_no_certificate_is_not_stored(spool):
    with pytest.raises((OSError, ValueError)):
        started(spool).learn(Trust(trusted=("AAAA",), retired=OWN[:1]))
    assert started(spool).settings.kafka_ca == OWN[0]
