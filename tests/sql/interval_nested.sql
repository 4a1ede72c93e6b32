-- Nested values are a key of the join, and pass through its state.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, card STRUCT(country VARCHAR, tags VARCHAR[]), extras MAP(VARCHAR, INTEGER),
  wide DECIMAL(38,6), weight DOUBLE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK alike WITH (connector = 'file', path = 'out/alike', format = 'json') AS
SELECT a.order_id, a.card, a.extras, b.extras AS other_extras, b.card.tags, b.wide, b.weight
FROM orders a LEFT JOIN orders b
  ON a.card = b.card AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL '20' SECOND;
