-- Windows and joins feed each other in less usual ways, each of which holds the watermark back differently.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id INTEGER, ts TIMESTAMPTZ, merchant VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE VIEW minutes AS
SELECT window_start, window_end, merchant, max(amount) AS largest
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK stream_with_window WITH (connector = 'file', path = 'out/stream_with_window', format = 'csv') AS
SELECT payment_id, window_start, largest FROM payments p LEFT JOIN minutes m
  ON p.merchant = m.merchant AND p.ts >= m.window_start AND p.ts < m.window_start + INTERVAL '1' MINUTE
WHERE p.paid > largest OR largest IS NULL;

CREATE SINK lookup_after_window WITH (connector = 'file', path = 'out/lookup_after_window', format = 'csv') AS
WITH placed AS (SELECT window_end AS closed, region, largest FROM minutes JOIN merchants USING (merchant))
SELECT window_start, region, min(largest) AS smallest FROM TUMBLE(placed, closed, INTERVAL '100' SECOND) GROUP BY ALL;

CREATE SINK by_right_time WITH (connector = 'file', path = 'out/by_right_time', format = 'csv') AS
WITH joined AS (
  SELECT p.ts, amount FROM orders o RIGHT JOIN payments p
    ON o.order_id = p.order_id AND o.ts BETWEEN p.ts - INTERVAL '40' SECOND AND p.ts + INTERVAL '25' SECOND
)
SELECT window_end, count(*) AS n, sum(amount) AS amount FROM TUMBLE(joined, ts, INTERVAL '15' SECOND) GROUP BY ALL;

CREATE SINK windows_before_join WITH (connector = 'file', path = 'out/windows_before_join', format = 'csv') AS
SELECT window_start, count(*) AS n, sum(paid) AS paid
FROM TUMBLE(orders, ts, INTERVAL '30' SECOND) o JOIN payments p
  ON o.merchant = p.merchant AND p.ts BETWEEN o.ts + INTERVAL '10' SECOND AND o.ts + INTERVAL '70' SECOND
GROUP BY window_start;
