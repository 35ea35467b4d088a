ALTER TABLE locks.claims ADD kill_at timestamptz;
ALTER TABLE dependencies.orders ADD executions jsonb NOT NULL DEFAULT '{}';
