-- Hot items: every 2 seconds, the auctions with the most bids in the last 10.

CREATE SINK q5 WITH (connector = 'file', path = 'out/q5', format = 'csv') AS
WITH activity AS (
  SELECT window_start, window_end, auction, count(*) AS n
  FROM HOP(bids, ts, INTERVAL '2' SECOND, INTERVAL '10' SECOND)
  GROUP BY window_start, window_end, auction
), peaks AS (
  SELECT window_start, window_end, max(n) AS most FROM activity GROUP BY window_start, window_end
)
SELECT a.window_end, a.auction, a.n
FROM activity a JOIN peaks p ON p.window_start = a.window_start AND p.window_end = a.window_end AND a.n >= p.most;
