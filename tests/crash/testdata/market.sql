-- Each family of operators and each way of correcting, over a file and over a topic that must be archived.
CREATE SOURCE orders (id BIGINT, ts TIMESTAMP, k VARCHAR, amount DECIMAL(12,2), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (connector = 'file', path = 'orders.jsonl', format = 'json');

CREATE SOURCE refunds (id BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (connector = 'kafka', brokers = '${BROKERS}', topic = 'refunds', horizon = 'forever', format = 'avro', registry = '${REGISTRY}');

CREATE LOOKUP fees (k VARCHAR PRIMARY KEY, fee DECIMAL(5,4)) WITH (connector = 'file', path = 'fees.csv', format = 'csv');

CREATE VIEW sales AS SELECT id, ts, k, amount + 0 AS amount FROM orders;

CREATE VIEW earned AS
SELECT window_start, s.k, count(*) AS n, sum(amount * (1 - fee)) AS amount, avg(amount::DOUBLE) AS mean
FROM TUMBLE(sales, ts, INTERVAL '1' MINUTE) s JOIN fees f ON s.k = f.k GROUP BY window_start, s.k;

CREATE SINK tumbled WITH (connector = 'file', path = 'out/tumbled', format = 'csv') AS SELECT * FROM earned;

CREATE SINK hopped WITH (connector = 'file', path = 'out/hopped', format = 'csv', corrections = 'restate') AS
SELECT window_start, max(amount) AS most, count(DISTINCT k) AS shops, median(id) AS middle
FROM HOP(sales, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE) GROUP BY window_start;

CREATE SINK visits WITH (connector = 'file', path = 'out/visits', format = 'json') AS
SELECT window_start, k, count(*) AS n, sum(amount) AS amount FROM SESSION(sales PARTITION BY k, ts, INTERVAL '45' SECOND) GROUP BY ALL;

CREATE SINK soon WITH (connector = 'file', path = 'out/soon', format = 'csv') AS
SELECT s.id, s.amount, r.ts FROM sales s LEFT JOIN refunds r ON s.id = r.id AND r.ts BETWEEN s.ts AND s.ts + INTERVAL '1' MINUTE;

CREATE SINK ever WITH (connector = 'file', path = 'out/ever', format = 'csv') AS
SELECT s.id, s.amount, r.ts FROM sales s JOIN refunds r ON s.id = r.id;

CREATE SINK running WITH (connector = 'file', path = 'out/running', format = 'csv', part_rows = '25') AS
SELECT id, sum(amount) OVER (w ROWS UNBOUNDED PRECEDING) AS balance, lag(id) OVER w AS previous FROM sales
WINDOW w AS (PARTITION BY k ORDER BY ts);

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv', emit_every = '2 minutes') AS
SELECT k, count(*) AS n, sum(amount) AS amount FROM sales GROUP BY k;

-- Avro cannot hold a negative interval, so this sink refuses some rows.
CREATE SINK waits WITH (connector = 'file', path = 'out/waits', format = 'avro', on_error = 'set_aside') AS
SELECT id, INTERVAL (id % 20 - 1) SECOND AS wait FROM orders;

CREATE SINK scored WITH (connector = 'stdout', format = 'csv') AS SELECT id, score(id) AS score FROM orders WHERE id % 4 = 0;

CREATE EFFECT payout WITH (connector = 'webhook', url = '${RECEIVER}', secret = '${SECRET}', key = 'window_start, k') AS
SELECT window_start, k, n, amount FROM earned;
