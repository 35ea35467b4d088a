CREATE TABLE dependencies.definitions (
    name text PRIMARY KEY,
    position bigint NOT NULL,
    job jsonb NOT NULL
);

CREATE TABLE dependencies.jobs (
    name text PRIMARY KEY,
    status text NOT NULL,
    phase text NOT NULL,
    held jsonb,
    iced jsonb,
    noexec jsonb,
    due jsonb NOT NULL,
    outage jsonb,
    run bigint,
    try_number integer,
    started_at timestamptz,
    ended_at timestamptz,
    ended_in bigint NOT NULL,
    exit_code integer,
    message text,
    failed_tries jsonb NOT NULL,
    raises bigint NOT NULL,
    date date,
    params jsonb NOT NULL,
    ordinary jsonb,
    excused text,
    condition_came boolean NOT NULL,
    override jsonb NOT NULL
) WITH (fillfactor = 80);

CREATE TABLE dependencies.runs (
    id bigint PRIMARY KEY,
    job text NOT NULL,
    definition jsonb NOT NULL,
    box_run bigint,
    cause text NOT NULL,
    submitted_at timestamptz NOT NULL,
    stage text NOT NULL,
    status text NOT NULL,
    "order" bigint,
    params jsonb NOT NULL,
    arrival bigint,
    try_number integer NOT NULL,
    submissions integer NOT NULL,
    generation bigint NOT NULL,
    known_in bigint NOT NULL,
    due_at timestamptz,
    not_before timestamptz,
    gate jsonb,
    parent bigint,
    date date,
    reopened boolean NOT NULL,
    completion jsonb,
    "values" jsonb NOT NULL,
    reruns integer NOT NULL,
    joined_as integer NOT NULL,
    was_in_line boolean NOT NULL,
    again text,
    unit_down text,
    no_unit_left boolean NOT NULL,
    hand_backs integer NOT NULL,
    agent text,
    try_started_at timestamptz,
    try_ended_at timestamptz,
    stderr bigint,
    stopping text,
    leaving boolean NOT NULL,
    started_at timestamptz,
    ended_at timestamptz,
    exit_code integer,
    message text
);
CREATE INDEX ON dependencies.runs (id) WHERE ended_at IS NULL;
CREATE INDEX ON dependencies.runs (job, ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE dependencies.tries (
    id text PRIMARY KEY,
    job text NOT NULL,
    run bigint NOT NULL,
    number integer NOT NULL,
    agent text,
    started_at timestamptz,
    ended_at timestamptz,
    exit_code integer,
    status text NOT NULL,
    cause text,
    message text,
    again text,
    date date,
    UNIQUE (run, number)
);
CREATE INDEX ON dependencies.tries (job, run);

CREATE TABLE dependencies.calendars (name text PRIMARY KEY, days jsonb NOT NULL);

CREATE TABLE dependencies.pauses (name text PRIMARY KEY, mark jsonb NOT NULL);

CREATE TABLE dependencies.restores (
    name text PRIMARY KEY DEFAULT 'unconfirmed',
    backup_at timestamptz NOT NULL,
    caught_up boolean NOT NULL DEFAULT false,
    asked jsonb,
    answered jsonb NOT NULL DEFAULT '[]',
    lost jsonb NOT NULL DEFAULT '{}',
    code text,
    shown jsonb NOT NULL DEFAULT '[]',
    shown_at timestamptz
);

CREATE TABLE dependencies.recollections (id text PRIMARY KEY, job text NOT NULL, agent text NOT NULL, result text);

CREATE TABLE dependencies.defaults (name text PRIMARY KEY, retry jsonb NOT NULL, grants jsonb NOT NULL);

-- Not jsonb, which would sort the steps.
CREATE TABLE dependencies.chains (name text PRIMARY KEY, chain json NOT NULL);

CREATE TABLE dependencies.standing_orders (
    name text PRIMARY KEY,
    definition jsonb NOT NULL,
    due jsonb NOT NULL,
    outage jsonb,
    ended_at timestamptz
);

CREATE TABLE dependencies.orders (
    number bigint PRIMARY KEY,
    chain text NOT NULL,
    id text NOT NULL,
    step text NOT NULL,
    submitted_at timestamptz NOT NULL,
    params jsonb NOT NULL,
    standing_params jsonb NOT NULL,
    priority integer,
    end_step text,
    scheduled_for timestamptz,
    due_at timestamptz,
    status text NOT NULL,
    entered boolean NOT NULL,
    awaits text,
    arrival bigint NOT NULL,
    run bigint,
    has_run boolean NOT NULL,
    setbacks integer NOT NULL,
    failed_steps jsonb NOT NULL,
    suspended jsonb,
    canceled jsonb,
    exit_code integer NOT NULL,
    tries jsonb NOT NULL,
    hold jsonb,
    parent bigint,
    branch_failure text,
    ended_at timestamptz,
    message text
);
CREATE INDEX ON dependencies.orders (number) WHERE ended_at IS NULL;

CREATE TABLE dependencies.ordered_files (
    chain text,
    path text,
    source jsonb NOT NULL,
    version text NOT NULL,
    seen text NOT NULL,
    taken boolean NOT NULL,
    PRIMARY KEY (chain, path)
);

CREATE TABLE dependencies.globals (
    name text PRIMARY KEY,
    value text NOT NULL,
    set_at timestamptz NOT NULL,
    set_by text NOT NULL
);

CREATE TABLE dependencies.silent_agents (name text PRIMARY KEY);

CREATE TABLE dependencies.requests (
    id text PRIMARY KEY,
    position bigint NOT NULL,
    perform jsonb,
    awaits jsonb NOT NULL,
    synced boolean NOT NULL,
    reply jsonb
);

CREATE TABLE dependencies.events (
    id bigint PRIMARY KEY,
    time timestamptz NOT NULL,
    type text NOT NULL,
    job text NOT NULL,
    status text NOT NULL,
    previous text,
    cause text NOT NULL,
    run bigint,
    try integer,
    agent text,
    exit_code integer,
    message text,
    alarm boolean NOT NULL,
    business_date date,
    backdated boolean NOT NULL,
    started_at timestamptz,
    ended_at timestamptz,
    stderr bigint,
    must_start timestamptz,
    must_complete timestamptz,
    due_at timestamptz,
    warn jsonb,
    mail jsonb NOT NULL
);
-- For the report of a shift. Most events enter none of these.
CREATE INDEX ON dependencies.events (time) WHERE type = 'status' AND status IN ('FAILURE', 'TERMINATED');
CREATE INDEX ON dependencies.events (time) WHERE type IN ('skipped', 'overdue');
CREATE INDEX ON dependencies.events (job, time) WHERE type = 'status' AND status = 'SUCCESS';
-- For the timeline's deadlines.
CREATE INDEX ON dependencies.events (job, id) WHERE type = 'due';
CREATE INDEX ON dependencies.events (job, time) WHERE status = 'ON_ICE' OR cause = 'set-status';

CREATE VIEW dependencies.jobs_view AS
SELECT name AS job, status, d.job ->> 'box' AS box, run, try_number AS try, started_at AS start, ended_at AS "end",
       exit_code, coalesce(d.job ->> 'type', 'command') AS type, noexec IS NOT NULL AS noexec,
       d.job ? 'monitor' AS monitor, date, position, message
FROM dependencies.jobs JOIN dependencies.definitions d USING (name);

CREATE VIEW dependencies.overrides_view AS SELECT name AS job, override FROM dependencies.jobs WHERE override <> '{}';

-- The values that members hand on are kept with the box, for its latest run.
CREATE VIEW dependencies.runs_view AS
SELECT job, id AS run, status, started_at AS start, ended_at AS "end", exit_code, message, parent, date,
       params || coalesce((SELECT j.params FROM dependencies.jobs j WHERE j.name = runs.job AND j.run = runs.id), '{}') AS params
FROM dependencies.runs;

CREATE VIEW dependencies.unfinished_view AS
SELECT job, id AS run, stage, status, agent, started_at AS start, date FROM dependencies.runs WHERE ended_at IS NULL;

CREATE VIEW dependencies.submissions_view AS SELECT id AS run, submitted_at FROM dependencies.runs;

CREATE VIEW dependencies.tries_view AS
SELECT id, job, run, number AS try, agent, started_at AS start, ended_at AS "end", exit_code, status, cause, message, again, date
FROM dependencies.tries;

CREATE VIEW dependencies.globals_view AS SELECT name, value, set_at, set_by FROM dependencies.globals;

CREATE VIEW dependencies.events_view AS SELECT * FROM dependencies.events;

-- In two halves, as each has its index.
CREATE VIEW dependencies.results_view AS
SELECT job, time, run, status, started_at AS start, ended_at AS "end" FROM dependencies.events
WHERE type = 'status' AND status = 'SUCCESS'
UNION ALL
SELECT job, time, run, status, started_at, ended_at FROM dependencies.events
WHERE type = 'status' AND status IN ('FAILURE', 'TERMINATED');

CREATE VIEW dependencies.orders_view AS
SELECT number, chain, id, step, status, awaits AS job, run, standing_params || params AS params, submitted_at AS start,
       ended_at AS "end", coalesce(suspended ->> 'comment', message) AS message, parent
FROM dependencies.orders;

CREATE VIEW dependencies.standing_orders_view AS SELECT name FROM dependencies.standing_orders;

CREATE VIEW dependencies.pause_view AS
SELECT mark ->> 'by' AS by, (mark ->> 'at')::timestamptz AS at, mark ->> 'comment' AS comment FROM dependencies.pauses;

CREATE VIEW dependencies.marks_view AS
SELECT name AS job, kind, mark ->> 'by' AS by, (mark ->> 'at')::timestamptz AS at, mark ->> 'comment' AS comment,
       mark ->> 'through' AS through
FROM dependencies.jobs, LATERAL (VALUES ('hold', held), ('ice', iced), ('noexec', noexec)) marks (kind, mark)
WHERE mark IS NOT NULL;
