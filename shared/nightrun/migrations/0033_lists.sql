-- Each item of a job's list has a run of its own. `whole` is the job's run, which is the only one that most views show.
ALTER TABLE dependencies.runs ADD whole bigint;
CREATE INDEX ON dependencies.runs (whole) WHERE whole IS NOT NULL;
ALTER TABLE dependencies.tries ADD whole bigint, ADD item text, ADD item_number integer;
ALTER TABLE dependencies.jobs ADD leftover jsonb;
ALTER TABLE dependencies.orders ADD listing jsonb, ADD item bigint;

CREATE TABLE dependencies.items (
    id bigint PRIMARY KEY,
    whole bigint NOT NULL,
    job text NOT NULL,
    number integer NOT NULL,
    text text NOT NULL,
    status text NOT NULL,
    cause text,
    message text,
    exit_code integer,
    stderr bigint,
    seconds double precision,
    "values" jsonb NOT NULL,
    warned jsonb NOT NULL
);

CREATE VIEW dependencies.all_runs_view AS
SELECT job, id AS run, status, started_at AS start, ended_at AS "end", exit_code, message, parent, date,
       params || coalesce((SELECT j.params FROM dependencies.jobs j WHERE j.name = runs.job AND j.run = runs.id), '{}') AS params,
       whole
FROM dependencies.runs;

CREATE OR REPLACE VIEW dependencies.runs_view AS
SELECT job, run, status, start, "end", exit_code, message, parent, date, params
FROM dependencies.all_runs_view WHERE whole IS NULL;

CREATE OR REPLACE VIEW dependencies.dated_runs_view AS
SELECT job, date, id AS run, status, try_number AS tries, submitted_at, started_at AS start, ended_at AS "end", message,
       coalesce(agent IS NULL AND status = 'SUCCESS' AND message LIKE 'bypassed%', false) AS is_bypassed
FROM dependencies.runs WHERE whole IS NULL;

CREATE OR REPLACE VIEW dependencies.box_runs_view AS
SELECT job, id AS run, box_run, reopened, date, submitted_at, ended_at AS "end" FROM dependencies.runs WHERE whole IS NULL;

CREATE OR REPLACE VIEW dependencies.unfinished_view AS
SELECT job, id AS run, stage, status, agent, started_at AS start, date, whole FROM dependencies.runs WHERE ended_at IS NULL;

CREATE OR REPLACE VIEW dependencies.tries_view AS
SELECT id, job, run, number AS try, agent, started_at AS start, ended_at AS "end", exit_code, status, cause, message, again, date,
       whole, item, item_number
FROM dependencies.tries;
