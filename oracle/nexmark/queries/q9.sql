-- Winning bids: each auction with its highest bid, and the earliest of equal ones.

CREATE SINK q9 WITH (connector = 'file', path = 'out/q9', format = 'csv') AS
SELECT a.*, b.bidder, b.price, b.ts AS bid_ts, b.extra AS bid_extra
FROM auctions a, bids b
WHERE b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires
QUALIFY row_number() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.ts) = 1;
