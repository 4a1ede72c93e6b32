CREATE SOURCE events (k VARCHAR, ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '0' SECOND)
WITH (connector = 'file', path = 'in', format = 'json');

CREATE SINK counts WITH (connector = 'file', path = 'out', format = 'csv') AS
SELECT epoch(window_start)::BIGINT - 1704067200 AS start, k, count(*) AS n
FROM TUMBLE(events, ts, INTERVAL '10' SECOND)
GROUP BY window_start, k;
