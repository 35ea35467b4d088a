-- What the deciding gateway's standing forecast last said. It can all be made again.

CREATE TABLE gateway.deadlines (
    job text,
    kind text,
    deadline timestamptz,
    expected timestamptz,
    slack_seconds bigint,
    state text NOT NULL,
    pessimistic timestamptz,
    blocked_by text,
    clear_by timestamptz,
    cause text,
    PRIMARY KEY (job, kind, deadline)
);
CREATE VIEW gateway.deadlines_view AS SELECT * FROM gateway.deadlines;

-- For each job that has failed, the most urgent of the deadlines that wait behind it, and how many there are in all.
CREATE TABLE gateway.threats (job text PRIMARY KEY, threats jsonb NOT NULL, total integer NOT NULL);
CREATE VIEW gateway.threats_view AS SELECT * FROM gateway.threats;

-- One row. `version` changes whenever `deadlines` does, and `threats` covers the failures up to the event `event`.
CREATE TABLE gateway.forecast (name text PRIMARY KEY, version text NOT NULL, event bigint NOT NULL);
CREATE VIEW gateway.forecast_view AS SELECT version, event FROM gateway.forecast;
