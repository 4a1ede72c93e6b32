-- Hourly revenue for each merchant, after fees, and a payout for each good hour.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'orders/*.jsonl', format = 'json');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4))
WITH (connector = 'file', path = 'merchants.csv', format = 'csv');

CREATE SINK revenue WITH (connector = 'file', path = 'out/revenue', format = 'csv') AS
SELECT window_start, o.merchant, count(*) AS n, sum(amount * (1 - fee)) AS net
FROM TUMBLE(orders, ts, INTERVAL '1' HOUR) o JOIN merchants m ON o.merchant = m.merchant
WHERE status = 'paid'
GROUP BY window_start, o.merchant;

CREATE EFFECT payout WITH (connector = 'webhook', url = '${PAYOUT_URL}', key = 'window_start, merchant') AS
SELECT * FROM revenue WHERE net > 2400;
