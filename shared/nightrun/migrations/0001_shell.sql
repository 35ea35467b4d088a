-- Each service writes only its own schema. Others read it through the views named *_view.

CREATE TABLE nightrun.installation (
    generation bigint NOT NULL,
    secret text NOT NULL DEFAULT gen_random_uuid()::text || gen_random_uuid()
);
INSERT INTO nightrun.installation VALUES (extract(epoch FROM now())::bigint);

CREATE TABLE nightrun.epochs (
    service text PRIMARY KEY,
    epoch bigint NOT NULL
);

-- Called in every transaction of a service, so that an instance that has been replaced commits nothing.
CREATE FUNCTION nightrun.fence(name text, expected bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM nightrun.epochs WHERE service = name AND epoch = expected FOR SHARE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'another instance of % has taken over', name;
    END IF;
END $$;

DO $$
DECLARE
    service text;
BEGIN
    FOREACH service IN ARRAY ARRAY['gateway', 'calendar', 'dependencies', 'locks', 'notifier'] LOOP
        INSERT INTO nightrun.epochs VALUES (service, 0);
        EXECUTE format($tables$
            CREATE SCHEMA %1$I;
            CREATE TABLE %1$I.timers (name text PRIMARY KEY, at timestamptz NOT NULL, message text NOT NULL);
            CREATE TABLE %1$I.counters (name text PRIMARY KEY, value bigint NOT NULL);
            CREATE TABLE %1$I.links (peer text PRIMARY KEY, sent bigint NOT NULL, received jsonb, seat text);
            CREATE TABLE %1$I.outbox (peer text, last bigint, lines text NOT NULL, PRIMARY KEY (peer, last));
            CREATE TABLE %1$I.dead_letters (id text PRIMARY KEY, at timestamptz NOT NULL, message text NOT NULL, error text NOT NULL);
        $tables$, service);
    END LOOP;
END $$;

-- Each of those tables, for all services at once: links_view, timers_view, counters_view and dead_letters_view.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['links', 'timers', 'counters', 'dead_letters'] LOOP
        EXECUTE format('CREATE VIEW nightrun.%I AS %s', name || '_view', (
            SELECT string_agg(format('SELECT %1$L::text AS service, * FROM %1$I.%2$I', service, name), ' UNION ALL ')
            FROM nightrun.epochs
        ));
    END LOOP;
END $$;
