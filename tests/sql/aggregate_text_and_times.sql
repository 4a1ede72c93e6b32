-- min and max of every kind that is not a number.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, status VARCHAR, gift BOOLEAN, due DATE,
  card STRUCT(country VARCHAR, tags VARCHAR[]),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK extremes WITH (connector = 'file', path = 'out/extremes', format = 'csv') AS
SELECT window_start, status, count(merchant), min(merchant), max(merchant), min(ts), max(ts), min(due), max(due),
  min(gift), max(gift), max(ts::TIME) AS clock, min(ts::TIMESTAMPTZ) AS instant, max(ts - window_start) AS latest,
  min(card) AS card, max(card.tags) AS tags
FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY window_start, status;
