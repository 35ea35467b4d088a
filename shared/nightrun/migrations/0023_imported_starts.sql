-- A start that was imported is shown although no run here has it: for a job that was held, iced or inactive in the
-- other scheduler, and for one that is running there.
CREATE OR REPLACE VIEW dependencies.jobs_view AS
SELECT name AS job, status, d.job ->> 'box' AS box,
       CASE WHEN phase <> 'ACTIVATED' THEN run END AS run,
       CASE WHEN phase <> 'ACTIVATED' THEN try_number END AS try,
       CASE WHEN imported_in > 0 AND imported_in = began_in AND imported_in = ended_in
                 AND (phase <> 'ACTIVATED' OR (j.ended_at IS NULL AND held ->> 'by' = 'import-state')) THEN started_at
            WHEN phase = 'ACTIVATED' OR started_at IS NULL THEN NULL
            WHEN exit_code IS NOT NULL THEN started_at
            WHEN j.ended_at IS NOT DISTINCT FROM (SELECT r.ended_at FROM dependencies.runs r WHERE r.id = j.run)
            THEN started_at END AS start,
       CASE WHEN phase <> 'ACTIVATED' THEN ended_at END AS "end",
       CASE WHEN phase <> 'ACTIVATED' THEN exit_code END AS exit_code,
       coalesce(d.job ->> 'type', 'command') AS type, noexec IS NOT NULL AS noexec, d.job ? 'monitor' AS monitor,
       CASE WHEN phase <> 'ACTIVATED' THEN date END AS date, position,
       CASE WHEN phase <> 'ACTIVATED' THEN message END AS message
FROM dependencies.jobs j JOIN dependencies.definitions d USING (name);
