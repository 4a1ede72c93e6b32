-- One query a line, whose CSV must be DuckDB's. After "any order:" the rows are compared as
-- a set. After "=>" comes DuckDB's spelling, where that is another.

SELECT 1 + 1
SELECT 'a' AS x, 2.5 * 2, NULL, [1, 2], {'k': DATE '2026-01-02'}
SELECT 1 WHERE false
SELECT count(*)
SELECT unnest([3, 1, 2]) AS n ORDER BY n
VALUES (1, 'a'), (2, NULL)
SELECT * FROM (VALUES (2, 'b'), (1, 'a')) t(n, s) ORDER BY n
SELECT range * 2 AS n FROM range(5)
SELECT sum(i) FROM generate_series(1, 100) t(i)
SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 0
SELECT 1 AS n UNION SELECT 1 UNION SELECT 2 UNION ALL SELECT 2 ORDER BY 1

FROM 'orders.csv'
FROM orders.csv WHERE qty > 7
FROM "orders.csv" SELECT id, shop
SELECT orders.id FROM 'orders.csv' LIMIT 3
FROM 'orders.jsonl'
FROM 'parts/*.csv'
FROM 'parts' => FROM 'parts/*.csv'
SELECT filename, count(*) FROM read_csv('parts/*.csv', filename = true) GROUP BY ALL ORDER BY ALL
FROM read_csv('semicolons.txt', delim = ';')
FROM read_csv('semicolons.txt', delimiter = ';', types = {'n': 'DOUBLE'}) => FROM read_csv('semicolons.txt', delim = ';', types = {'n': 'DOUBLE'})
FROM read_csv('semicolons.txt', sep = ';', columns = {'n': 'DECIMAL(4,1)', 's': 'VARCHAR'}, header = true)
SELECT card.country, count(*) FROM read_json('orders.jsonl') GROUP BY 1 ORDER BY 2 DESC, 1
SELECT shop, sum(qty) FROM read_parquet('orders.parquet') GROUP BY shop ORDER BY shop
FROM 'orders.parquet' LIMIT 5 OFFSET 990
DESCRIBE SELECT id, ts, shop, qty / 2 AS half FROM 'orders.csv' => SELECT column_name, column_type FROM (DESCRIBE SELECT id, ts, shop, qty / 2 AS half FROM 'orders.csv')

SELECT count(*), count(qty), sum(qty), min(ts), max(shop), avg(qty), median(qty) FROM 'orders.csv'
SELECT count(*), sum(qty), max(shop), list(id) FROM 'orders.csv' WHERE id < 0
SELECT shop, count(*) FROM 'orders.csv' WHERE id < 0 GROUP BY shop
any order: SELECT shop, count(*) AS n, count(DISTINCT qty) FROM 'orders.csv' GROUP BY shop HAVING n > 100
any order: SELECT id % 700 AS k, sum(qty), first(shop), string_agg(shop, '' ORDER BY id DESC) FROM 'orders.csv' GROUP BY k
any order: SELECT DISTINCT shop, qty FROM 'orders.csv'
SELECT median(n), list(n ORDER BY n) FROM (SELECT count(*) AS n FROM 'orders.csv' GROUP BY shop)

SELECT id, qty FROM 'orders.csv' ORDER BY qty, id
SELECT id, qty FROM 'orders.csv' ORDER BY qty DESC NULLS FIRST, id DESC LIMIT 300
SELECT id FROM 'orders.csv' ORDER BY qty DESC LIMIT 7 => SELECT id FROM 'orders.csv' ORDER BY qty DESC, id LIMIT 7
SELECT id FROM 'orders.csv' ORDER BY shop => SELECT id FROM 'orders.csv' ORDER BY shop, id
SELECT id FROM 'orders.csv' ORDER BY shop NULLS FIRST, -id LIMIT 5 OFFSET 3
SELECT id AS qty, shop FROM 'orders.csv' ORDER BY qty DESC LIMIT 2
SELECT qty * 2 AS twice, id FROM 'orders.csv' ORDER BY twice + id, 2 LIMIT 9
SELECT shop, qty, id FROM 'orders.csv' ORDER BY ALL DESC LIMIT 20
SELECT shop FROM 'orders.csv' GROUP BY shop ORDER BY count(*) DESC, shop
SELECT shop, sum(qty) FROM 'orders.csv' GROUP BY ALL ORDER BY sum(qty) DESC LIMIT 3
SELECT DISTINCT qty FROM 'orders.csv' o ORDER BY -o.qty
SELECT DISTINCT ON (shop) shop, id FROM 'orders.csv' ORDER BY shop, ts DESC, id LIMIT 4
SELECT id FROM 'orders.csv' ORDER BY row_number() OVER (ORDER BY id DESC) LIMIT 2
SELECT card FROM 'orders.jsonl' ORDER BY card DESC LIMIT 3
FROM 'orders.csv' LIMIT 0
FROM 'orders.csv' ORDER BY id LIMIT 0
FROM 'orders.csv' OFFSET 2995
FROM 'orders.csv' LIMIT 1 + 1 OFFSET 5000
SELECT id FROM (FROM 'orders.csv' ORDER BY id DESC LIMIT 10) WHERE id % 2 = 0
SELECT list(id) FROM (FROM 'orders.csv' ORDER BY ts DESC, id LIMIT 5)
WITH some_rows AS (FROM 'orders.csv' LIMIT 40 OFFSET 2) SELECT sum(id) FROM some_rows
(SELECT id FROM 'orders.csv' ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM 'orders.csv' ORDER BY id DESC LIMIT 2)
(SELECT id FROM 'orders.csv' LIMIT 5) ORDER BY id DESC LIMIT 2
SELECT shop, qty FROM 'orders.csv' WHERE id < 3 UNION ALL SELECT 'all', sum(qty) FROM 'orders.csv'

