ALTER TABLE dependencies.orders ADD after_retry jsonb;
