CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${ORDERS}', format = 'json',
        horizon = 'source', idle_timeout = '1 hour');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${PAYMENTS}', format = 'json',
        horizon = 'source', idle_timeout = '1 hour');

CREATE VIEW revenue AS
SELECT window_start, merchant, count(*) AS n, sum(amount) AS total
FROM TUMBLE(orders, ts, INTERVAL '10' SECOND)
GROUP BY window_start, merchant;

CREATE VIEW paid AS
SELECT o.order_id, p.payment_id, o.merchant, o.amount, p.ts AS paid_at
FROM orders o LEFT JOIN payments p
  ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '20' SECOND;

CREATE SINK revenue_topic
WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${REVENUE}', format = 'json', key = 'window_start, merchant')
AS SELECT * FROM revenue;

CREATE SINK paid_topic
WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${PAID}', format = 'json')
AS SELECT * FROM paid;

CREATE SINK revenue_table
WITH (connector = 'postgres', url = '${POSTGRES_URL}', table = 'revenue', key = 'window_start, merchant')
AS SELECT * FROM revenue;

-- With no key, no upsert can hide a row that was written twice.
CREATE SINK paid_table
WITH (connector = 'postgres', url = '${POSTGRES_URL}', table = 'paid')
AS SELECT * FROM paid;
