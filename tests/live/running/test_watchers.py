from live.waiting import until


def test_a_watcher_sees_a_file_arrive_and_passes_its_path_on(nightrun, jobs):
    jobs.apply("""
jobs:
  @arrival: {watch: "@DIR/in_*.csv"}
  @load: {command: cat "$WATCHED_FILE"}
chains:
  @feed: {steps: {wait: {job: @arrival, next: load}, load: {job: @load}}}
""")
    nightrun.do("order", chain=jobs.feed)
    until(lambda: nightrun.http.get("logs", params={"job": jobs.arrival}).text, lambda text: "Waiting until" in text)
    (jobs.folder / "in_7.csv").write_text("rows")
    assert until(lambda: nightrun.status(jobs.load), lambda seen: seen in ("SUCCESS", "FAILURE")) == "SUCCESS"
    assert nightrun.cli("logs", jobs.load) == "rows"
