-- Those who have signed in through the sign-on provider.
CREATE TABLE gateway.people (
    name text PRIMARY KEY,
    issuer text NOT NULL,
    subject text NOT NULL,
    groups jsonb NOT NULL,
    rights jsonb NOT NULL,
    created timestamptz NOT NULL
);

-- For a range of the audit trail.
CREATE INDEX commands_by_time ON gateway.commands (at);
