-- The first rows of each key, and the last.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK firsts WITH (connector = 'file', path = 'out/firsts', format = 'csv') AS
SELECT order_id, merchant, qty
FROM (SELECT *, row_number() OVER (PARTITION BY merchant, qty ORDER BY ts, order_id) AS n FROM orders) WHERE n = 1;

CREATE SINK distinct_on WITH (connector = 'file', path = 'out/distinct_on', format = 'csv') AS
SELECT DISTINCT ON (1, status) amount > 50 AS large, status, order_id FROM orders ORDER BY large, ts, order_id DESC;

CREATE SINK second WITH (connector = 'file', path = 'out/second', format = 'csv') AS
SELECT order_id, status FROM orders QUALIFY dense_rank() OVER (PARTITION BY merchant, status ORDER BY ts) = 2;

CREATE VIEW latest AS
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY merchant, qty ORDER BY ts DESC, order_id) AS n FROM orders) WHERE n = 1;

CREATE SINK recent WITH (connector = 'file', path = 'out/recent', format = 'csv') AS
SELECT merchant, count(*) AS n, sum(amount) AS total
FROM (SELECT * FROM latest QUALIFY row_number() OVER (PARTITION BY merchant ORDER BY ts DESC, order_id) <= 3) GROUP BY merchant;
