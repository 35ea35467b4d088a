ALTER TABLE dependencies.orders
    ADD wait jsonb,
    ADD passes jsonb NOT NULL DEFAULT '{}',
    ADD taken jsonb NOT NULL DEFAULT '[]',
    ADD results jsonb NOT NULL DEFAULT '{}',
    ADD stop_at jsonb NOT NULL DEFAULT '[]',
    ADD descent jsonb;

CREATE TABLE dependencies.boards (name text PRIMARY KEY, board jsonb NOT NULL);

CREATE TABLE dependencies.notices (
    board text NOT NULL,
    id text NOT NULL,
    posted_at timestamptz NOT NULL,
    posted_by text NOT NULL,
    expires_at timestamptz NOT NULL,
    users jsonb NOT NULL,
    is_taken boolean NOT NULL,
    PRIMARY KEY (board, id)
);

-- With those that orders wait for, and that nobody has posted.
CREATE VIEW dependencies.notices_view AS
SELECT board, id AS notice, posted_at, posted_by, expires_at, coalesce(waiting, 0) AS waiting,
       coalesce(jsonb_array_length(users), 0) AS taken
FROM dependencies.notices FULL JOIN (
    SELECT key ->> 0 AS board, key ->> 1 AS id, count(*) AS waiting
    FROM dependencies.orders, jsonb_array_elements(wait -> 'notices') AS key WHERE ended_at IS NULL GROUP BY 1, 2
) expected USING (board, id);

CREATE OR REPLACE VIEW dependencies.orders_view AS
SELECT number, chain, id, step, status, awaits AS job, run, standing_params || params AS params, submitted_at AS start,
       ended_at AS "end", coalesce(suspended ->> 'comment', wait ->> 'text', message) AS message, parent, date
FROM dependencies.orders;

-- An order that asks a question needs an operator too.
CREATE OR REPLACE VIEW dependencies.stopped_orders_view AS
WITH RECURSIVE families (number, sent) AS (
    SELECT number, id FROM dependencies.orders WHERE ended_at IS NULL AND parent IS NULL
    UNION ALL
    SELECT o.number, sent FROM dependencies.orders o JOIN families ON o.parent = families.number WHERE ended_at IS NULL
)
SELECT chain, sent AS id, nullif(id, sent) AS branch, status, step, date,
       coalesce(suspended ->> 'at', wait ->> 'since')::timestamptz AS at, coalesce(suspended ->> 'by', 'nightrun') AS by,
       CASE WHEN suspended IS NULL THEN wait ->> 'text' ELSE suspended ->> 'comment' END AS message
FROM families JOIN dependencies.orders USING (number)
WHERE ended_at IS NULL
AND (suspended IS NOT NULL AND status IN ('FAILURE', 'SUSPENDED') OR (wait ->> 'is_question')::boolean);
