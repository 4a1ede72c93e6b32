-- Filters keep the merged order of the partitions, and have no late rows.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2), gift BOOLEAN,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK kept WITH (connector = 'file', path = 'out/kept', format = 'csv') AS
SELECT order_id, ts, merchant, amount FROM orders
WHERE (status IN ('paid', 'open') AND amount BETWEEN -100 AND 400 AND merchant NOT LIKE 'b_l%')
   OR (gift AND qty IS NULL) OR merchant ILIKE 'ZOË%';
