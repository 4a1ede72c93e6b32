-- A window over a lookup join.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, status VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE SINK revenue WITH (connector = 'file', path = 'out/revenue', format = 'csv') AS
SELECT window_start, o.merchant, count(*) AS n, sum(amount * (1 - fee)) AS net
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) o JOIN merchants m ON o.merchant = m.merchant
WHERE status = 'paid'
GROUP BY window_start, o.merchant;
