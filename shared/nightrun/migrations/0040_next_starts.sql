-- The planner priced this walk for every job, far above any join. So it was indifferent to how it joined them.
CREATE FUNCTION dependencies.has_ice_around(inner_job text) RETURNS boolean LANGUAGE sql STABLE COST 10 AS $$
    SELECT EXISTS (
        SELECT FROM dependencies.outwards(inner_job) around
        WHERE (SELECT box.iced FROM dependencies.jobs box WHERE box.name = around.name) IS NOT NULL
    )
$$;

-- Only jobs with a schedule or a booking have a row.
CREATE OR REPLACE VIEW dependencies.next_starts_view AS
SELECT due.job, CASE
    WHEN j.iced IS NULL AND (NOT d.job ? 'box' OR NOT dependencies.has_ice_around(due.job)) THEN due.next
    END AS next_start
FROM (
    SELECT job, min(next) AS next FROM (
        SELECT job, next FROM calendar.next_starts_view
        UNION ALL SELECT job, at FROM dependencies.bookings WHERE ended_at IS NULL
    ) times GROUP BY job
) due JOIN dependencies.jobs j ON j.name = due.job JOIN dependencies.definitions d ON d.name = due.job;
