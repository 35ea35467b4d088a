CREATE TABLE locks.agents (
    name text PRIMARY KEY,
    generation bigint,
    reported_slots integer NOT NULL,
    definition jsonb,
    answers_to jsonb NOT NULL,
    silent boolean NOT NULL,
    offline boolean NOT NULL,
    draining boolean NOT NULL,
    turn bigint NOT NULL
);

CREATE TABLE locks.locks (
    name text PRIMARY KEY,
    definition jsonb NOT NULL
);

CREATE TABLE locks.queues (
    name text PRIMARY KEY,
    definition jsonb NOT NULL
);

CREATE TABLE locks.resources (
    name text PRIMARY KEY,
    definition jsonb NOT NULL,
    down jsonb NOT NULL,
    spent jsonb NOT NULL
);

CREATE TABLE locks.claims (
    run bigint PRIMARY KEY,
    job text NOT NULL,
    try_id text NOT NULL,
    specification jsonb,
    needs jsonb NOT NULL,
    arrival bigint NOT NULL,
    is_child boolean NOT NULL,
    status text,
    granted boolean NOT NULL,
    agent text,
    shares jsonb NOT NULL,
    "window" text,
    gate text,
    since timestamptz
);

CREATE TABLE locks.timelines (
    key text PRIMARY KEY,
    "window" jsonb NOT NULL,
    zone text,
    question bigint,
    spans jsonb NOT NULL,
    until timestamptz,
    names jsonb NOT NULL,
    uses_calendars boolean NOT NULL,
    changed_at timestamptz,
    used boolean NOT NULL
);

CREATE TABLE locks.openings (
    name text PRIMARY KEY,
    key text NOT NULL,
    min_open jsonb NOT NULL,
    is_known boolean NOT NULL,
    closes timestamptz,
    missed jsonb NOT NULL
);

CREATE TABLE locks.kept (
    job text PRIMARY KEY,
    shares jsonb NOT NULL
);

CREATE VIEW locks.agents_view AS
SELECT name AS agent, CASE WHEN offline THEN 'offline' WHEN generation IS NULL THEN 'absent' WHEN silent THEN 'silent'
                           ELSE 'online' END AS state
FROM locks.agents;

-- A waiting run has a row for each thing that it needs of the kind that stops it.
CREATE VIEW locks.waiters_view AS
SELECT run, kind, name FROM locks.claims, LATERAL (
    SELECT 'lock', jsonb_array_elements_text(coalesce(needs -> 'locks', '[]') || coalesce(needs -> 'shared_locks', '[]'))
    WHERE status = 'LOCK_WAIT'
    UNION ALL SELECT 'lock', jsonb_object_keys(needs -> 'lock_shares') WHERE status = 'LOCK_WAIT'
    UNION ALL SELECT 'resource', jsonb_object_keys(needs -> 'resources') WHERE status = 'RESWAIT'
    UNION ALL SELECT 'queue', needs ->> 'queue' WHERE status = 'QUE_WAIT' AND needs ? 'queue'
    UNION ALL SELECT 'agent', jsonb_array_elements_text(needs -> 'agents')
    WHERE status = 'PEND_MACH' OR status = 'QUE_WAIT' AND NOT needs ? 'queue'
    UNION ALL SELECT 'window', needs ->> 'window' WHERE status = 'WINDOW_WAIT' AND jsonb_typeof(needs -> 'window') = 'string'
) needed (kind, name)
WHERE NOT granted;
