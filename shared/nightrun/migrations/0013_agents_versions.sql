-- Every agent so far is of the first release, until it says otherwise.
ALTER TABLE locks.agents ADD version text NOT NULL DEFAULT '0.1.0';

CREATE OR REPLACE VIEW locks.agents_view AS
SELECT name AS agent, CASE WHEN offline THEN 'offline' WHEN generation IS NULL THEN 'absent' WHEN silent THEN 'silent'
                           ELSE 'online' END AS state,
       CASE WHEN generation IS NOT NULL THEN version END AS version
FROM locks.agents;
