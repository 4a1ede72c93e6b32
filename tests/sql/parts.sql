-- Parts end at the same rows under every schedule, and each has its header.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK piped WITH (connector = 'file', path = 'out/piped', format = 'csv', part_rows = 50,
  delimiter = '|', null_text = 'none') AS
SELECT * FROM orders;

CREATE SINK bare WITH (connector = 'file', path = 'out/bare', format = 'csv', part_rows = 200, header = false) AS
SELECT * FROM orders;

CREATE SINK single WITH (connector = 'file', path = 'out/single', format = 'json', part_rows = 1) AS
SELECT window_start, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '5' MINUTE) GROUP BY ALL;
