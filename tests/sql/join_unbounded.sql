-- Joins with no time bound: on a key alone, with a bound in a column, and of three streams.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER, amount DECIMAL(12,2), card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK ever WITH (connector = 'file', path = 'out/ever', format = 'json') AS
SELECT o.order_id, card, payment_id, method FROM orders o JOIN payments p USING (order_id);

CREATE SINK in_time WITH (connector = 'file', path = 'out/in_time', format = 'csv') AS
SELECT window_start, count(*) AS n, sum(paid) AS paid, min(o.order_id) AS oldest
FROM orders o, TUMBLE(payments, ts, INTERVAL '5' MINUTE) p
WHERE o.merchant = p.merchant AND p.ts BETWEEN o.ts AND o.ts + INTERVAL (o.order_id % 100) SECOND
GROUP BY window_start;

CREATE SINK three WITH (connector = 'file', path = 'out/three', format = 'csv') AS
SELECT o.order_id, payment_id, n.ts
FROM orders o JOIN payments p ON o.order_id = p.order_id JOIN orders n ON n.order_id = o.order_id + 1;
