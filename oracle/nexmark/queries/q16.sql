-- Channel statistics: each channel's daily bids, bidders and auctions, in all and in three ranges of price.

CREATE SINK q16 WITH (connector = 'file', path = 'out/q16', format = 'csv') AS
SELECT channel, strftime(ts, '%Y-%m-%d') AS bid_day, max(strftime(ts, '%H:%M')) AS last_minute,
  count(*) AS offers,
  count(*) FILTER (WHERE price < 10000) AS low_offers,
  count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_offers,
  count(*) FILTER (WHERE price >= 1000000) AS high_offers,
  count(DISTINCT bidder) AS bidders,
  count(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bidders,
  count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS high_bidders,
  count(DISTINCT auction) AS items,
  count(DISTINCT auction) FILTER (WHERE price < 10000) AS low_items,
  count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_items,
  count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS high_items
FROM bids GROUP BY channel, bid_day;
