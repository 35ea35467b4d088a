ALTER TABLE dependencies.jobs ADD armed jsonb;
-- For the timeline.
CREATE INDEX ON dependencies.events (job, id) WHERE type = 'called_off';

-- The deadlines of which an at_risk warning has been sent.
CREATE TABLE notifier.risks (
    job text,
    kind text,
    at timestamptz,
    warned_at timestamptz NOT NULL,
    audiences jsonb NOT NULL,
    in_a_storm boolean NOT NULL,
    is_open boolean NOT NULL,
    PRIMARY KEY (job, kind, at)
);
-- Such a warning may come before any event of its job, so no event can say who wants mail.
CREATE VIEW dependencies.mail_view AS SELECT name AS job, job -> 'mail' AS mail FROM dependencies.definitions;
