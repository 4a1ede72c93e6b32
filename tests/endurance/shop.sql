-- Each version has its own EDITION, which changes the values, and which rows there are.
CREATE SOURCE orders (
  id BIGINT, ts TIMESTAMP, merchant BIGINT, account BIGINT, amount BIGINT,
  WATERMARK FOR ts AS ts - INTERVAL '5' MINUTE
) WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${ORDERS}', format = 'json',
        horizon = '${HORIZON}', idle_timeout = '1 hour');

CREATE SOURCE payments (id BIGINT, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '5' MINUTE)
WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${PAYMENTS}', format = 'json',
      horizon = '${HORIZON}', idle_timeout = '1 hour');

CREATE VIEW revenue AS
SELECT epoch_ms(window_start) // 1800000 * 20 + merchant AS id, window_start, merchant, count(*) AS n, sum(amount + EDITION)::BIGINT AS amount
FROM TUMBLE(orders, ts, INTERVAL '30' MINUTE) WHERE merchant <> EDITION % 20
GROUP BY window_start, merchant;

CREATE VIEW paid AS
SELECT o.id, (p.id IS NOT NULL)::BIGINT AS n, o.amount + EDITION AS amount
FROM orders o LEFT JOIN payments p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '5' MINUTE
WHERE o.id % 7 = 0 AND o.id % 10 <> EDITION % 10;

CREATE VIEW balances AS
SELECT account AS id, count(*) AS n, (sum(amount) + max(account * 0 + EDITION))::BIGINT AS amount FROM orders GROUP BY account;

CREATE SINK revenue_table WITH (connector = 'postgres', url = '${POSTGRES_URL}', table = 'revenue', key = 'window_start, merchant')
AS SELECT * FROM revenue;

CREATE SINK revenue_topic WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${REVENUE}', format = 'json', key = 'window_start, merchant')
AS SELECT * FROM revenue;

-- With no key, no upsert can hide a row that was written twice.
CREATE SINK paid_table WITH (connector = 'postgres', url = '${POSTGRES_URL}', table = 'paid')
AS SELECT * FROM paid;

CREATE SINK paid_topic WITH (connector = 'kafka', brokers = '${KAFKA_BROKERS}', topic = '${PAID}', format = 'json')
AS SELECT * FROM paid;

CREATE SINK balances_table WITH (connector = 'postgres', url = '${POSTGRES_URL}', table = 'balances', key = 'id', emit_every = '1 hour')
AS SELECT * FROM balances;

CREATE EFFECT payout WITH (connector = 'webhook', url = '${HOOK_URL}', secret = '${HOOK_SECRET}', key = 'window_start, merchant')
AS SELECT * FROM revenue;