any order: SELECT id, city FROM 'orders.csv' o JOIN 'shops.csv' s ON o.shop = s.shop
any order: FROM 'orders.csv' LEFT JOIN 'shops.csv' USING (shop)
any order: SELECT id, shop, city FROM 'orders.csv' RIGHT JOIN 'shops.csv' USING (shop)
any order: SELECT id, o.shop, s.shop FROM 'orders.csv' o FULL JOIN 'shops.csv' s ON o.shop = s.shop AND qty > 8
any order: SELECT id, city FROM 'orders.csv' o LEFT JOIN 'shops.csv' s ON o.shop = s.shop AND city <> 'Oslo' AND qty > 2 WHERE id < 200
any order: SELECT a.city, b.city FROM 'shops.csv' a, 'shops.csv' b WHERE a.shop < b.shop
any order: SELECT a.id, b.qty FROM 'orders.csv' a JOIN 'orders.csv' b ON a.id = b.id + 1 AND a.qty = b.qty
any order: SELECT a.id, b.id FROM 'orders.csv' a JOIN 'orders.jsonl' b ON a.ts = b.ts
any order: SELECT a.id, b.card.country FROM 'orders.csv' a JOIN 'orders.jsonl' b USING (id) JOIN 'shops.csv' s ON s.shop = a.shop
any order: SELECT a.id, b.id FROM 'orders.csv' a JOIN 'orders.csv' b ON a.shop = b.shop AND b.ts BETWEEN a.ts AND a.ts + INTERVAL 5 SECOND
any order: SELECT city FROM 'shops.csv' s ANTI JOIN 'orders.csv' o ON o.shop = s.shop
SELECT city, n FROM (SELECT shop, count(*) AS n FROM 'orders.csv' GROUP BY shop) JOIN 'shops.csv' USING (shop) ORDER BY ALL
WITH t AS (SELECT shop, max(qty) AS most FROM 'orders.csv' GROUP BY shop) SELECT count(*) FROM 'orders.csv' JOIN t USING (shop) WHERE qty = most

any order: SELECT id, rank() OVER (ORDER BY qty DESC), lead(id) OVER (PARTITION BY shop ORDER BY id DESC), sum(qty) OVER () FROM 'orders.csv'
any order: SELECT id, sum(qty) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 3 FOLLOWING), count(*) OVER (PARTITION BY shop ORDER BY qty) FROM 'orders.csv'
SELECT row_number() OVER () AS n, id FROM 'orders.csv' LIMIT 30
SELECT shop, id FROM 'orders.csv' QUALIFY row_number() OVER (PARTITION BY shop ORDER BY qty DESC, id) <= 2 ORDER BY ALL
SELECT shop, round(100 * count(*) / sum(count(*)) OVER (), 2) AS share FROM 'orders.csv' GROUP BY shop ORDER BY shop
any order: SELECT id, count(*) OVER (ORDER BY ts RANGE INTERVAL 1 MINUTE PRECEDING) AS n, rank() OVER (ORDER BY qty) AS r FROM 'orders.csv' WHERE ts IS NOT NULL

