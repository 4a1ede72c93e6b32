-- Windows rolled up into longer ones, and grouped again to count distinct values.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE VIEW short AS
SELECT window_start, window_end, merchant, count(*) AS n, sum(amount) AS total
FROM TUMBLE(orders, ts, INTERVAL '40' SECOND) GROUP BY ALL;

CREATE SINK by_start WITH (connector = 'file', path = 'out/by_start', format = 'csv') AS
SELECT window_start, merchant, sum(n) AS n, max(total) AS peak, avg(total) AS mean
FROM TUMBLE(short, window_start, INTERVAL '3' MINUTE) GROUP BY ALL;

CREATE SINK by_end WITH (connector = 'file', path = 'out/by_end', format = 'csv') AS
SELECT window_start, sum(n) AS n FROM TUMBLE(short, window_end, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK distinct_merchants WITH (connector = 'file', path = 'out/distinct_merchants', format = 'csv') AS
SELECT window_start, count(merchant) AS merchants FROM short GROUP BY window_start;
