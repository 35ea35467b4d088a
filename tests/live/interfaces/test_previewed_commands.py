"""A command that names its preview, outside the console."""


def test_the_commands_topic_refuses_a_command_whose_preview_is_out_of_date(nightrun, jobs):
    jobs.define(post="exit 0")
    preview = nightrun.http.post("what-if?at_once=true", json={"command": "start", "job": jobs.post}).json()
    first = nightrun.topics.command("start", job=jobs.post, expect=preview["expect"])
    assert first["accepted"]
    nightrun.wait(jobs.post, "SUCCESS")
    second = nightrun.topics.command("start", job=jobs.post, expect=preview["expect"])
    assert not second["accepted"]
    assert f"Now: {jobs.post} is SUCCESS after run {first['run']}" in second["message"]
