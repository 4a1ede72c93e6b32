-- Hops and cumulations: in slices, row by row, and over each other.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE SINK uneven WITH (connector = 'file', path = 'out/uneven', format = 'csv') AS
SELECT window_start, window_end, merchant, count(*) AS n, sum(weight) AS weight, min(status) AS status, max(amount) AS peak
FROM HOP(orders, ts, INTERVAL '40' SECOND, INTERVAL '190' SECOND) GROUP BY ALL;

CREATE SINK apart WITH (connector = 'file', path = 'out/apart', format = 'csv') AS
SELECT window_end, region, count(DISTINCT qty) AS sizes, sum(amount * fee) AS fees
FROM TABLE(HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '25' SECOND)) o JOIN merchants m ON o.merchant = m.merchant
WHERE status = 'paid' GROUP BY ALL;

CREATE SINK second_halves WITH (connector = 'file', path = 'out/second_halves', format = 'csv') AS
SELECT window_start, status, count(*) AS n, min(ts - window_start) AS soonest
FROM HOP(orders, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE) WHERE ts >= window_start + INTERVAL '90' SECOND GROUP BY ALL;

CREATE SINK so_far WITH (connector = 'file', path = 'out/so_far', format = 'csv') AS
SELECT window_start, window_end, status, count(*) AS n, max(merchant) AS merchant
FROM CUMULATE(orders, ts, INTERVAL '45' SECOND, INTERVAL '5' MINUTE) GROUP BY ALL;

CREATE SINK regrouped WITH (connector = 'file', path = 'out/regrouped', format = 'csv') AS
SELECT window_start, count(merchant) AS merchants FROM uneven GROUP BY window_start;

CREATE SINK rolled_up WITH (connector = 'file', path = 'out/rolled_up', format = 'csv') AS
SELECT window_start, window_end, sum(n) AS n, median(n) AS middle
FROM HOP(so_far, window_end, INTERVAL '2' MINUTE, INTERVAL '6' MINUTE) GROUP BY ALL;

CREATE SINK repeated WITH (connector = 'file', path = 'out/repeated', format = 'csv') AS
SELECT order_id, window_start, window_end FROM CUMULATE(orders, ts, INTERVAL '1' MINUTE, INTERVAL '3' MINUTE) WHERE order_id % 20 = 0;
