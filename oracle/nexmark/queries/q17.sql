-- Auction statistics: each auction's daily bids and prices.

CREATE SINK q17 WITH (connector = 'file', path = 'out/q17', format = 'csv') AS
SELECT auction, strftime(ts, '%Y-%m-%d') AS bid_day,
  count(*) AS offers,
  count(*) FILTER (WHERE price < 10000) AS low_offers,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_offers,
  count(*) FILTER (WHERE price >= 1000000) AS high_offers,
  min(price) AS lowest, max(price) AS highest, avg(price) AS average, sum(price) AS total
FROM bids GROUP BY auction, bid_day;
