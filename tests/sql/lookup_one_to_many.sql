-- Several matches for a row, repeated lookup rows, residual conditions, and two lookups in a chain.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE LOOKUP offers (merchant VARCHAR, offer VARCHAR, least INTEGER, perks VARCHAR[])
WITH (connector = 'file', path = 'data/offers.jsonl', format = 'json');

CREATE SINK every_offer WITH (connector = 'file', path = 'out/every_offer', format = 'json') AS
SELECT order_id, offer, perks FROM orders JOIN offers USING (merchant);

CREATE SINK earned WITH (connector = 'file', path = 'out/earned', format = 'csv') AS
SELECT order_id, qty, offer, region FROM orders o
LEFT JOIN offers f ON o.merchant = f.merchant AND o.qty >= f.least
LEFT JOIN merchants m ON f.merchant = m.merchant;

CREATE SINK by_range WITH (connector = 'file', path = 'out/by_range', format = 'csv') AS
SELECT order_id, offer FROM orders o JOIN offers f ON o.qty BETWEEN f.least AND f.least + 1;
