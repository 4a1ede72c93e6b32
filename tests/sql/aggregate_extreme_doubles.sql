-- Values that cancel, overflow on the way, underflow, or are not numbers.

CREATE SOURCE samples (ts TIMESTAMP, kind VARCHAR, x DOUBLE, WATERMARK FOR ts AS ts)
WITH (connector = 'file', path = 'data/doubles.csv', format = 'csv');

CREATE SINK totals WITH (connector = 'file', path = 'out/totals', format = 'csv') AS
SELECT window_start, kind, count(x), sum(x), avg(x), min(x), max(x)
FROM TUMBLE(samples, ts, INTERVAL '1' MINUTE) GROUP BY window_start, kind;

CREATE SINK by_value WITH (connector = 'file', path = 'out/by_value', format = 'json') AS
SELECT window_start, x, count(*) AS n
FROM TUMBLE(samples, ts, INTERVAL '1' MINUTE) WHERE x <> 0 GROUP BY window_start, x;
