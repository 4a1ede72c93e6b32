-- Rows with no match, or a NULL key, are padded; ON and WHERE differ.

CREATE SOURCE payments (
  payment_id BIGINT, ts TIMESTAMP, merchant VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR)
WITH (connector = 'file', path = 'data/merchants.csv', format = 'csv');

CREATE SINK padded WITH (connector = 'file', path = 'out/padded', format = 'csv') AS
SELECT payment_id, merchant, fee, region FROM payments LEFT JOIN merchants USING (merchant);

CREATE SINK unmatched WITH (connector = 'file', path = 'out/unmatched', format = 'csv') AS
SELECT payment_id, p.merchant FROM payments p
LEFT JOIN merchants m ON p.merchant = m.merchant AND m.region = 'south' AND p.paid > 0
WHERE m.merchant IS NULL;
