ALTER TABLE dependencies.orders
    ADD halt_at jsonb NOT NULL DEFAULT '[]',
    ADD without_locks jsonb NOT NULL DEFAULT '[]';
