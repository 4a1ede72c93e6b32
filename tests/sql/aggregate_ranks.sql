-- Aggregates that depend on order. With no WATERMARK, input order is that of the files, as it is for DuckDB.

CREATE SOURCE orders (
  order_id BIGINT, merchant VARCHAR, status VARCHAR, qty INTEGER, weight DOUBLE, due DATE, card STRUCT(country VARCHAR, tags VARCHAR[]),
  day AS TIMESTAMP '2024-01-01' + INTERVAL (order_id % 7) DAY
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK ranks WITH (connector = 'file', path = 'out/ranks', format = 'csv') AS
SELECT window_start, status,
  first(merchant), last(card), any_value(qty), first(qty) FILTER (WHERE weight > 0), arg_min(order_id, qty), max_by(merchant, due),
  last(weight ORDER BY merchant DESC, order_id), list(qty), array_agg(card.tags) FILTER (WHERE qty > 8),
  list(order_id ORDER BY merchant DESC NULLS FIRST, qty, order_id DESC), list(DISTINCT qty ORDER BY qty DESC),
  string_agg(merchant, ' | '), string_agg(DISTINCT merchant, '' ORDER BY merchant), string_agg(qty ORDER BY weight, order_id)
FROM TUMBLE(orders, day, INTERVAL '1' DAY)
GROUP BY window_start, status;
