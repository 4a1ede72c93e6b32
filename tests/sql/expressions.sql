-- CASE, arithmetic, and everyday text and time functions.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE,
  due DATE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK computed WITH (connector = 'file', path = 'out/computed', format = 'csv') AS
SELECT order_id, qty + 1, qty * amount AS total, amount / 3 AS third, round(weight, 1) AS rounded,
  CASE WHEN qty <> 0 THEN 100 // qty WHEN status = 'void' THEN -1 END AS share,
  CASE status WHEN 'paid' THEN 'P' WHEN 'open' THEN upper(merchant) ELSE coalesce(merchant, '?') END AS label,
  length(merchant) AS letters, substring(merchant FROM 2 FOR 2) || '-' || status AS piece,
  date_trunc('minute', ts) AS minute, strftime(ts, '%d %b %Y') AS spelled, due + 30 AS reminder,
  ts + INTERVAL '1' MONTH AS renewal, date_diff('day', due, ts::DATE) AS overdue
FROM orders;
