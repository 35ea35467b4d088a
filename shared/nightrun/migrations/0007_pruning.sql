-- Each function removes a batch of its schema's history from before the cutoff, and says how many rows went.

-- For a table whose key grows with time, so that only its oldest rows are looked at.
CREATE FUNCTION nightrun.prune_oldest(name regclass, key text, cutoff timestamptz, most integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    removed integer;
BEGIN
    EXECUTE format(
        'DELETE FROM %1$s WHERE %2$I IN (SELECT %2$I FROM %1$s ORDER BY %2$I LIMIT $2) AND time < $1', name, key
    ) USING cutoff, most;
    GET DIAGNOSTICS removed = ROW_COUNT;
    RETURN removed;
END $$;

CREATE FUNCTION calendar.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH letters AS (DELETE FROM calendar.dead_letters WHERE at < cutoff RETURNING 1) SELECT count(*) FROM letters
$$;

CREATE FUNCTION locks.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH letters AS (DELETE FROM locks.dead_letters WHERE at < cutoff RETURNING 1) SELECT count(*) FROM letters
$$;

-- A job's latest run stays however old it is, as its status, `logs` and `rerun` refer to it.
CREATE FUNCTION dependencies.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH letters AS (DELETE FROM dependencies.dead_letters WHERE at < cutoff RETURNING 1),
    old_runs AS (
        DELETE FROM dependencies.runs WHERE ended_at < cutoff AND id IN (
            SELECT id FROM dependencies.runs r
            WHERE id <= coalesce((SELECT min(id) FROM dependencies.runs WHERE submitted_at >= cutoff), id)
            AND ended_at < cutoff AND NOT EXISTS (SELECT FROM dependencies.jobs j WHERE j.name = r.job AND j.run = r.id)
            ORDER BY id LIMIT most
        ) RETURNING id
    ),
    old_tries AS (DELETE FROM dependencies.tries WHERE run IN (SELECT id FROM old_runs)),
    old_orders AS (
        DELETE FROM dependencies.orders
        WHERE number IN (SELECT number FROM dependencies.orders WHERE ended_at < cutoff ORDER BY number LIMIT most)
        RETURNING 1
    )
    SELECT (SELECT count(*) FROM letters) + (SELECT count(*) FROM old_runs) + (SELECT count(*) FROM old_orders)
        + nightrun.prune_oldest('dependencies.events', 'id', cutoff, most)
$$;

-- A change of definitions that was accepted stays for good, with the command that made it.
CREATE FUNCTION gateway.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH letters AS (DELETE FROM gateway.dead_letters WHERE at < cutoff RETURNING 1),
    old_commands AS (
        DELETE FROM gateway.commands WHERE position IN (
            SELECT position FROM gateway.commands
            WHERE position <= coalesce((SELECT min(position) FROM gateway.commands WHERE at >= cutoff), position)
            AND at < cutoff AND reply IS NOT NULL
            AND NOT EXISTS (SELECT FROM gateway.revisions WHERE number = revision AND accepted)
            ORDER BY position LIMIT most
        ) RETURNING revision
    ),
    refused AS (DELETE FROM gateway.revisions WHERE number IN (SELECT revision FROM old_commands)),
    old_acknowledgements AS (
        DELETE FROM gateway.acknowledgements WHERE at < cutoff
        AND NOT EXISTS (SELECT FROM notifier.notifications_view WHERE id = notification) RETURNING 1
    )
    SELECT (SELECT count(*) FROM letters) + (SELECT count(*) FROM old_commands)
        + (SELECT count(*) FROM old_acknowledgements)
        + nightrun.prune_oldest('gateway.replies', 'position', cutoff, most)
        + nightrun.prune_oldest('gateway.junk', 'position', cutoff, most)
$$;

CREATE FUNCTION notifier.prune(cutoff timestamptz, most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH letters AS (DELETE FROM notifier.dead_letters WHERE at < cutoff RETURNING 1),
    old_deliveries AS (
        DELETE FROM notifier.deliveries WHERE time < cutoff
        AND id IN (SELECT id FROM notifier.deliveries WHERE outcome <> 'waiting' ORDER BY id LIMIT most) RETURNING 1
    )
    SELECT (SELECT count(*) FROM letters) + (SELECT count(*) FROM old_deliveries)
        + nightrun.prune_oldest('notifier.notifications', 'id', cutoff, most)
$$;
