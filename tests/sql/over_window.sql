-- Partitions that lie within a window, in any order and with any frame.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK busiest WITH (connector = 'file', path = 'out/busiest', format = 'csv') AS
SELECT window_start, merchant, count(*) AS n, rank() OVER (PARTITION BY window_start ORDER BY n DESC) AS place
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start, merchant QUALIFY place <= 2;

CREATE SINK heaviest WITH (connector = 'file', path = 'out/heaviest', format = 'csv') AS
SELECT window_end, status, order_id, n FROM (
  SELECT *, row_number() OVER (PARTITION BY window_end, status ORDER BY weight DESC NULLS FIRST, merchant DESC, order_id) AS n
  FROM TUMBLE(orders, ts, INTERVAL '5' MINUTE)
) WHERE n < 4;

CREATE SINK shares WITH (connector = 'file', path = 'out/shares', format = 'csv') AS
SELECT window_start, status, count(*) / max(count(*)) OVER whole AS share, median(count(*)) OVER whole AS middle,
  lead(status) OVER ordered AS next, min(count(*)) OVER (ordered ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING) AS near,
  dense_rank() OVER (whole ORDER BY max(amount) DESC) AS place, lag(count(*)) OVER (PARTITION BY status ORDER BY window_start) AS before
FROM TUMBLE(orders, ts, INTERVAL '30' SECOND) GROUP BY window_start, status
WINDOW whole AS (PARTITION BY window_start), ordered AS (PARTITION BY window_start ORDER BY status);

CREATE SINK hopping WITH (connector = 'file', path = 'out/hopping', format = 'csv') AS
SELECT window_start, window_end, order_id FROM HOP(orders, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE)
QUALIFY rank() OVER (PARTITION BY window_start ORDER BY amount DESC) = 1;
