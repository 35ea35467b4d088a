"""What docker-compose.yml promises, as Compose's own `config` reads it."""

import re
import tomllib

import pytest

from deploy import compose
from nightrun.model.values import parse_duration
from nightrun_infra.home.config import SERVICES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    compose.check_out(folder)
    compose.make_credentials(folder)
    return folder


@pytest.fixture(scope="module")
def services(folder):
    return compose.services(folder)


def test_nothing_starts_without_generated_passwords(tmp_path):
    compose.check_out(tmp_path)
    refusal = compose.config(tmp_path)
    assert refusal.returncode
    assert "make credentials" in refusal.stderr


def test_passwords_are_private_and_stay_while_settings_reach_the_client(tmp_path):
    (tmp_path / ".env").write_text("API_PORT=8000")
    compose.make_credentials(tmp_path)
    first = (tmp_path / ".env").read_text()
    compose.make_credentials(tmp_path)
    assert (tmp_path / ".env").read_text() == first
    values = compose.variables_in(first)
    assert len(set(values.values())) == len(values) > 2
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600] * 3
    client = compose.variables_in((tmp_path / "client.env").read_text())
    assert (client["NIGHTRUN_URL"], client["NIGHTRUN_TOKEN"]) == ("http://127.0.0.1:8000", values["ADMIN_TOKEN"])


def test_every_container_is_confined_checked_and_restarted(services):
    assert services.keys() == {*SERVICES, "postgres", "kafka", "demo", "cli", "activemq", "mail"}
    for name, service in services.items():
        assert service["user"] not in ("root", "0")
        assert service["cap_drop"] == ["ALL"]
        assert {host for host, _, _ in service["ports"]} <= {"127.0.0.1"}
        if name not in ("demo", "cli"):
            assert service["restart"] == "unless-stopped"
            assert service["healthcheck"]["test"]


def test_every_log_is_bounded_by_a_driver_that_podman_has_too(services):
    assert services["cli"]["logging"]["driver"] == "none"
    for name in services.keys() - {"cli"}:
        assert services[name]["logging"]["driver"] == "json-file"
        assert services[name]["logging"]["options"].keys() == {"max-size", "max-file"}


def test_containers_wait_only_for_health_checks_that_podman_can_run(services):
    """It never reports a container as completed, and it splits a check's words at spaces."""
    for service in services.values():
        assert {wait["condition"] for wait in service.get("depends_on", {}).values()} <= {"service_healthy"}
        assert not any(" " in word for word in service.get("healthcheck", {}).get("test", ()))


def test_the_example_brings_up_all_that_up_does(services):
    def needs(name):
        return {each for other in services[name].get("depends_on", ()) for each in (other, *needs(other))}

    assert needs("demo") == {name for name, service in services.items() if "profiles" not in service}


def test_every_password_is_a_generated_one_and_goes_only_where_it_is_needed(folder, services):
    generated = compose.variables_in((folder / ".env").read_text())

    def held_by(service):
        return {name for name, secret in generated.items() if secret in str(services[service])}

    for service in services.values():
        for name, value in service["environment"].items():
            if re.search("PASSWORD|TOKEN|AUTH|DATABASE_URL", name):
                assert any(secret in value for secret in generated.values()), name
    assert held_by("executor") == {"KAFKA_AGENT_PASSWORD"}
    assert held_by("demo") == {"ADMIN_TOKEN"}
    assert held_by("locks") == {"DATABASE_PASSWORD", "KAFKA_SERVICES_PASSWORD"}
    assert not services["executor"]["networks"].keys() & services["postgres"]["networks"].keys()
    assert not services["postgres"]["ports"]


def test_the_cli_runs_the_image_that_up_has_built_and_backs_up_the_services_settings(services):
    assert {services[name]["image"] for name in (*SERVICES, "demo", "cli")} == {services["kafka"]["image"]}
    assert {name for name, service in services.items() if "build" in service} == {"kafka", "activemq"}
    assert {"NIGHTRUN_ZONE", "NIGHTRUN_KEEP_HISTORY"} <= services["cli"]["environment"].keys()


def test_the_executor_is_given_time_to_drain(services):
    executor = services["executor"]
    assert parse_duration(executor["stop_grace_period"]) > parse_duration(executor["environment"]["NIGHTRUN_DRAIN"])


def test_the_image_is_built_from_all_of_the_package_and_little_else():
    wheel = tomllib.loads((compose.ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    lines = (compose.ROOT / ".dockerignore").read_text().splitlines()
    taken = [line[1:] for line in lines if line.startswith("!")]
    assert "*" in lines
    for path in (*wheel["packages"], *wheel["force-include"], "README.md", "pyproject.toml", "constraints.txt"):
        assert any(f"{path}/".startswith(f"{folder}/") for folder in taken), path
