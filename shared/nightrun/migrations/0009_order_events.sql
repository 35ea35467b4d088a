ALTER TABLE dependencies.events ADD chain text, ADD "order" text, ADD step text;
CREATE OR REPLACE VIEW dependencies.events_view AS SELECT * FROM dependencies.events;

ALTER TABLE notifier.notifications ADD chain text, ADD "order" text, ADD agent text;
CREATE OR REPLACE VIEW notifier.notifications_view AS SELECT * FROM notifier.notifications;

ALTER TABLE notifier.failing RENAME job TO subject;
ALTER TABLE notifier.failing ADD jobs jsonb;
UPDATE notifier.failing SET jobs = jsonb_build_array(subject);
ALTER TABLE notifier.failing ALTER jobs SET NOT NULL;
ALTER TABLE notifier.told RENAME job TO subject;
