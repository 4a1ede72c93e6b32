-- Computed columns build on each other, and one that fails makes its row bad.

CREATE SOURCE orders (
  ts TIMESTAMP, qty INTEGER, amount DECIMAL(12,2),
  unit AS 1000 // qty, total AS unit * amount, local_time AS ts + INTERVAL '90' SECOND,
  WATERMARK FOR local_time AS local_time - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, sum(total) AS total, max(unit) AS unit
FROM TUMBLE(orders, local_time, INTERVAL '2' MINUTE) GROUP BY window_start;
