-- A row whose partners all fail the rest of ON is padded.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, ts TIMESTAMP, merchant VARCHAR, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK joined WITH (connector = 'file', path = 'out/joined', format = 'csv') AS
SELECT order_id, payment_id, amount, paid FROM orders o FULL JOIN payments p
  ON o.merchant = p.merchant AND p.ts BETWEEN o.ts - INTERVAL '15' SECOND AND o.ts + INTERVAL '15' SECOND
  AND p.paid > o.amount AND o.status = 'paid' AND p.method <> 'cash';
