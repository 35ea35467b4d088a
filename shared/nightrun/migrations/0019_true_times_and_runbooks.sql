-- A job's row keeps its last run for the rules. Reports show that run only while the status is the run's:
-- not for a member that waits for its turn, and with no start if the status was set after the run had ended.
CREATE OR REPLACE VIEW dependencies.jobs_view AS
SELECT name AS job, status, d.job ->> 'box' AS box,
       CASE WHEN phase <> 'ACTIVATED' THEN run END AS run,
       CASE WHEN phase <> 'ACTIVATED' THEN try_number END AS try,
       CASE WHEN phase = 'ACTIVATED' OR started_at IS NULL THEN NULL
            WHEN exit_code IS NOT NULL THEN started_at
            WHEN j.ended_at IS NOT DISTINCT FROM (SELECT r.ended_at FROM dependencies.runs r WHERE r.id = j.run)
            THEN started_at END AS start,
       CASE WHEN phase <> 'ACTIVATED' THEN ended_at END AS "end",
       CASE WHEN phase <> 'ACTIVATED' THEN exit_code END AS exit_code,
       coalesce(d.job ->> 'type', 'command') AS type, noexec IS NOT NULL AS noexec, d.job ? 'monitor' AS monitor,
       CASE WHEN phase <> 'ACTIVATED' THEN date END AS date, position,
       CASE WHEN phase <> 'ACTIVATED' THEN message END AS message
FROM dependencies.jobs j JOIN dependencies.definitions d USING (name);

-- A job at depth 0, and the boxes around it.
CREATE FUNCTION dependencies.outwards(inner_job text) RETURNS TABLE (name text, job jsonb, depth integer)
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE around AS (
        SELECT d.name, d.job, 0 AS depth FROM dependencies.definitions d WHERE d.name = inner_job
        UNION ALL SELECT d.name, d.job, depth + 1 FROM around JOIN dependencies.definitions d ON d.name = around.job ->> 'box'
    ) SELECT * FROM around
$$;

-- By its schedule or a booking. Nothing starts on ice, or in a box that is on ice.
CREATE VIEW dependencies.next_starts_view AS
SELECT j.name AS job, CASE
    WHEN least(next, next_booked) IS NULL OR j.iced IS NOT NULL THEN NULL
    WHEN NOT d.job ? 'box' OR NOT EXISTS (
        SELECT FROM dependencies.outwards(j.name) around
        WHERE (SELECT box.iced FROM dependencies.jobs box WHERE box.name = around.name) IS NOT NULL
    ) THEN least(next, next_booked) END AS next_start
FROM dependencies.jobs j JOIN dependencies.definitions d USING (name)
LEFT JOIN calendar.next_starts_view scheduled ON scheduled.job = j.name
LEFT JOIN dependencies.booked_view booked ON booked.job = j.name;

-- Each key is the job's own, or else that of the nearest box around it.
CREATE VIEW dependencies.runbooks_view AS
SELECT d.name AS job, link.runbook, link.name AS runbook_from, written.notes, written.name AS notes_from
FROM dependencies.definitions d
LEFT JOIN LATERAL (
    SELECT name, job ->> 'runbook' AS runbook FROM dependencies.outwards(d.name) WHERE job ? 'runbook' ORDER BY depth LIMIT 1
) link ON true
LEFT JOIN LATERAL (
    SELECT name, job ->> 'notes' AS notes FROM dependencies.outwards(d.name) WHERE job ? 'notes' ORDER BY depth LIMIT 1
) written ON true;
