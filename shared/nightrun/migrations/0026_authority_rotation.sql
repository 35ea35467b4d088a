-- An authority is trusted from `next` until it is `retired`, and issues the servers' certificates while `current`.
-- A retired one has no key. Its certificate stays, so that an agent which was away can be told to forget it.
ALTER TABLE nightrun.authority
    DROP COLUMN only_row,
    ADD PRIMARY KEY (certificate),
    ALTER COLUMN key DROP NOT NULL,
    ADD COLUMN stage text NOT NULL DEFAULT 'current' CHECK (stage IN ('next', 'current', 'previous', 'retired')),
    ADD COLUMN is_on_broker boolean NOT NULL DEFAULT false,
    ADD CHECK ((key IS NULL) = (stage = 'retired'));
CREATE UNIQUE INDEX ON nightrun.authority (stage) WHERE stage <> 'retired';

-- The authorities that its first `add-agent` printed, or that the agent last said it had stored. Each is in base64.
ALTER TABLE nightrun.agent_logins ADD COLUMN trusts text[] NOT NULL DEFAULT '{}';
