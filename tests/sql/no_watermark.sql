-- With no WATERMARK nothing is late, files go by name, and state is kept to the end.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, status VARCHAR
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK copied WITH (connector = 'file', path = 'out/copied', format = 'csv') AS
SELECT * FROM orders;

CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'csv') AS
SELECT window_start, status, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK matched WITH (connector = 'file', path = 'out/matched', format = 'csv') AS
SELECT o.order_id, p.payment_id FROM orders o FULL JOIN payments p
  ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '30' SECOND;
