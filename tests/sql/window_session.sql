-- Sessions: aggregated as they form, and row by row. A filter does not change where they end.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE SINK visits WITH (connector = 'file', path = 'out/visits', format = 'csv') AS
SELECT window_start, window_end, merchant, count(*) AS n, sum(weight) AS weight, min(status) AS status
FROM SESSION(orders PARTITION BY merchant, ts, INTERVAL '20' SECOND) GROUP BY ALL;

CREATE SINK bursts WITH (connector = 'file', path = 'out/bursts', format = 'csv') AS
SELECT window_start, window_end, count(*) AS n
FROM TABLE(SESSION(TABLE orders, DESCRIPTOR(ts), INTERVAL '2' SECOND)) GROUP BY ALL;

CREATE SINK paid WITH (connector = 'file', path = 'out/paid', format = 'csv') AS
SELECT window_start, window_end, region, sum(amount) AS total
FROM SESSION(orders PARTITION BY merchant, ts, INTERVAL '30' SECOND) o JOIN merchants m ON o.merchant = m.merchant
WHERE status = 'paid' GROUP BY ALL;

CREATE SINK members WITH (connector = 'file', path = 'out/members', format = 'csv') AS
SELECT order_id, ts - window_start AS since, window_end
FROM SESSION(orders PARTITION BY merchant, status, ts, INTERVAL '1' MINUTE) WHERE status = 'paid' AND order_id % 5 = 0;

CREATE SINK ended WITH (connector = 'file', path = 'out/ended', format = 'csv') AS
SELECT window_start, count(*) AS visits, max(n) AS longest FROM TUMBLE(visits, window_end, INTERVAL '2' MINUTE) GROUP BY ALL;
