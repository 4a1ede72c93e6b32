-- Narrow and wide decimals keep every digit.

CREATE SOURCE orders (
  ts TIMESTAMP, status VARCHAR, amount DECIMAL(12,2), wide DECIMAL(38,6),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, status, count(amount), sum(amount), avg(amount), min(amount), max(amount),
  sum(wide), avg(wide), min(wide), max(wide), sum(amount * amount) AS squares, avg(amount::DECIMAL(4,1)) AS narrow
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start, status;
