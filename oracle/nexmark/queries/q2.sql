-- Selection: the bids on a few auctions.

CREATE SINK q2 WITH (connector = 'file', path = 'out/q2', format = 'csv') AS
SELECT auction, price FROM bids WHERE auction % 123 = 0;
