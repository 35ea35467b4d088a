def test_kept_attributes_come_back_from_storage_and_only_an_editor_reads_a_password(nightrun, jobs):
    (file := jobs.folder / "kept.jil").write_text(
        f"insert_job: {jobs.query} job_type: SQL\nowner: bob@db\nsql_command: select 1\ndb_password: hunter2\n"
        f"insert_xinst: {jobs.far}\nxkey_to_manager: hunter3\n"
    )
    nightrun.cli("apply", file)
    viewer = {"Authorization": f"Bearer {nightrun.token('viewer')}"}
    for path in (
        "definitions",
        "export",
        "export?format=jil",
        "export?format=autosys",
        "audit",
        f"job?job={jobs.query}",
        f"job/revisions?job={jobs.query}",
    ):
        assert "hunter" not in nightrun.http.get(path, headers=viewer).raise_for_status().text
    exported = nightrun.http.get("export?format=autosys").text
    for line in ("owner: bob@db", "sql_command: select 1", "db_password: hunter2", "xkey_to_manager: hunter3"):
        assert f"\n{line}\n" in exported
