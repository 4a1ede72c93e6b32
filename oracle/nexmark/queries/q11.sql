-- User sessions: how many bids a person makes before pausing for 10 seconds.

CREATE SINK q11 WITH (connector = 'file', path = 'out/q11', format = 'csv') AS
SELECT bidder, window_start, window_end, count(*) AS n
FROM SESSION(bids PARTITION BY bidder, ts, INTERVAL '10' SECOND)
GROUP BY bidder, window_start, window_end;
