-- Bids per person in each 10 seconds. Nexmark goes by processing time, which no replay could repeat; this goes by event time.

CREATE SINK q12 WITH (connector = 'file', path = 'out/q12', format = 'csv') AS
SELECT bidder, window_start, window_end, count(*) AS n
FROM TUMBLE(bids, ts, INTERVAL '10' SECOND)
GROUP BY bidder, window_start, window_end;
