-- Hourly requests and bytes for each status, from text times that are up to 59 seconds behind.

CREATE SOURCE requests (
  ts VARCHAR, status INTEGER, bytes BIGINT,
  logged AS strptime(ts, '%d/%b/%Y:%H:%M:%S %z'),
  WATERMARK FOR logged AS logged - INTERVAL '1' MINUTE
) WITH (connector = 'file', path = 'generated/access.jsonl', format = 'json');

CREATE SINK hourly WITH (connector = 'file', path = 'out/hourly', format = 'csv') AS
SELECT window_start, status, count(*) AS requests, sum(bytes) AS bytes
FROM TUMBLE(requests, logged, INTERVAL '1' HOUR) GROUP BY window_start, status;
