ALTER TABLE calendar.calendars ADD told text;
ALTER TABLE dependencies.definitions ADD move jsonb;
ALTER TABLE dependencies.requests ADD starts jsonb, ADD moves_later jsonb NOT NULL DEFAULT '[]';
ALTER TABLE dependencies.jobs
    ADD began_in bigint NOT NULL DEFAULT 0,
    ADD owed_by text,
    ADD sits_out boolean NOT NULL DEFAULT false,
    ADD merges_told_at timestamptz,
    ADD laps jsonb;

CREATE TABLE dependencies.past_runs (run bigint PRIMARY KEY, box text NOT NULL, date date NOT NULL, results jsonb NOT NULL);
CREATE INDEX ON dependencies.past_runs (date);

CREATE TABLE dependencies.bookings (
    id bigint PRIMARY KEY,
    job text NOT NULL,
    at timestamptz NOT NULL,
    mark jsonb NOT NULL,
    command jsonb NOT NULL,
    parent bigint,
    date date,
    backdated boolean NOT NULL,
    run bigint,
    ended_at timestamptz,
    message text
);
CREATE INDEX ON dependencies.bookings (job) WHERE ended_at IS NULL;

CREATE VIEW dependencies.bookings_view AS
SELECT job, id AS run, run AS became, CASE WHEN ended_at IS NULL THEN 'WINDOW_WAIT' ELSE 'CANCELED' END AS status,
       ended_at AS "end", message, parent, date, coalesce(command -> 'params', '{}') AS params
FROM dependencies.bookings;

CREATE VIEW dependencies.booked_view AS
SELECT job, min(at) AS next_booked, jsonb_agg(jsonb_build_object('run', id, 'at', at) ORDER BY at, id) AS booked
FROM dependencies.bookings WHERE ended_at IS NULL GROUP BY job;

ALTER FUNCTION dependencies.prune RENAME TO prune_runs;
CREATE FUNCTION dependencies.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH old_bookings AS (
        DELETE FROM dependencies.bookings
        WHERE id IN (SELECT id FROM dependencies.bookings WHERE ended_at < cutoff ORDER BY id LIMIT most) RETURNING 1
    ),
    old_results AS (
        DELETE FROM dependencies.past_runs WHERE run IN (
            SELECT run FROM dependencies.past_runs p
            WHERE date < cutoff AND NOT EXISTS (SELECT FROM dependencies.runs WHERE id = p.run) LIMIT most
        ) RETURNING 1
    )
    SELECT (SELECT count(*) FROM old_bookings) + (SELECT count(*) FROM old_results) + dependencies.prune_runs(cutoff, most)
$$;

-- The rest brings a night that is under way into these forms.

-- The last try of a run with external completion shows the run's result.
UPDATE dependencies.tries t SET status = r.status, message = r.message
FROM dependencies.runs r
WHERE r.id = t.run AND r.try_number = t.number AND t.status = 'SUCCESS'
AND r.status IN ('WAITING', 'FAILURE', 'TERMINATED');

INSERT INTO dependencies.timers (name, at, message)
SELECT format('run %s', id), now(), format('WaitIsLimited {"run":%s}', id)
FROM dependencies.runs WHERE ended_at IS NULL AND stage = 'waiting' AND definition ? 'terminate_after'
ON CONFLICT DO NOTHING;

-- A member's run that began before its box's does not count for it.
UPDATE dependencies.jobs j SET owed_by = box.name
FROM dependencies.definitions d, dependencies.jobs box, dependencies.runs r
WHERE d.name = j.name AND box.name = d.job ->> 'box' AND box.phase = 'RUNNING'
AND r.id = j.run AND r.ended_at IS NULL AND r.submitted_at < box.started_at;

-- A job that `n()` is keeping back, and that has not started since another of its tests came true.
WITH tests AS (
    SELECT d.name, test[1] AS kind, other.ended_at, other.run
    FROM dependencies.definitions d, regexp_matches(d.job ->> 'condition', '\m([sfdten])\(([^,)]+)', 'g') test
    JOIN dependencies.jobs other ON other.name = test[2]
    WHERE d.job ->> 'condition' LIKE '%n(%' AND NOT d.job ?| ARRAY['box', 'schedule', 'on_event']
)
UPDATE dependencies.jobs j SET condition_came = true
WHERE iced IS NULL AND NOT EXISTS (SELECT FROM dependencies.runs WHERE id = j.run AND ended_at IS NULL)
AND name IN (SELECT name FROM tests JOIN dependencies.runs r ON r.id = tests.run AND r.ended_at IS NULL WHERE kind = 'n')
AND EXISTS (
    SELECT FROM tests WHERE tests.name = j.name AND kind <> 'n' AND tests.ended_at > coalesce(j.started_at, '-infinity')
);

-- What is set aside for a run for an earlier date now includes the run that gave the result.
UPDATE dependencies.jobs j SET ordinary = ordinary || jsonb_build_object('began_in', 0, 'sits_out', false) || (
    SELECT jsonb_build_object(
        'run', r.id, 'try_number', r.try_number, 'started_at', r.started_at, 'message', r.message, 'date', r.date,
        'params', coalesce(r.params, '{}')
    )
    FROM (SELECT) one LEFT JOIN LATERAL (
        SELECT * FROM dependencies.runs
        WHERE job = j.name AND ended_at <= (j.ordinary ->> 'ended_at')::timestamptz ORDER BY ended_at DESC LIMIT 1
    ) r ON true
) WHERE ordinary IS NOT NULL;

