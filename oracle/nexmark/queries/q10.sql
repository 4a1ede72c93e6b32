-- Log to files: every bid, with its day and minute. A file sink has no folder for each value, so they are only columns.

CREATE SINK q10 WITH (connector = 'file', path = 'out/q10', format = 'csv') AS
SELECT auction, bidder, price, ts, extra, strftime(ts, '%Y-%m-%d') AS bid_day, strftime(ts, '%H:%M') AS bid_minute
FROM bids;
