-- METADATA columns give each record's place, in JSON and in CSV with quoted line breaks.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP,
  position BIGINT METADATA FROM 'offset', part INTEGER METADATA FROM 'partition', file VARCHAR METADATA,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  payment_id BIGINT, ts TIMESTAMP, merchant VARCHAR,
  position BIGINT METADATA FROM 'offset', part INTEGER METADATA FROM 'partition', file VARCHAR METADATA,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE SINK order_places WITH (connector = 'file', path = 'out/order_places', format = 'csv') AS
SELECT * FROM orders;

CREATE SINK payment_places WITH (connector = 'file', path = 'out/payment_places', format = 'csv') AS
SELECT * FROM payments;
