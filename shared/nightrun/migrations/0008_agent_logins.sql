-- What Kafka's users and ACLs are restored from. Only the commands that set up an installation read these.

-- A revoked agent keeps its row, with no login: the services may still write to its topics.
CREATE TABLE nightrun.agent_logins (
    agent text PRIMARY KEY,
    username text UNIQUE,
    password text,
    CHECK ((username IS NULL) = (password IS NULL))
);

-- The certificate authority that agents on other hosts trust, in PEM.
CREATE TABLE nightrun.authority (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    key text NOT NULL,
    certificate text NOT NULL
);
