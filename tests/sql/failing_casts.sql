-- A cast or an overflow that fails sets its row aside, unless the row does not need it.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, code VARCHAR, qty INTEGER, big BIGINT,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK strict WITH (connector = 'file', path = 'out/strict', format = 'csv') AS
SELECT order_id, code::TINYINT AS small, big + qty * 100000000000000000 AS bigger FROM orders;

CREATE SINK lenient WITH (connector = 'file', path = 'out/lenient', format = 'csv') AS
SELECT order_id, TRY_CAST(code AS TINYINT) AS small, CASE WHEN code <> 'x9' THEN code::INTEGER END AS guarded
FROM orders;

CREATE SINK summed WITH (connector = 'file', path = 'out/summed', format = 'csv') AS
SELECT window_start, sum(code::INTEGER) AS total FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start;