INSERT INTO dependencies.past_runs
SELECT box.run, box.name, box.date, jsonb_object_agg(j.name, jsonb_build_object(
    'phase', CASE WHEN r.id IS NULL THEN j.phase ELSE 'FAILURE' END, 'run', j.run, 'try_number', j.try_number,
    'started_at', j.started_at, 'began_in', 1, 'ended_at', j.ended_at, 'ended_in', j.ended_in, 'exit_code', j.exit_code,
    'message', j.message, 'date', j.date, 'params', j.params, 'sits_out', false
))
FROM dependencies.jobs box
JOIN dependencies.definitions d ON d.name = box.name AND d.job ->> 'type' = 'box'
JOIN dependencies.jobs j ON j.ordinary ->> 'scope' = box.name
LEFT JOIN dependencies.runs r ON r.id = j.run AND r.ended_at IS NULL
WHERE box.ordinary ->> 'scope' = box.name AND box.phase IN ('SUCCESS', 'FAILURE', 'TERMINATED')
AND box.started_at IS NOT NULL AND box.date IS NOT NULL
GROUP BY box.run, box.name, box.date;

-- A run that only waits for its start time becomes a booking, with what `start` overrode.
INSERT INTO dependencies.bookings (id, job, at, mark, command, parent, date, backdated)
SELECT r.id, r.job, r.not_before,
       jsonb_build_object('at', r.submitted_at, 'by', coalesce((
           SELECT min(actor) FROM gateway.commands WHERE at >= r.submitted_at - interval '1 hour'
           AND command ->> 'command' = 'start' AND reply -> 'run' = to_jsonb(r.id)
       ), 'an operator')),
       jsonb_build_object('command', 'start', 'job', r.job, 'params', r.params, 'hold', r.definition ? 'hold_on_run'
           AND coalesce((j.held ->> 'with_run')::boolean, false)) || (
           SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(r.definition)
           WHERE key IN ('priority', 'queue', 'window', 'zone', 'min_open', 'overdue', 'resources')
           AND value IS DISTINCT FROM d.job -> key
       ),
       r.parent, r.date, j.ordinary IS NOT NULL
FROM dependencies.runs r JOIN dependencies.jobs j ON j.name = r.job JOIN dependencies.definitions d ON d.name = r.job
WHERE r.ended_at IS NULL AND r.stage = 'parked' AND r.submissions = 0 AND r.not_before IS NOT NULL
AND (r.not_before > now() OR j.held IS NULL);

DELETE FROM dependencies.timers WHERE name IN (SELECT format('run %s', id) FROM dependencies.bookings);
INSERT INTO dependencies.timers (name, at, message)
SELECT format('booking %s', id), at, format('BookedTimeCame {"booking":%s}', id) FROM dependencies.bookings;
DELETE FROM dependencies.runs WHERE id IN (SELECT id FROM dependencies.bookings);
ALTER TABLE dependencies.runs DROP not_before;

-- Its job goes back to what it was before the booking.
UPDATE dependencies.jobs j SET
    (run, try_number, started_at, ended_at, exit_code, message, date, params) = (
        SELECT r.id, r.try_number, r.started_at, r.ended_at, r.exit_code, r.message, r.date, coalesce(r.params, '{}')
        FROM (SELECT) one LEFT JOIN LATERAL (
            SELECT * FROM dependencies.runs WHERE job = j.name AND ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT 1
        ) r ON true
    ),
    phase = coalesce(earlier.previous, 'INACTIVE'),
    held = CASE WHEN (held ->> 'with_run')::boolean THEN NULL ELSE held END,
    owed_by = NULL
FROM dependencies.bookings b LEFT JOIN (
    SELECT DISTINCT ON (run) run, previous FROM dependencies.events
    WHERE run IN (SELECT id FROM dependencies.bookings)
    AND previous IN ('SUCCESS', 'FAILURE', 'TERMINATED', 'CANCELED', 'ACTIVATED') ORDER BY run, id
) earlier ON earlier.run = b.id
WHERE b.job = j.name;

-- A run for an earlier date that has ended gives the status back. Members that outlive it do so at their own end.
WITH unfinished AS (SELECT job FROM dependencies.runs WHERE ended_at IS NULL)
UPDATE dependencies.jobs j
SET ordinary = ordinary || jsonb_build_object('scope', CASE WHEN d.job ->> 'box' IN (TABLE unfinished)
    AND (SELECT ordinary FROM dependencies.jobs WHERE name = d.job ->> 'box') IS NOT NULL
    THEN d.job ->> 'box' ELSE j.name END)
FROM dependencies.definitions d
WHERE d.name = j.name AND ordinary IS NOT NULL AND ordinary ->> 'scope' NOT IN (TABLE unfinished);

UPDATE dependencies.jobs j SET
    (phase, run, try_number, started_at, ended_at, ended_in, exit_code, message, date, params) = (
        SELECT phase, run, try_number, started_at, ended_at, ended_in, exit_code, message, date, params
        FROM jsonb_populate_record(NULL::dependencies.jobs, j.ordinary)
    ),
    ordinary = NULL
WHERE ordinary IS NOT NULL AND ordinary ->> 'scope' NOT IN (SELECT job FROM dependencies.runs WHERE ended_at IS NULL);

UPDATE dependencies.jobs SET status = CASE
    WHEN iced IS NOT NULL THEN 'ON_ICE'
    WHEN held IS NOT NULL THEN 'ON_HOLD'
    WHEN noexec IS NOT NULL AND phase IN ('INACTIVE', 'ACTIVATED') THEN 'ON_NOEXEC'
    ELSE phase END
WHERE status <> phase;
