-- JIL's avg_runtime was kept as a label, and is now the key expected_duration. A label in a YAML file stays a label.

CREATE FUNCTION gateway.with_expected_duration(job json) RETURNS json LANGUAGE sql AS $$
    -- Not through jsonb, which would sort the job's variables and parameters.
    SELECT json_object_agg(key, value) FROM (
        SELECT key, value FROM json_each(job) WHERE key <> 'labels'
        UNION ALL
        SELECT 'labels', json_object_agg(key, value) FROM json_each(job -> 'labels') WHERE key <> 'avg_runtime'
        HAVING count(*) > 0
        UNION ALL
        SELECT 'expected_duration', to_json(concat(nullif(minutes / 1440, 0) || 'd', nullif(minutes / 60 % 24, 0) || 'h',
            nullif(minutes % 60, 0) || 'm'))
        FROM CAST(job -> 'labels' ->> 'avg_runtime' AS integer) AS minutes WHERE minutes > 0
    ) keys
$$;

WITH changed AS (
    UPDATE gateway.definitions SET body = gateway.with_expected_duration(body)
    WHERE kind = 'jobs' AND body -> 'labels' ->> 'avg_runtime' ~ '^0*[0-9]{1,6}$' AND origin ->> 'file' !~* '\.ya?ml$'
    RETURNING name
)
UPDATE dependencies.definitions SET job = gateway.with_expected_duration(job::json)::jsonb
WHERE name IN (SELECT name FROM changed) AND job -> 'labels' ->> 'avg_runtime' ~ '^0*[0-9]{1,6}$';

DROP FUNCTION gateway.with_expected_duration;
