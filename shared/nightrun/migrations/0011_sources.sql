-- A definition's source is a key of its origin. One that has none belongs to the path of its file.
ALTER TABLE gateway.revisions ADD COLUMN remark text NOT NULL DEFAULT '';
