-- Sums pass 64 bits, and averages agree with DuckDB to the last digit.

CREATE SOURCE orders (
  ts TIMESTAMP, status VARCHAR, qty INTEGER, big BIGINT, gift BOOLEAN,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, status, count(*), count(qty), sum(qty), avg(qty), min(qty), max(qty),
  sum(big), avg(big), min(big), max(big), sum(gift), avg(qty::SMALLINT) AS narrow,
  sum(big::HUGEINT * 1000) AS huge, avg(big::HUGEINT * 1000) AS huge_mean, min(big::HUGEINT * 1000) AS huge_least
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start, status;
