-- What an SQL example may use without declaring it. Paths start at a copy of the folder shop.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, amount DECIMAL(12,2), currency VARCHAR,
  card STRUCT(country VARCHAR, tags VARCHAR[]), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'orders.jsonl');

CREATE SOURCE payments (order_id BIGINT, ts TIMESTAMP, method VARCHAR, WATERMARK FOR ts AS ts)
WITH (connector = 'file', path = 'payments.csv');

CREATE SOURCE rates (currency VARCHAR, ts TIMESTAMP, rate DECIMAL(10,4), WATERMARK FOR ts AS ts)
WITH (connector = 'file', path = 'rates.csv');

CREATE VIEW entries AS SELECT ts, merchant AS account, if(status = 'paid', amount, -100 * amount) AS amount FROM orders;

CREATE VIEW balances AS SELECT account, sum(amount) AS balance FROM entries GROUP BY account;

CREATE VIEW revenue AS SELECT window_start, merchant, sum(amount) AS net FROM TUMBLE(orders, ts, INTERVAL '1' HOUR) GROUP BY ALL;
