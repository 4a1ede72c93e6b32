-- Tests for a match: in a stream within a band, and in a lookup.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER, amount DECIMAL(12,2), card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE SINK unpaid WITH (connector = 'file', path = 'out/unpaid', format = 'csv') AS
SELECT window_start, count(*) AS n, sum(amount) AS owed
FROM TUMBLE(orders, ts, INTERVAL '2' MINUTE) o
WHERE NOT EXISTS (SELECT * FROM payments WHERE order_id = o.order_id AND ts BETWEEN o.ts AND o.ts + INTERVAL '30' SECOND)
GROUP BY window_start;

CREATE SINK either WITH (connector = 'file', path = 'out/either', format = 'csv') AS
SELECT order_id FROM orders o
WHERE merchant IN (SELECT merchant FROM merchants WHERE fee > 0.02)
   OR EXISTS (SELECT 1 FROM payments p WHERE p.merchant = o.merchant AND paid > amount
              AND p.ts BETWEEN o.ts - INTERVAL '10' SECOND AND o.ts + INTERVAL '10' SECOND);

CREATE SINK first_in_a_while WITH (connector = 'file', path = 'out/first_in_a_while', format = 'csv') AS
SELECT o.order_id, o.merchant
FROM orders o
SEMI JOIN payments p ON p.order_id = o.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '1' MINUTE
ANTI JOIN orders e ON e.merchant = o.merchant AND e.ts < o.ts AND e.ts >= o.ts - INTERVAL '15' SECOND;
