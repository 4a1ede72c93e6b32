-- Sums of doubles do not show the order in which they were added.

CREATE SOURCE orders (
  ts TIMESTAMP, status VARCHAR, weight DOUBLE, qty INTEGER,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, status, sum(weight), avg(weight), min(weight), max(weight),
  sum(weight::FLOAT) AS singles, max(weight::FLOAT) AS single, sum(weight * CASE WHEN qty > 7 THEN 1e40 ELSE 1 END) AS mixed
FROM TUMBLE(orders, ts, INTERVAL '3' MINUTE) GROUP BY window_start, status;
