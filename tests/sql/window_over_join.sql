-- A window waits for the rows that the join below it still holds.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, status VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  order_id BIGINT, ts TIMESTAMP, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE VIEW settled AS
SELECT o.ts, status, paid FROM orders o LEFT JOIN payments p
  ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '50' SECOND;

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, status, count(*) AS n, count(paid) AS payments, sum(paid) AS total
FROM TUMBLE(settled, ts, INTERVAL '20' SECOND) GROUP BY ALL;
