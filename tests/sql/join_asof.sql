-- Each order meets the last payment to its merchant. DuckDB breaks ties as it likes, so no result shows which of two won.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER, amount DECIMAL(12,2), card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK last_paid WITH (connector = 'file', path = 'out/last_paid', format = 'csv') AS
SELECT o.order_id, p.ts FROM orders o ASOF LEFT JOIN payments p ON o.merchant = p.merchant AND o.ts >= p.ts AND paid > 100;

CREATE SINK quiet_before WITH (connector = 'file', path = 'out/quiet_before', format = 'csv') AS
SELECT o.order_id, e.ts FROM orders o ASOF JOIN orders e ON e.merchant = o.merchant AND e.ts < o.ts
WHERE second(e.ts) < 30;

CREATE VIEW takings AS
SELECT window_end AS ts, merchant, sum(paid) AS taken, max(method) AS method FROM TUMBLE(payments, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK against_takings WITH (connector = 'file', path = 'out/against_takings', format = 'csv') AS
SELECT window_start, count(*) AS n, sum(taken) AS taken, min(method) AS method
FROM TUMBLE(orders, ts, INTERVAL '2' MINUTE) o ASOF JOIN takings USING (merchant, ts)
GROUP BY window_start;
