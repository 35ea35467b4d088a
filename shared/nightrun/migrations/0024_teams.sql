ALTER TABLE gateway.tokens ADD teams jsonb NOT NULL DEFAULT '[]', ADD expires timestamptz;

CREATE OR REPLACE VIEW gateway.routing_view AS
SELECT kind, name, body, origin ->> 'file' AS file FROM gateway.definitions
WHERE kind IN ('channels', 'notify', 'teams');

-- What decides a job's teams, beside its name.
CREATE VIEW gateway.placed_view AS
SELECT name, body ->> 'box' AS box, body -> 'labels' ->> 'application' AS application,
       body -> 'labels' ->> 'group' AS "group"
FROM gateway.definitions WHERE kind = 'jobs';

CREATE VIEW gateway.revision_view AS SELECT max(number) AS number FROM gateway.revisions WHERE accepted;

CREATE VIEW locks.aliases_view AS
SELECT name AS agent, alias FROM locks.agents, jsonb_array_elements_text(answers_to) alias;
