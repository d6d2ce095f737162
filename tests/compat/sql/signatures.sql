-- Its output is envclone/compat/sql/signatures.txt. It leaves out what only the engine calls.
CREATE EXTENSION pgcrypto; CREATE EXTENSION "uuid-ossp"; CREATE EXTENSION pg_trgm; CREATE EXTENSION unaccent;
CREATE EXTENSION fuzzystrmatch; CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION cube;
CREATE EXTENSION earthdistance; CREATE EXTENSION tablefunc;
WITH parameters AS (
  SELECT p.oid, string_agg(
    coalesce(nullif(proargnames[n], '') || ':', '')
    || CASE WHEN provariadic <> 0 AND n = pronargs THEN '*' || (SELECT typname FROM pg_type WHERE oid = provariadic)
      ELSE typname END
    || CASE WHEN n > pronargs - pronargdefaults THEN '?' ELSE '' END, ',' ORDER BY n) AS listed
  FROM pg_proc p, unnest(proargtypes) WITH ORDINALITY a (type, n) JOIN pg_type t ON t.oid = type GROUP BY p.oid
), signatures AS (
  SELECT p.oid, proname::text AS name, coalesce(listed, '') || '>' || typname AS signature
  FROM pg_proc p LEFT JOIN parameters USING (oid) JOIN pg_type t ON t.oid = prorettype
  WHERE pronamespace <> 'information_schema'::regnamespace
    AND proname !~ '^(pg_stat_|binary_upgrade|bt[^r]|hash(?!text)|_)|(send|cmp|_accum|_combine|larger|smaller)$'
    AND (proname ~ '^(jsonb?_|similarity|word_sim|starts_with|exist|hstore|cube)'
      OR coalesce(obj_description(p.oid, 'pg_proc'), '') !~ '^(implementation of|aggregate |deprecated)'
      OR prokind = 'a')
  UNION ALL
  SELECT o.oid, oprname, l.typname || ',' || r.typname || '>' || t.typname
  FROM pg_operator o JOIN pg_type l ON l.oid = oprleft JOIN pg_type r ON r.oid = oprright
    JOIN pg_type t ON t.oid = oprresult
  WHERE oprname IN ('=', '<', '+', '-', '*', '/', '%', '||', '@@', '@>', '<@', '&&', '?', '?|', '?&', '~~', '~~*')
)
SELECT line FROM (
  SELECT concat_ws(' ', name, coalesce(extname, '-'), string_agg(signature, ' ' ORDER BY signature COLLATE "C")) AS line
  FROM signatures s LEFT JOIN pg_depend d ON objid = s.oid AND deptype = 'e' LEFT JOIN pg_extension e ON e.oid = refobjid
  WHERE signature !~ 'internal|cstring|trigger|_handler' GROUP BY name, extname
) lines ORDER BY line COLLATE "C";
