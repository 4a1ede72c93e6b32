CREATE SOURCE orders (ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2), WATERMARK FOR ts AS ts)
WITH (connector = 'file', path = 'orders.jsonl');

CREATE SINK revenue WITH (connector = 'file', path = 'out/revenue', format = 'csv') AS
SELECT window_start, merchant, sum(amount) AS net FROM TUMBLE(orders, ts, INTERVAL '1' HOUR) GROUP BY ALL;

CREATE EFFECT payout WITH (connector = 'webhook', url = '${PAYOUT_URL}', secret = '${PAYOUT_SECRET}', key = 'window_start, merchant') AS
SELECT * FROM revenue WHERE net > 1000;
