-- Rows that share a window, and rows that lie in an aggregate's window.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER, amount DECIMAL(12,2), card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK same_window WITH (connector = 'file', path = 'out/same_window', format = 'csv') AS
SELECT o.window_start, p.window_start AS paid_in, o.order_id, payment_id
FROM TUMBLE(orders, ts, INTERVAL '30' SECOND) o FULL JOIN TUMBLE(payments, ts, INTERVAL '30' SECOND) p
  ON o.window_start = p.window_start AND o.order_id = p.order_id;

CREATE SINK share_paid WITH (connector = 'file', path = 'out/share_paid', format = 'csv') AS
SELECT window_start, count(*) AS n, count(payment_id) AS paid
FROM (SELECT window_start, order_id FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE)) o
LEFT JOIN TUMBLE(payments, ts, INTERVAL '1' MINUTE) p USING (window_start, order_id)
GROUP BY window_start;

CREATE SINK largest WITH (connector = 'file', path = 'out/largest', format = 'csv') AS
SELECT window_start, payment_id, paid
FROM payments p JOIN (SELECT window_start, window_end, max(amount) AS most FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL) w
  ON p.ts >= window_start AND p.ts < window_end AND paid * 2 > most;
