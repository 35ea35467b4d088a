import pytest

CHANNEL = "channels: {%s: {webhook: {url: 'https://batch:hunter2@localhost/hooks/hunter3'}}}"


@pytest.mark.parametrize("role", ["viewer", "operator", "admin"])
def test_only_an_admin_reads_a_password_that_is_written_into_a_channel(nightrun, jobs, role):
    (file := jobs.folder / "jobs.yaml").write_text(CHANNEL % jobs.chat)
    nightrun.cli("apply", file)
    bearer = {"Authorization": f"Bearer {nightrun.token(role)}"}
    try:
        for path in ("definitions", "export", "export?format=jil", "export?kind=channels", "channels", "audit"):
            text = nightrun.http.get(path, headers=bearer).raise_for_status().text
            assert "hunter" not in text or role == "admin"
        exported = nightrun.http.get("export", params={"pattern": jobs.chat}, headers=bearer).text
        assert ("hunter2@localhost/hooks/hunter3" if role == "admin" else "${HIDDEN}@localhost/${HIDDEN}") in exported
    finally:
        nightrun.cli("apply", jobs.write("jobs: {@other: {command: exit 0}}"), "--prune")
