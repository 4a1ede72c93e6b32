-- HAVING, FILTER, and expressions over keys and aggregates.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK busy WITH (connector = 'file', path = 'out/busy', format = 'csv') AS
SELECT window_start, upper(merchant) AS name, count(*) AS n, count(*) FILTER (WHERE status = 'paid') AS paid,
  sum(amount) FILTER (WHERE qty > 5) AS bulk, max(amount) - min(amount) AS spread
FROM TUMBLE(orders, ts, INTERVAL '150' SECOND)
GROUP BY window_start, upper(merchant)
HAVING n >= 4 AND sum(qty) > 15;
