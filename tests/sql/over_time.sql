-- Frames that end at or before the current row, in order of event time.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK by_rows WITH (connector = 'file', path = 'out/by_rows', format = 'csv') AS
SELECT order_id, row_number() OVER w AS n, sum(amount) OVER (w ROWS UNBOUNDED PRECEDING) AS balance,
  max(status) OVER (w ROWS 3 PRECEDING) AS latest, avg(weight) OVER (w ROWS BETWEEN 7 PRECEDING AND 2 PRECEDING) AS usual,
  lag(status) OVER w, lag(qty, 2, -1) OVER w AS earlier, first_value(status) OVER w AS opening,
  last_value(qty IGNORE NULLS) OVER (w ROWS 2 PRECEDING) AS filled, median(qty) OVER (w ROWS 4 PRECEDING) AS middle,
  count(DISTINCT merchant) OVER (ORDER BY ts, order_id DESC ROWS 9 PRECEDING) AS variety
FROM orders WINDOW w AS (PARTITION BY merchant ORDER BY ts, order_id);

CREATE SINK by_time WITH (connector = 'file', path = 'out/by_time', format = 'csv') AS
SELECT order_id, count(*) OVER recent AS n, min(amount) FILTER (WHERE qty > 0) OVER recent AS least,
  sum(qty) OVER (PARTITION BY merchant, qty % 7 ORDER BY ts RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND INTERVAL '2' SECOND PRECEDING) AS before,
  count(*) OVER (ORDER BY ts) AS so_far, rank() OVER (ORDER BY ts), dense_rank() OVER (ORDER BY ts) AS moment
FROM orders WINDOW recent AS (PARTITION BY status ORDER BY ts RANGE INTERVAL '20' SECOND PRECEDING);

CREATE SINK rises WITH (connector = 'file', path = 'out/rises', format = 'csv') AS
SELECT window_start, count(*) AS n
FROM TUMBLE((SELECT ts FROM orders QUALIFY amount > lag(amount) OVER (PARTITION BY status ORDER BY ts, order_id)), ts, INTERVAL '1' MINUTE)
GROUP BY ALL;
