from datetime import UTC, datetime, timedelta

import pytest
import trustme
from cryptography import x509

from nightrun_infra.doctor.home_checks import check_home
from nightrun_infra.doctor.server_checks import expiry
from nightrun_infra.home.config import Options
from nightrun_infra.home.configure import configure, create_folders


def faults(home):
    return {finding.check: finding for finding in check_home(home) if finding.level == "fault"}


@pytest.fixture
def stopped(home):
    create_folders(home)
    home.remember(configure(None, Options(), print))
    return home


def test_a_sound_home_has_no_fault(running):
    found = {finding.check: finding.level for finding in check_home(running)}
    assert found.keys() >= {"tools", "permissions", "disk", "processes", "postgres", "schema", "certificate", "kafka"}
    assert "fault" not in found.values()


def test_a_home_that_was_never_set_up_is_left_so(home):
    assert "nightrun up" in faults(home)["home"].cure
    assert not home.path.exists()


def test_a_home_that_is_down_has_that_one_fault(stopped):
    assert {check: finding.cure for check, finding in faults(stopped).items()} == {"processes": "Run `nightrun up`."}


def test_a_reserve_that_the_disk_cannot_spare_is_a_fault(stopped):
    stopped.remember(configure(stopped.config(), Options(disk_reserve="900TiB"), print))
    assert "less than the reserve of 900TiB is free" in faults(stopped)["disk"].message


def test_credentials_that_others_can_read_are_a_fault(stopped):
    stopped.config_file.chmod(0o644)
    assert faults(stopped)["permissions"].cure == f"Run `chmod go= {stopped.config_file}`."


def test_a_missing_java_is_a_fault(stopped, monkeypatch):
    monkeypatch.setenv("PATH", str(stopped.path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert "JAVA_HOME" in faults(stopped)["tools"].cure


@pytest.mark.parametrize(("days", "level"), [(-1, "fault"), (10, "warning"), (100, "ok")])
def test_a_certificate_is_told_of_before_it_expires(days, level):
    issued = trustme.CA().issue_cert("kafka.test", not_after=datetime.now(UTC) + timedelta(days))
    assert expiry("it", x509.load_pem_x509_certificates(issued.cert_chain_pems[0].bytes()), "Renew it.").level == level
