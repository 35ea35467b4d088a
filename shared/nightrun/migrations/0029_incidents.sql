CREATE TABLE notifier.incidents (subject text PRIMARY KEY, open jsonb NOT NULL);
