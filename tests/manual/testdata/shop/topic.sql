CREATE SOURCE orders (ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2), WATERMARK FOR ts AS ts)
WITH (connector = 'kafka', brokers = '${BROKERS}', topic = '${TOPIC}', horizon = 'source');

CREATE SINK revenue WITH (connector = 'file', path = 'out/revenue', format = 'csv') AS
SELECT window_start, merchant, sum(amount) AS net FROM TUMBLE(orders, ts, INTERVAL '1' HOUR) GROUP BY ALL;
