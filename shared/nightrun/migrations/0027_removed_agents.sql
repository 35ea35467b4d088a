-- A removed agent keeps its row, unlisted: an executor that was only cut off comes back without a new hello.
ALTER TABLE locks.agents ADD COLUMN removed_generation bigint;

CREATE OR REPLACE VIEW locks.agents_view AS
SELECT name AS agent, CASE WHEN offline THEN 'offline' WHEN generation IS NULL THEN 'absent' WHEN silent THEN 'silent'
                           ELSE 'online' END AS state,
       CASE WHEN generation IS NOT NULL THEN version END AS version
FROM locks.agents WHERE removed_generation IS NULL OR definition IS NOT NULL;
