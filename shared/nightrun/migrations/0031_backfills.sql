ALTER TABLE dependencies.jobs
    ADD COLUMN raised_with jsonb NOT NULL DEFAULT '[]',
    ADD COLUMN event_params jsonb NOT NULL DEFAULT '{}',
    ADD COLUMN backfill bigint,
    ADD COLUMN is_behind boolean NOT NULL DEFAULT false;

CREATE TABLE dependencies.backfills (
    id bigint PRIMARY KEY,
    job text NOT NULL,
    mark jsonb NOT NULL,
    dates jsonb NOT NULL,
    params jsonb NOT NULL,
    holidays jsonb NOT NULL,
    done integer NOT NULL,
    skipped integer NOT NULL,
    status text NOT NULL,
    run bigint,
    message text,
    kept_by text,
    canceled jsonb,
    ended_at timestamptz
);
CREATE INDEX ON dependencies.backfills (job);

CREATE VIEW dependencies.backfills_view AS
SELECT id AS number, job, status, (dates ->> 0)::date AS first, (dates ->> -1)::date AS last,
       jsonb_array_length(dates) AS total, done, skipped, (dates ->> done)::date AS date, run, message,
       mark ->> 'by' AS by, (mark ->> 'at')::timestamptz AS start, ended_at AS "end"
FROM dependencies.backfills;

ALTER FUNCTION dependencies.prune RENAME TO prune_all_but_backfills;
CREATE FUNCTION dependencies.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH old AS (
        DELETE FROM dependencies.backfills
        WHERE id IN (SELECT id FROM dependencies.backfills WHERE ended_at < cutoff ORDER BY id LIMIT most) RETURNING 1
    )
    SELECT (SELECT count(*) FROM old) + dependencies.prune_all_but_backfills(cutoff, most)
$$;
