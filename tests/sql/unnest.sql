-- UNNEST in FROM and in the select list, over NULL and empty lists, and on either side of a window.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, qty INTEGER, card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK tagged WITH (connector = 'file', path = 'out/tagged', format = 'csv', marks = true) AS
SELECT order_id, u.*, pair.n
FROM orders LEFT JOIN UNNEST(card.tags) WITH ORDINALITY AS u(tag, place) ON TRUE
  JOIN UNNEST([{'n': qty}, {'n': 3}]) AS v(pair) ON pair.n > 2
WHERE order_id % 3 = 0;

CREATE SINK zipped WITH (connector = 'file', path = 'out/zipped', format = 'csv') AS
SELECT order_id, unnest(card.tags), unnest([qty]) + 1 AS more FROM orders WHERE qty > 5;

CREATE SINK counted WITH (connector = 'file', path = 'out/counted', format = 'csv') AS
WITH tags AS (
  SELECT window_start, tag, count(*) AS n, list(DISTINCT card.country ORDER BY card.country) AS countries
  FROM TUMBLE(orders, ts, INTERVAL '5' MINUTE) o, UNNEST(o.card.tags) AS u(tag)
  GROUP BY window_start, tag
)
SELECT window_start, tag, n, unnest(countries) AS country FROM tags;
