-- Highest bid: the bids with the top price of each 10 seconds.

CREATE SINK q7 WITH (connector = 'file', path = 'out/q7', format = 'csv') AS
WITH peaks AS (
  SELECT window_start, window_end, max(price) AS price
  FROM TUMBLE(bids, ts, INTERVAL '10' SECOND) GROUP BY window_start, window_end
)
SELECT b.auction, b.bidder, b.price, b.ts, b.extra
FROM bids b JOIN peaks p ON b.price = p.price AND b.ts >= p.window_start AND b.ts < p.window_end;
