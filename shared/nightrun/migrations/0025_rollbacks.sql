-- Whose each definition was that a revision removed or gave to another source, so that a rollback can undo that.
ALTER TABLE gateway.revisions ADD COLUMN moves jsonb NOT NULL DEFAULT '[]';

-- Two earlier migrations rewrote the jobs in force. A rollback must bring back jobs of the same form:
-- avg_runtime is no label but expected_duration, and a condition on another instance is no reason to fail.
-- Nothing goes through jsonb, which would sort the jobs, their variables and their parameters.
CREATE FUNCTION pg_temp.with_key(object json, name text, new json) RETURNS json LANGUAGE sql AS $$
    SELECT coalesce(json_object_agg(key, value), '{}') FROM (
        SELECT key, value FROM json_each(object) WHERE key <> name
        UNION ALL SELECT name, new WHERE new IS NOT NULL
    ) keys
$$;

CREATE FUNCTION pg_temp.renewed(job json, file text) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    minutes integer;
BEGIN
    IF job -> 'labels' ->> 'avg_runtime' ~ '^0*[0-9]{1,6}$' AND file !~* '\.ya?ml$' THEN
        minutes := job -> 'labels' ->> 'avg_runtime';
        job := pg_temp.with_key(job, 'labels', pg_temp.with_key(job -> 'labels', 'avg_runtime', NULL));
        job := pg_temp.with_key(job, 'expected_duration', to_json(nullif(minutes, 0) || 'm'));
    END IF;
    IF job ->> 'unsupported' LIKE '%another instance%' THEN
        job := pg_temp.with_key(job, 'unsupported', (
            SELECT json_agg(reason) FROM json_array_elements_text(job -> 'unsupported') reason
            WHERE reason NOT LIKE 'a condition on %, a job of another instance, is not supported'
        ));
    END IF;
    RETURN job;
END
$$;

UPDATE gateway.revisions SET content = pg_temp.with_key(content, 'put', pg_temp.with_key(content -> 'put', 'jobs', (
    SELECT json_object_agg(name, pg_temp.renewed(job, coalesce(origin ->> 'file', '')) ORDER BY place)
    FROM json_each(content -> 'put' -> 'jobs') WITH ORDINALITY AS jobs (name, job, place)
    LEFT JOIN jsonb_each(origins -> 'jobs') AS placed (name, origin) USING (name)
)))
WHERE (content -> 'put' -> 'jobs')::text ~ 'avg_runtime|another instance';

DROP FUNCTION pg_temp.renewed, pg_temp.with_key;
