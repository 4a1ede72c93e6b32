-- Top-N with no window: over rows, over rows that are updated, and under an aggregate.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK largest WITH (connector = 'file', path = 'out/largest', format = 'csv') AS
SELECT status, place, order_id, amount
FROM (SELECT *, row_number() OVER (PARTITION BY status ORDER BY amount DESC NULLS FIRST, order_id) AS place FROM orders) WHERE place <= 3;

CREATE SINK tied WITH (connector = 'file', path = 'out/tied', format = 'json') AS
SELECT order_id, qty FROM orders QUALIFY rank() OVER (PARTITION BY status ORDER BY qty DESC) <= 4;

CREATE SINK leaders WITH (connector = 'file', path = 'out/leaders', format = 'csv', emit_every = '10 seconds') AS
SELECT merchant, n, dense_rank() OVER (PARTITION BY n % 2 ORDER BY n DESC) AS place
FROM (SELECT merchant, count(*) AS n FROM orders GROUP BY merchant) QUALIFY place <= 2;

CREATE SINK latest WITH (connector = 'file', path = 'out/latest', format = 'csv', emit_every = '10 seconds') AS
SELECT status, count(*) AS merchants
FROM (SELECT merchant, status FROM orders QUALIFY row_number() OVER (PARTITION BY merchant ORDER BY ts DESC, order_id) = 1) GROUP BY status;
