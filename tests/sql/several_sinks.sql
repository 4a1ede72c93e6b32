-- Each sink judges lateness for itself, and a sink can be read as a view.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK paid WITH (connector = 'file', path = 'out/paid', format = 'json') AS
SELECT order_id, ts, merchant, amount FROM orders WHERE status = 'paid';

CREATE SINK by_ten_seconds WITH (connector = 'file', path = 'out/by_ten_seconds', format = 'csv') AS
SELECT window_end, count(*) AS n FROM TUMBLE(paid, ts, INTERVAL '10' SECOND) GROUP BY window_end;

CREATE SINK revenue WITH (connector = 'file', path = 'out/revenue', format = 'csv') AS
SELECT window_start, merchant, sum(amount) AS total
FROM TUMBLE(paid, ts, INTERVAL '2' MINUTE) GROUP BY window_start, merchant;

CREATE SINK large WITH (connector = 'file', path = 'out/large', format = 'csv') AS
SELECT * FROM revenue WHERE total > 500;
