-- Keys of several types come in order, with NULL last and apart from the empty string.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, gift BOOLEAN, qty INTEGER, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'csv') AS
SELECT window_start, merchant, gift, qty % 2 AS odd, round(amount, -3) AS size, count(*) AS n
FROM TUMBLE(orders, ts, INTERVAL '5' MINUTE) GROUP BY ALL;
