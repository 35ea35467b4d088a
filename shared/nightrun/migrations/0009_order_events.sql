ALTER TABLE dependencies.events ADD chain text, ADD "order" text, ADD step text;
CREATE OR REPLACE VIEW dependencies.events_view AS SELECT * FROM dependencies.events;

ALTER TABLE notifier.notifications ADD chain text, ADD "order" text, ADD agent text;
CREATE OR REPLACE VIEW notifier.notifications_view AS SELECT * FROM notifier.notifications;

ALTER TABLE notifier.failing RENAME job TO subject;
ALTER TABLE notifier.failing ADD jobs jsonb;
UPDATE notifier.failing SET jobs = jsonb_build_array(subject);
ALTER TABLE notifier.failing ALTER jobs SET NOT NULL;
ALTER TABLE notifier.told RENAME job TO subject;

ALTER TABLE dependencies.orders
    ADD date date,
    ADD backdated boolean NOT NULL DEFAULT false,
    ADD sender bigint,
    ADD given jsonb NOT NULL DEFAULT '[]',
    ADD overruled jsonb NOT NULL DEFAULT '{}',
    ADD told boolean NOT NULL DEFAULT false;
-- An order under way keeps the date of its steps so far. If one of them failed, its run raised the ERROR.
UPDATE dependencies.orders o SET date = latest.date, told = latest.failed
FROM (
    SELECT "order", max(date) AS date, bool_or(status IN ('FAILURE', 'TERMINATED')) AS failed
    FROM dependencies.runs WHERE "order" IS NOT NULL GROUP BY "order"
) latest WHERE latest."order" = o.number;
UPDATE dependencies.orders SET given = to_jsonb(ARRAY(SELECT jsonb_object_keys(params))) WHERE NOT has_run;

CREATE OR REPLACE VIEW dependencies.orders_view AS
SELECT number, chain, id, step, status, awaits AS job, run, standing_params || params AS params, submitted_at AS start,
       ended_at AS "end", coalesce(suspended ->> 'comment', message) AS message, parent, date
FROM dependencies.orders;

ALTER TABLE locks.claims ADD awaits_agent boolean NOT NULL DEFAULT false;
-- The arbiter looks at each again before it warns.
INSERT INTO locks.timers (name, at, message)
SELECT format('run %s awaits', run), now(), format('WaitedForAgent {"run":%s}', run)
FROM locks.claims WHERE status = 'PEND_MACH' AND NOT granted;

-- For the report of a shift.
CREATE INDEX ON dependencies.events (time) WHERE type = 'order' AND alarm;
CREATE INDEX ON dependencies.events (job, time) WHERE type = 'order' AND status = 'SUCCESS';

CREATE VIEW dependencies.stopped_orders_view AS
WITH RECURSIVE families (number, sent) AS (
    SELECT number, id FROM dependencies.orders WHERE ended_at IS NULL AND parent IS NULL
    UNION ALL
    SELECT o.number, sent FROM dependencies.orders o JOIN families ON o.parent = families.number WHERE ended_at IS NULL
)
SELECT chain, sent AS id, nullif(id, sent) AS branch, status, step, date, (suspended ->> 'at')::timestamptz AS at,
       suspended ->> 'by' AS by, suspended ->> 'comment' AS message
FROM families JOIN dependencies.orders USING (number)
WHERE ended_at IS NULL AND suspended IS NOT NULL AND status IN ('FAILURE', 'SUSPENDED');
