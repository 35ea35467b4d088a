CREATE TABLE gateway.commands (
    position bigint NOT NULL UNIQUE,
    id text PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    command jsonb NOT NULL,
    revision bigint,
    reply jsonb
);
CREATE INDEX ON gateway.commands (at) WHERE reply IS NULL;
CREATE INDEX ON gateway.commands (at) WHERE command ->> 'job' IS NOT NULL;

-- The jobs, patterns and chains that a command names or changed.
CREATE FUNCTION gateway.names_in(command jsonb, reply jsonb) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
    SELECT name FROM unnest(ARRAY[command ->> 'job', command ->> 'from', command ->> 'chain']) name WHERE name IS NOT NULL
    UNION ALL SELECT jsonb_array_elements_text(coalesce(command -> 'jobs', command -> 'skip'))
    UNION ALL SELECT jsonb_array_elements(reply -> 'changes') ->> 'name'
$$;
CREATE INDEX ON gateway.commands (revision) WHERE revision IS NOT NULL;

CREATE TABLE gateway.replies (
    position bigint PRIMARY KEY,
    time timestamptz NOT NULL,
    reply jsonb NOT NULL
);

CREATE TABLE gateway.junk (
    position bigint PRIMARY KEY,
    time timestamptz NOT NULL,
    topic text NOT NULL,
    error text NOT NULL,
    value text NOT NULL,
    service text NOT NULL,
    letter text -- Its id in that service's dead_letters.
);
CREATE INDEX ON gateway.junk (letter) WHERE letter IS NOT NULL;

-- What other gateways hand to the one that decides. A row stays until its message has had its effect.
CREATE TABLE gateway.relayed (
    id text PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    message text NOT NULL
);

-- One row, in which the gateway that watches the folders tells the others what it sees.
CREATE TABLE gateway.folders (reports text NOT NULL);
INSERT INTO gateway.folders VALUES ('[]');

CREATE TABLE gateway.revisions (
    number bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    content json NOT NULL, -- jsonb would sort the names, and jobs keep the order of their files.
    timed_part json NOT NULL, -- What calendar and locks read.
    origins jsonb NOT NULL,
    changes jsonb NOT NULL,
    problems jsonb NOT NULL,
    accepted boolean
);
CREATE VIEW gateway.revisions_view AS SELECT number, content, timed_part FROM gateway.revisions;

CREATE TABLE gateway.definitions (
    kind text,
    name text,
    body json NOT NULL,
    origin jsonb NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE VIEW gateway.routing_view AS
SELECT kind, name, body, origin ->> 'file' AS file FROM gateway.definitions WHERE kind IN ('channels', 'notify');

CREATE TABLE gateway.listings (
    chain text,
    source text,
    files jsonb NOT NULL,
    PRIMARY KEY (chain, source)
);

-- Two commands that are decided together may both acknowledge a notification. The view shows one.
CREATE TABLE gateway.acknowledgements (
    notification bigint,
    command text,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    comment text,
    PRIMARY KEY (notification, command)
);
CREATE VIEW gateway.acknowledgements_view AS
    SELECT DISTINCT ON (notification) notification, at, actor, comment
    FROM gateway.acknowledgements ORDER BY notification, at, command;

CREATE TABLE gateway.subscriptions (
    name text PRIMARY KEY,
    created timestamptz NOT NULL,
    after bigint NOT NULL,
    queue boolean NOT NULL,
    selector text NOT NULL
);

CREATE TABLE gateway.tokens (
    name text PRIMARY KEY,
    digest text NOT NULL UNIQUE,
    role text NOT NULL,
    created timestamptz NOT NULL,
    by text NOT NULL,
    comment text
);

-- Sign-in links and sessions.
CREATE TABLE gateway.passes (
    digest text PRIMARY KEY,
    kind text NOT NULL,
    token text NOT NULL,
    expires timestamptz NOT NULL
);
