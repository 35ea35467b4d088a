import socket
import subprocess
import sys
from dataclasses import astuple, replace

import pytest

from infra.support import nightrun, states
from nightrun.errors import NightrunError, Unreachable
from nightrun.settings import ExecutorSettings, GatewaySettings
from nightrun_infra.home import ports
from nightrun_infra.home.config import PROGRAMS, KafkaLogin, Options
from nightrun_infra.home.configure import configure, create_folders
from nightrun_infra.home.folder import Home
from nightrun_infra.programs import logs


def set_up(home, options):
    create_folders(home)
    home.remember(configure(None, options, print))
    return home.config()


def test_the_default_home_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.delenv("NIGHTRUN_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", "relative/and/so/ignored")
    assert Home.current().path == tmp_path / ".local/share/nightrun"
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    assert Home.current().path == tmp_path / "data/nightrun"


def test_importing_home_loads_only_the_standard_library():
    script = "import sys; old = set(sys.modules); import nightrun_infra.home.folder; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"nightrun_infra"}


def test_a_home_that_was_never_set_up_says_so_and_is_not_created(home):
    with pytest.raises(Unreachable, match="nightrun up"):
        home.connection()
    assert states(home, status=3) == dict.fromkeys(PROGRAMS, "stopped")
    assert "Nothing is running" in nightrun(home, "down").stderr
    assert not home.path.exists()


def test_a_damaged_configuration_is_not_replaced(home):
    set_up(home, Options())
    home.config_file.write_text("{")
    assert "damaged" in nightrun(home, "up", "--detach", status=3).stderr
    assert home.config_file.read_text() == "{"


def test_a_folder_that_anyone_can_write_to_is_refused(home):
    home.path.mkdir()
    home.path.chmod(0o1777)
    with pytest.raises(NightrunError, match="Anyone can write"):
        create_folders(home)


def test_options_are_read_back_as_they_were_given(home):
    options = Options(slots=2, answer_to=("a", "b"), database_url="postgresql://h/d", kafka=KafkaLogin("h:1"))
    assert set_up(home, options).options == options


def test_each_service_gets_its_settings_and_no_other_credentials(home, monkeypatch):
    kept = {"keep_history": "30d", "keep_output": "2d", "shell": "ksh", "profile": "/etc/site", "default_owner": "app"}
    config = set_up(home, Options(slots=3, zone="Asia/Tokyo", answer_to=("a", "b"), any_owner=True, **kept))

    def held_by(service):
        text = " ".join(home.service_environment(service).values())
        return {name for name, secret in vars(config.secrets).items() if secret in text}

    def read(settings, service):
        with monkeypatch.context() as patch:
            for name, value in home.service_environment(service).items():
                patch.setenv(name, value)
            return settings()

    assert held_by("executor") == {"agent"}
    assert held_by("locks") == {"services", "database"}
    assert held_by("gateway") == {"services", "database", "token"}
    executor, gateway = read(ExecutorSettings, "executor"), read(GatewaySettings, "gateway")
    assert (executor.slots, executor.answer_to, executor.owners, executor.any_owner) == (3, ("a", "b"), (), True)
    assert (executor.shell, executor.profile, executor.default_owner) == ("ksh", "/etc/site", "app")
    assert (gateway.port, gateway.zone) == (config.ports.gateway, "Asia/Tokyo")
    assert (gateway.keep_history.days, executor.keep_output.days) == (30, 2)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--keep-history", "3d", "14 days"),
        ("--shell", "/bin/csh", "like sh, bash or ksh"),
        ("--shell", "ksh -x", "no options"),
        ("--profile", "/no/such/profile", "is not a file"),
        ("--keep-output", "soon", "not a duration"),
        ("--agents-at", "here\nsuper.users=x:9093", "HOST:PORT"),
        ("--agents-at", "0.0.0.0:9093", "nobody can connect"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_starts(home, option, value, cause):
    assert cause in nightrun(home, "up", "--detach", option, value, status=2).stderr
    assert not home.path.exists()


def test_a_port_for_agents_that_is_taken_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(NightrunError, match="already in use"):
        configure(None, Options(agents_at=f"127.0.0.1:{taken.getsockname()[1]}"), print)


def test_a_remembered_port_that_is_taken_moves_but_a_chosen_one_is_refused():
    first, said = configure(None, Options(), print), []
    assert len(set(astuple(first.ports))) == 4
    with socket.create_server(("127.0.0.1", first.ports.gateway)):
        second = configure(first, Options(), said.append)
        with pytest.raises(NightrunError, match="--port"):
            configure(first, Options(port=first.ports.gateway), print)
    assert ports.is_free(second.ports.gateway)
    assert second.ports == replace(first.ports, gateway=second.ports.gateway) != first.ports
    assert f"gateway moves to {second.ports.gateway}" in said[-1]
    assert second.secrets == first.secrets


def test_a_log_is_cut_while_its_writer_goes_on(tmp_path):
    log = tmp_path / "x.log"
    with logs.appending(log) as descriptor, open(descriptor, "wb", buffering=0, closefd=False) as writer:
        writer.write(b"old\n" * 10)
        logs.rotate(log, limit=30)
        writer.write(b"new\n")
    assert log.read_bytes() == b"new\n"
    assert (tmp_path / "x.log.1").read_bytes() == b"old\n" * 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '{"event": "x", "exception": "+ Group\\n  | OSError: in use\\n  +-----"}\n{"event": "bye"}',
            "OSError: in use",
        ),
        ("FATAL:  no room\nLOG:  shut down", "FATAL:  no room"),
        ("java.io.IOException: bad\n\tat a.B.handleError(B.java:1)", "java.io.IOException: bad"),
        ("just words\n[1]\n\n", "[1]"),
    ],
)
def test_the_cause_of_an_end_is_found_in_a_log(tmp_path, text, cause):
    log, earlier = tmp_path / "x.log", "ValueError: from an earlier start\n"
    log.write_text(earlier + text)
    assert logs.cause(log, since=len(earlier)) == cause


def test_a_reset_keeps_the_times_to_keep_so_that_it_prunes_nothing():
    kept = {"keep_history": "3660d", "keep_output": "400d"}
    assert Options(slots=3, **kept).reset() == Options(**kept)
