-- STRUCT, LIST and MAP values, read and built, in both formats.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, qty INTEGER, amount DECIMAL(12,2), due DATE,
  card STRUCT(country VARCHAR, tags VARCHAR[]), extras MAP(VARCHAR, INTEGER),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK as_json WITH (connector = 'file', path = 'out/as_json', format = 'json') AS
SELECT order_id, card, extras, card.tags[1] AS first_tag, extras['wrap'] AS wrap, [qty, NULL, 1] AS numbers,
  {'name': merchant, 'at': ts, 'lines': [{'amount': amount, 'due': due}]} AS built
FROM orders;

CREATE SINK as_csv WITH (connector = 'file', path = 'out/as_csv', format = 'csv') AS
SELECT * FROM as_json;
