-- Unités; it's a comment
CREATE TYPE state AS ENUM ('new', 'payé');
CREATE DOMAIN sku AS varchar(9) NOT NULL CHECK (VALUE <> '');
CREATE TABLE "users" (id serial PRIMARY KEY, email text UNIQUE, doc jsonb, tags text[]);
CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY,
  user_id int REFERENCES users (id),
  qty smallint DEFAULT 1 CHECK (qty BETWEEN 1 AND 9),
  state state,
  at timestamptz
);
CREATE UNIQUE INDEX one ON orders (user_id, lower(state::text)) WHERE qty > 1;
CREATE VIEW paid AS SELECT id, user_id FROM orders WHERE state = 'payé';
CREATE FUNCTION total(who int) RETURNS TABLE (n bigint) AS $$ SELECT count(*) FROM orders WHERE user_id = who $$ LANGUAGE sql;
DO $$ BEGIN CREATE TYPE mood AS ENUM ('ok'); EXCEPTION WHEN duplicate_object THEN null; END $$;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE n int; BEGIN SELECT count(*) INTO n FROM users WHERE id = NEW.user_id; PERFORM total(n); RETURN NEW; END $$;
CREATE TRIGGER touch AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
COPY users (id) FROM stdin;
1
\.
ALTER TABLE orders ADD COLUMN note text, ALTER COLUMN at SET NOT NULL;
/* the last change */
ALTER TABLE orders RENAME COLUMN qty TO quantity;
