ALTER TABLE dependencies.backfills
    ADD COLUMN mend_from text,
    ADD COLUMN has_failed_items boolean NOT NULL DEFAULT false,
    ADD COLUMN is_mended boolean NOT NULL DEFAULT false,
    ADD COLUMN delay_told_at timestamptz;

ALTER TABLE dependencies.jobs ADD COLUMN more_triggers integer NOT NULL DEFAULT 0;
