ALTER TABLE dependencies.jobs ADD COLUMN imported_in bigint NOT NULL DEFAULT 0, ADD COLUMN watches_since timestamptz;

CREATE TABLE dependencies.foreign_jobs (
    name text PRIMARY KEY,
    status text NOT NULL,
    heard_at timestamptz NOT NULL,
    result text,
    started_at timestamptz,
    ended_at timestamptz,
    ended_in bigint NOT NULL,
    exit_code integer
);

CREATE TABLE dependencies.bridges (
    name text PRIMARY KEY,
    heard_at timestamptz,
    error text,
    is_stale boolean NOT NULL
);

CREATE TABLE dependencies.imported_durations (
    job text,
    started_at timestamptz,
    seconds double precision NOT NULL,
    date date NOT NULL,
    PRIMARY KEY (job, started_at)
);
CREATE VIEW dependencies.imported_durations_view AS
SELECT job, started_at AS start, seconds, date FROM dependencies.imported_durations;

-- A condition on another instance used to be stored as a reason to fail.
CREATE FUNCTION pg_temp.supported(job jsonb) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce(job || jsonb_strip_nulls(jsonb_build_object('unsupported', jsonb_agg(reason ORDER BY place))), job)
           - CASE WHEN count(*) = 0 THEN 'unsupported' ELSE '' END
    FROM jsonb_array_elements_text(job -> 'unsupported') WITH ORDINALITY AS listed (reason, place)
    WHERE reason NOT LIKE 'a condition on %, a job of another instance, is not supported'
$$;
UPDATE dependencies.definitions SET job = pg_temp.supported(job) WHERE job ->> 'unsupported' LIKE '%another instance%';
UPDATE dependencies.jobs SET override = pg_temp.supported(override) WHERE override ->> 'unsupported' LIKE '%another instance%';
UPDATE dependencies.runs SET definition = pg_temp.supported(definition)
WHERE ended_at IS NULL AND definition ->> 'unsupported' LIKE '%another instance%';
-- Not through jsonb, which would sort the keys of `env`.
UPDATE gateway.definitions SET body = (
    SELECT json_object_agg(key, CASE WHEN key = 'unsupported' THEN (pg_temp.supported(body::jsonb) -> key)::json ELSE value END)
    FROM json_each(body) WHERE pg_temp.supported(body::jsonb) ? key
) WHERE kind = 'jobs' AND body ->> 'unsupported' LIKE '%another instance%';
DROP FUNCTION pg_temp.supported;

UPDATE dependencies.jobs j SET watches_since = now() FROM dependencies.definitions d
WHERE d.name = j.name AND d.job ->> 'condition' LIKE '%^%';
