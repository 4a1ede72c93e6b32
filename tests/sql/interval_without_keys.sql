-- Time alone joins the streams: in a comma join, and in a band of width 0.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK near WITH (connector = 'file', path = 'out/near', format = 'csv') AS
SELECT order_id, payment_id FROM orders o, payments p
WHERE p.ts >= o.ts - INTERVAL '3' SECOND AND p.ts < o.ts;

CREATE SINK same_instant WITH (connector = 'file', path = 'out/same_instant', format = 'csv') AS
SELECT order_id, payment_id FROM orders o FULL JOIN payments p ON o.ts = p.ts;
