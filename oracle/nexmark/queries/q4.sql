-- Average price for a category: the mean of its auctions' winning bids.

CREATE SINK q4 WITH (connector = 'file', path = 'out/q4', format = 'csv') AS
WITH sales AS (
  SELECT a.id, a.category, max(b.price) AS price
  FROM auctions a JOIN bids b ON b.auction = a.id AND b.ts BETWEEN a.ts AND a.expires
  GROUP BY a.id, a.category
)
SELECT category, avg(price) AS average FROM sales GROUP BY category;