SELECT id FROM 'orders.csv' WHERE qty > (SELECT avg(qty) + 4 FROM 'orders.csv')
SELECT id, (SELECT max(qty) FROM 'orders.csv') - qty AS gap, (SELECT 1 WHERE false) AS nothing FROM 'orders.csv' LIMIT 3
SELECT shop FROM 'orders.csv' GROUP BY shop HAVING count(*) > (SELECT count(*) / 9 FROM 'orders.csv') ORDER BY 1
SELECT count(*) FROM 'orders.csv' WHERE shop IN (SELECT shop FROM 'shops.csv' ORDER BY city, shop LIMIT 2)
SELECT count(*) FROM 'orders.csv' WHERE shop NOT IN (SELECT shop FROM 'shops.csv')
SELECT shop, shop NOT IN (SELECT shop FROM 'orders.csv') AS unused, shop IN (SELECT 'x' WHERE false) AS never FROM 'shops.csv'
SELECT EXISTS (FROM 'orders.csv' WHERE qty = 3) AS yes, EXISTS (FROM 'orders.csv' WHERE qty = 30) AS no
any order: SELECT city FROM 'shops.csv' s WHERE NOT EXISTS (SELECT 1 FROM 'orders.csv' o WHERE o.shop = s.shop AND o.qty > 8)

SELECT window_start, count(*) AS n FROM TUMBLE('orders.csv', ts, INTERVAL 10 MINUTE) WHERE ts IS NOT NULL GROUP BY ALL => SELECT time_bucket(INTERVAL 10 MINUTE, ts) AS window_start, count(*) AS n FROM 'orders.csv' WHERE ts IS NOT NULL GROUP BY ALL ORDER BY 1
SELECT window_start, count(*) AS n FROM TUMBLE('orders.csv', ts, INTERVAL 1 HOUR) GROUP BY ALL ORDER BY 1 => SELECT time_bucket(INTERVAL 1 HOUR, ts) AS window_start, count(*) AS n FROM 'orders.csv' GROUP BY ALL ORDER BY 1
SELECT window_end, sum(qty) AS n FROM TUMBLE('orders.csv', epoch_ms(id * 1000), INTERVAL 10 MINUTE) GROUP BY window_start ORDER BY n DESC => SELECT time_bucket(INTERVAL 10 MINUTE, epoch_ms(id * 1000)) + INTERVAL 10 MINUTE AS window_end, sum(qty) AS n FROM 'orders.csv' GROUP BY 1 ORDER BY n DESC
SELECT count(*) AS n FROM HOP('orders.csv', epoch_ms(id), INTERVAL 1 SECOND, INTERVAL 3 SECOND) => SELECT 3 * count(*) AS n FROM 'orders.csv'
CREATE SOURCE o (id INT, t AS epoch_ms((id * 7919 % 3000) * 1000), WATERMARK FOR t AS t) WITH (connector = 'file', path = 'orders.csv'); SELECT window_start, sum(id) AS n FROM TUMBLE(o, t, INTERVAL 5 MINUTE) GROUP BY ALL => SELECT time_bucket(INTERVAL 5 MINUTE, epoch_ms((id * 7919 % 3000) * 1000)) AS window_start, sum(id) AS n FROM 'orders.csv' GROUP BY ALL ORDER BY 1
CREATE LOOKUP s (shop VARCHAR, city VARCHAR) WITH (connector = 'file', path = 'shops.csv'); CREATE VIEW v AS FROM 'orders.csv' JOIN s USING (shop); SELECT city, count(*) AS n FROM v GROUP BY city ORDER BY city => SELECT city, count(*) AS n FROM 'orders.csv' JOIN 'shops.csv' USING (shop) GROUP BY city ORDER BY city
CREATE LOOKUP s (shop VARCHAR, city VARCHAR) WITH (connector = 'file', path = 'shops.csv'); FROM s => FROM 'shops.csv'
SELECT strftime(t, '%a') AS c0, strftime(t, '%w') AS c1, strftime(t, '%d') AS c2, strftime(t, '%m') AS c3, strftime(t, '%Y') AS c4, strftime(t, '%H') AS c5, strftime(t, '%I') AS c6, strftime(t, '%p') AS c7, strftime(t, '%M') AS c8, strftime(t, '%S') AS c9, strftime(t, '%g') AS c10, strftime(t, '%f') AS c11, strftime(t, '%n') AS c12, strftime(t, '%z') AS c13, strftime(t, '%j') AS c14, strftime(t, '%V') AS c15, strftime(t::DATE, '%d %H') AS d FROM (SELECT TIMESTAMP '1970-01-01' + to_microseconds((i % 7 - 3) * s) AS t FROM range(30) a(i), (VALUES (1), (400), (400000), (25000000), (1500000000), (30000000000)) b(s) ORDER BY s, i)
SELECT split_part(s, '/', n) AS p FROM (VALUES ('https://example.com/a/bb//é/0123456789abcdef/.//x/'), ('////////////////'), ('no separator in this one'), ('1234567/1234567/./.')) a(s), range(-19, 20) b(n) ORDER BY s, n
SELECT lower(s) AS l, upper(s) AS u FROM (SELECT repeat('-', n) || '@AZ[`az{ ~Mixed Case ÉTÉ and More' AS s FROM range(9) t(n)) ORDER BY s
