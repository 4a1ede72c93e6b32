-- A stream joined to itself, on a key that can be NULL or empty.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK repeats WITH (connector = 'file', path = 'out/repeats', format = 'csv') AS
SELECT a.order_id AS earlier, b.order_id AS later, a.merchant, b.ts - a.ts AS gap
FROM orders a LEFT JOIN orders b
  ON a.merchant = b.merchant AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '12' SECOND AND a.order_id <> b.order_id;
