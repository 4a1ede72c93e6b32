-- Operators and literals whose syntax a table of functions cannot check.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, amount DECIMAL(12,2),
  card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK operators WITH (connector = 'file', path = 'out/operators', format = 'csv') AS
SELECT order_id, order_id & 6 | 1, ~order_id + 1, 1 + order_id << 2 AS shifted, date(ts), merchant[2:-2], card.tags[:1], card.tags[2:],
  (MAP {'paid': 1, 'open': qty})[status] AS chosen, list_sort(list_append(card.tags, merchant), 'DESC') AS sorted,
  printf('%-6s|%08.2f', status, amount) AS line, length(merchant) - length(replace(merchant, 'c', '')) AS letters
FROM orders WHERE order_id % 7 = 0;

CREATE SINK documents WITH (connector = 'file', path = 'out/documents', format = 'csv') AS
SELECT order_id, (j -> 'card') ->> '$.tags[#-1]' AS tag, j ->> 'merchant', (j -> 'id')::BIGINT + 1 AS next, json_keys(j, 'card') AS names,
  json_object('card', j -> 'card', 'all', json_array(json('[1, 2]'), '[1, 2]', j ->> 'amount', (j -> 'id')::VARCHAR)) AS nested
FROM (SELECT order_id, to_json({'id': order_id::VARCHAR, 'merchant': merchant, 'amount': amount, 'card': card}) AS j FROM orders)
WHERE order_id % 7 = 1;
