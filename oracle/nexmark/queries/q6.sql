-- Average selling price by seller: the mean of the winning bids in each seller's last 10 auctions.
-- Winning bids are a changelog, which a frame of ROWS cannot read, so a top-N picks the 10.

CREATE SINK q6 WITH (connector = 'file', path = 'out/q6', format = 'csv') AS
WITH sales AS (
  SELECT a.id, a.seller, a.expires, max(b.price) AS price
  FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires
  GROUP BY a.id, a.seller, a.expires
), latest AS (
  SELECT id, seller, expires, price FROM sales
  QUALIFY row_number() OVER (PARTITION BY seller ORDER BY expires DESC, id DESC) <= 10
)
SELECT seller, avg(price) AS average, count(*) AS sold FROM latest GROUP BY seller;
