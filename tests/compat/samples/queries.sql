-- name: Recent
WITH mine AS (SELECT * FROM paid WHERE user_id = $1)
SELECT u.email, u.doc ->> 'a', count(*), t.n FROM users u JOIN mine ON mine.user_id = u.id, total(1) t
WHERE u.tags[1] LIKE 'é%' GROUP BY u.id, t.n ORDER BY 1 LIMIT 5;
INSERT INTO users (email) VALUES (:email) ON CONFLICT (email) DO UPDATE SET doc = '{}' RETURNING id;
DELETE FROM orders WHERE at < now() - interval '1 day' AND id IN (SELECT 1 UNION SELECT 2);
UPDATE orders SET quantity = CASE WHEN state = 'payé' THEN 2 ELSE quantity + 1 END;
