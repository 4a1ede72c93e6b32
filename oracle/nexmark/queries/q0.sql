-- Pass through: every bid, unchanged.

CREATE SINK q0 WITH (connector = 'file', path = 'out/q0', format = 'csv') AS
SELECT auction, bidder, price, ts, extra FROM bids;
