ALTER TABLE dependencies.orders
    ADD any_time boolean NOT NULL DEFAULT false,
    ADD timed_out boolean NOT NULL DEFAULT false,
    ADD remembered jsonb NOT NULL DEFAULT '{}';

-- Start times that have come, and wait for the job's own run for another date to end.
CREATE VIEW dependencies.delayed_starts_view AS
SELECT name AS job, (due ->> 0)::timestamptz AS delayed_start FROM dependencies.jobs
WHERE ordinary ->> 'scope' = name AND due <> '[]';
