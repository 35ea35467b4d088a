-- An order claims its locks under a run's number, and in the name of its chain.
CREATE VIEW dependencies.order_claims_view AS
SELECT (hold ->> 'claim')::bigint AS run, id FROM dependencies.orders WHERE ended_at IS NULL AND hold IS NOT NULL;
