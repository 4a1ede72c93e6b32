-- A join multiplies the rows, so that batches fill up and a window's tables must grow.

CREATE SOURCE orders (order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE VIEW pairs AS
SELECT a.ts, a.order_id AS earlier, b.order_id AS later, b.merchant
FROM orders a JOIN orders b ON b.ts BETWEEN a.ts AND a.ts + INTERVAL '90' SECOND;

CREATE SINK groups WITH (connector = 'file', path = 'out/groups', format = 'csv') AS
SELECT window_start, earlier, 'order ' || later // 2 AS name, count(*) AS n, max(merchant) AS merchant
FROM TUMBLE(pairs, ts, INTERVAL '1' HOUR) GROUP BY ALL;
