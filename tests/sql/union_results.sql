-- UNION ALL of windows and joins whose watermarks differ, published and grouped again.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SOURCE payments (
  order_id BIGINT, ts TIMESTAMP, method VARCHAR, gift AS order_id % 2 = 0,
  WATERMARK FOR ts AS ts - INTERVAL '90' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE VIEW placed AS SELECT window_start, merchant AS name, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK regrouped WITH (connector = 'file', path = 'out/regrouped', format = 'csv') AS
SELECT window_start, count(*) AS parts, sum(n) AS n
FROM (
  SELECT * FROM placed
  UNION ALL
  SELECT window_start, gift, count(*) FROM TUMBLE(payments, ts, INTERVAL '1' MINUTE) GROUP BY ALL
)
GROUP BY window_start;

CREATE SINK alerts WITH (connector = 'file', path = 'out/alerts', format = 'csv', marks = true) AS
SELECT * FROM placed WHERE n > 2
UNION ALL
SELECT a.ts, b.method, a.order_id FROM payments a JOIN payments b
  ON a.order_id = b.order_id AND b.ts > a.ts AND b.ts < a.ts + INTERVAL '1' MINUTE;
