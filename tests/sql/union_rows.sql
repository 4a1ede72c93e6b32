-- UNION ALL of row-by-row branches: tied watermarks, a source read twice, nesting, and rows set aside after it.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER, code VARCHAR, card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SOURCE payments (
  order_id BIGINT, ts TIMESTAMP, method VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE VIEW events AS
SELECT order_id, ts, method AS note, paid AS size FROM payments
UNION ALL
SELECT order_id, ts, merchant, qty FROM orders;

CREATE SINK everything WITH (connector = 'file', path = 'out/everything', format = 'csv', marks = true) AS
SELECT * FROM (
  (SELECT order_id, tag AS note, NULL AS size FROM orders, UNNEST(card.tags) AS u(tag))
  UNION ALL (SELECT order_id, note, size FROM events)
  UNION ALL SELECT order_id, paid, 1 FROM payments
) WHERE order_id % 2 = 0;

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, count(*) AS n, sum(size) AS total FROM TUMBLE(events, ts, INTERVAL '1' MINUTE) GROUP BY window_start;
