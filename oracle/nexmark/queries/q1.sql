-- Currency conversion: each bid's price in euros.

CREATE SINK q1 WITH (connector = 'file', path = 'out/q1', format = 'csv') AS
SELECT auction, bidder, price * 0.908 AS euros, ts, extra FROM bids;
