-- Pairs come by the later of their times.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '8' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK joined WITH (connector = 'file', path = 'out/joined', format = 'csv') AS
SELECT o.order_id, o.ts, merchant, amount, payment_id, p.ts, method, paid
FROM orders o INNER JOIN payments p
  ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '30' SECOND;
