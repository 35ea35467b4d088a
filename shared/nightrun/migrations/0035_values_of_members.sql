-- A box forgets what a member wrote when that member runs again.
ALTER TABLE dependencies.jobs ADD given jsonb, ADD wrote jsonb;

ALTER TABLE dependencies.recollections ADD item text;

CREATE VIEW dependencies.items_view AS SELECT id AS run, text AS item, number AS item_number FROM dependencies.items;
