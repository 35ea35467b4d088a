-- What each file of a hot folder updated or deleted when it last loaded. That stays while the file is broken.
ALTER TABLE gateway.folders ADD amended text NOT NULL DEFAULT '{}';

-- An order that holds locks within others has a claim for each step.
CREATE OR REPLACE VIEW dependencies.order_claims_view AS
WITH RECURSIVE holds (hold, id) AS (
    SELECT hold, id FROM dependencies.orders WHERE ended_at IS NULL AND hold IS NOT NULL
    UNION ALL SELECT hold -> 'outer', id FROM holds WHERE hold ->> 'outer' IS NOT NULL
)
SELECT (hold ->> 'claim')::bigint AS run, id FROM holds;
