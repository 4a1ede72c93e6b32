-- A join of three streams, followed by a lookup.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE SINK chained WITH (connector = 'file', path = 'out/chained', format = 'csv') AS
SELECT o.order_id, payment_id, n.order_id AS next_order, region
FROM orders o
LEFT JOIN payments p ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '40' SECOND
JOIN orders n ON n.merchant = o.merchant AND n.ts > o.ts AND n.ts <= o.ts + INTERVAL '15' SECOND
LEFT JOIN merchants m ON n.merchant = m.merchant;
