-- GROUP BY and DISTINCT with no window, over rows and over windows.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE, gift BOOLEAN,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT merchant, gift, count(*) AS n, sum(amount) AS total, avg(weight) AS weight, max(status) AS status, count(DISTINCT qty) AS sizes
FROM orders GROUP BY merchant, gift HAVING count(*) % 3 <> 0;

CREATE SINK nothing WITH (connector = 'file', path = 'out/nothing', format = 'json') AS
SELECT count(*) AS n, min(amount) AS least FROM orders WHERE status = 'no such status';

CREATE SINK kinds WITH (connector = 'file', path = 'out/kinds', format = 'csv', emit_every = '5 minutes') AS
SELECT DISTINCT status, qty > 5 AS bulk FROM orders;

CREATE SINK peaks WITH (connector = 'file', path = 'out/peaks', format = 'csv') AS
SELECT status, max(n) AS peak
FROM (SELECT window_start, status, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL) GROUP BY status;
