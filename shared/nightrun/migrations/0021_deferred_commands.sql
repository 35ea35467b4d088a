CREATE TABLE dependencies.deferred (
    id bigint PRIMARY KEY,
    job text NOT NULL,
    at timestamptz NOT NULL,
    mark jsonb NOT NULL,
    sender jsonb NOT NULL,
    action jsonb NOT NULL
);
CREATE VIEW dependencies.deferred_view AS
SELECT id AS number, nullif(job, '') AS job, at, mark ->> 'by' AS by, action FROM dependencies.deferred;

-- For the members of one box.
CREATE INDEX ON dependencies.definitions ((job ->> 'box'));

-- For the members of a past run of a box. A run enters this index only when it ends.
CREATE INDEX ON dependencies.runs (box_run) WHERE ended_at IS NOT NULL AND box_run IS NOT NULL;
CREATE VIEW dependencies.box_runs_view AS
SELECT job, id AS run, box_run, reopened, date, submitted_at, ended_at AS "end" FROM dependencies.runs;

-- For the commands that were given for one job: by its name, among several, or by a pattern.
CREATE INDEX ON gateway.commands ((command ->> 'job'), at) WHERE command ->> 'job' IS NOT NULL;
CREATE INDEX ON gateway.commands (at) WHERE command ->> 'command' = 'each' OR command ->> 'job' ~ '[*?\[]';

CREATE OR REPLACE FUNCTION gateway.names_in(command jsonb, reply jsonb) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
    SELECT name FROM unnest(ARRAY[command ->> 'job', command ->> 'from', command ->> 'chain', command #>> '{action,job}']) name
    WHERE name IS NOT NULL
    UNION ALL SELECT jsonb_array_elements_text(coalesce(command -> 'jobs', command -> 'skip', command #> '{action,jobs}'))
    UNION ALL SELECT jsonb_array_elements(reply -> 'changes') ->> 'name'
$$;
