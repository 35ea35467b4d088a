ALTER TABLE locks.claims ADD kill_at timestamptz;
