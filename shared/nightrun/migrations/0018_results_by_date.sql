-- For the grid of a box's results by business date. A run enters the index once, at its end.
CREATE INDEX ON dependencies.runs (job, date, id) WHERE ended_at IS NOT NULL;

CREATE VIEW dependencies.dated_runs_view AS
SELECT job, date, id AS run, status, try_number AS tries, submitted_at, started_at AS start, ended_at AS "end", message,
       coalesce(agent IS NULL AND status = 'SUCCESS' AND message LIKE 'bypassed%', false) AS is_bypassed
FROM dependencies.runs;

-- Skipped starts, and results that no run gave: set by hand, or taken by an idle box from its members.
CREATE INDEX ON dependencies.events (job, time)
WHERE type = 'skipped' OR (type = 'status' AND run IS NULL AND cause IN ('set-status', 'members'));

CREATE VIEW dependencies.runless_outcomes_view AS
SELECT id, job, time, CASE WHEN type = 'skipped' THEN type ELSE cause END AS source, status, message, business_date AS date
FROM dependencies.events
WHERE type = 'skipped' OR (type = 'status' AND run IS NULL AND cause IN ('set-status', 'members'));
