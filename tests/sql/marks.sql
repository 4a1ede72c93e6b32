-- A row's reprise_id comes from its identity, whichever operator made it.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, order_id BIGINT, ts TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE LOOKUP offers (merchant VARCHAR, offer VARCHAR, least INTEGER, perks VARCHAR[])
WITH (connector = 'file', path = 'data/offers.jsonl', format = 'json');

CREATE SINK offered WITH (connector = 'file', path = 'out/offered', format = 'csv', marks = true) AS
SELECT order_id, offer FROM orders LEFT JOIN offers USING (merchant);

CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'json', marks = true) AS
SELECT window_start, merchant, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK joined WITH (connector = 'file', path = 'out/joined', format = 'csv', marks = true) AS
SELECT o.order_id, payment_id FROM orders o FULL JOIN payments p
  ON o.order_id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '30' SECOND;
