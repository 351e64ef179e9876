-- All that the lab makes in a database. `DROP SCHEMA starvelab CASCADE` removes it.
DO $$
BEGIN
    -- Labs that start together take turns.
    PERFORM pg_advisory_xact_lock(hashtext('starvelab'));
    -- Not IF NOT EXISTS, which needs the right to create even when there is nothing to do.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'starvelab') THEN
        CREATE SCHEMA starvelab;
    END IF;
    IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'starvelab' AND tablename = 'orders') THEN
        CREATE TABLE starvelab.orders (id int PRIMARY KEY, item text NOT NULL, quantity int NOT NULL);
        INSERT INTO starvelab.orders
        SELECT id, (ARRAY['keyboard', 'monitor', 'pager', 'coffee'])[id % 4 + 1], 1 + id % 3
        FROM generate_series(0, 11) AS id;
    END IF;
END
$$
