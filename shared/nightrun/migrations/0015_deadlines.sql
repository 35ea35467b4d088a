-- A row for each deadline. Until now, all that was known of one was in its timer's message.
DROP TABLE notifier.deadlines;
CREATE TABLE notifier.deadlines (
    job text,
    kind text,
    at timestamptz,
    event json NOT NULL,
    met_at timestamptz,
    warned boolean NOT NULL,
    PRIMARY KEY (job, kind, at)
);
INSERT INTO notifier.deadlines
SELECT DISTINCT ON (1, 2, 3) alarm -> 'event' ->> 'job', alarm ->> 'reason', at, alarm -> 'event', NULL, false
FROM (
    SELECT at, substr(message, length('Alarm ') + 1)::json AS alarm FROM notifier.timers
    WHERE name ~ '^must_(start|complete) '
) timers
ORDER BY 1, 2, 3, (alarm -> 'event' ->> 'id')::bigint DESC;
