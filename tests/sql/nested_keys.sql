-- A STRUCT, a LIST and a MAP as group keys.

CREATE SOURCE orders (
  ts TIMESTAMP, card STRUCT(country VARCHAR, tags VARCHAR[]), extras MAP(VARCHAR, INTEGER),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK by_card WITH (connector = 'file', path = 'out/by_card', format = 'json') AS
SELECT window_start, card, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '5' MINUTE) GROUP BY ALL;

CREATE SINK by_tags WITH (connector = 'file', path = 'out/by_tags', format = 'csv') AS
SELECT window_start, card.tags, extras, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '5' MINUTE) GROUP BY ALL;
