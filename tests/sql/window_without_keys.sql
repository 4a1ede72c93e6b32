-- Windows whose size divides no minute, before and after 1970, with no delay.

CREATE SOURCE orders (
  ts TIMESTAMP,
  WATERMARK FOR ts AS ts
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'csv') AS
SELECT window_start, window_end, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '7' SECOND) GROUP BY ALL;

CREATE SINK weeks WITH (connector = 'file', path = 'out/weeks', format = 'csv') AS
SELECT window_start, window_end, count(*) AS n FROM TUMBLE(orders, ts, INTERVAL '1' WEEK) GROUP BY ALL;
