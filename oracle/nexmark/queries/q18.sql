-- Last bid: each person's latest bid on each auction.

CREATE SINK q18 WITH (connector = 'file', path = 'out/q18', format = 'csv') AS
SELECT auction, bidder, price, channel, url, ts, extra
FROM (SELECT *, row_number() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS recency FROM bids)
WHERE recency = 1;
