-- Expand bids: each bid in one category, with its auction.

CREATE SINK q20 WITH (connector = 'file', path = 'out/q20', format = 'csv') AS
SELECT b.*, a.item, a.description, a.initial_bid, a.reserve, a.ts AS opened, a.expires, a.seller, a.category, a.extra AS auction_extra
FROM bids b JOIN auctions a ON a.id = b.auction
WHERE a.category = 10;
