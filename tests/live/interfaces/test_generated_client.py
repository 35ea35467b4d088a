"""A client that is generated from the OpenAPI document works, and so does the API's list of allowed verbs."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path


def test_a_generated_client_sends_a_command_and_reads_a_job(nightrun, jobs, tmp_path, monkeypatch):
    jobs.define(load="exit 0")
    (tmp_path / "openapi.json").write_text(json.dumps(nightrun.get("openapi.json")))
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    options = "--path openapi.json --config config.yaml --meta none --output-path generated --fail-on-warning"
    generator = Path(sys.executable).with_name("openapi-python-client")
    done = subprocess.run([generator, "generate", *options.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    monkeypatch.syspath_prepend(tmp_path)
    models = import_module("generated.models")
    send = import_module("generated.api.default.command_api_v1_commands_post").sync
    read = import_module("generated.api.default.job_detail_api_v1_job_get").sync
    url, token = nightrun.connection["url"], nightrun.connection["token"]
    with import_module("generated").AuthenticatedClient(url, token, httpx_args={"trust_env": False}) as client:
        assert read(client=client, job=jobs.load).actions[:3] == ["start", "force-start", "hold"]
        reply = send(client=client, body=models.MarkJobs(command=models.MarkJobsCommand.HOLD, job=jobs.load))
        assert (reply.accepted, reply.message) == (True, f"{jobs.load} is on hold")
        job = read(client=client, job=jobs.load)
        assert (job.status, job.actions) == ("ON_HOLD", ["force-start", "off-hold", "ice", "noexec", "set-status"])
        assert send(client=client, body=models.StartJob(command="start", job=jobs.load)).accepted is False


def test_orders_list_their_verbs_when_asked(nightrun, jobs):
    jobs.apply(
        f"jobs: {{{jobs.pack}: {{command: exit 0}}}}\n"
        f"chains: {{{jobs.ship}: {{steps: {{pack: {{job: {jobs.pack}}}}}}}}}"
    )
    nightrun.do("hold", jobs.pack)
    number = nightrun.do("order", chain=jobs.ship, order="first")["order"]
    assert nightrun.get(f"orders/{number}")["actions"] is None
    assert nightrun.get(f"orders/{number}", actions=True)["actions"] == ["suspend-order", "cancel-order"]
    nightrun.do("suspend-order", chain=jobs.ship, order="first")
    stopped = [order for order in nightrun.get("report", actions=True)["orders"] if order["chain"] == jobs.ship]
    for [order] in (
        nightrun.get("orders", pattern=jobs.ship, actions=True),
        nightrun.get("graph", chain=jobs.ship)["orders"],
        stopped,
    ):
        assert order["actions"] == ["resume-order", "cancel-order"]
    nightrun.do("cancel-order", chain=jobs.ship, order="first")
    assert nightrun.get(f"orders/{number}", actions=True)["actions"] == []
