-- Side input: each bid, with a label from a file.

CREATE LOOKUP labels (id BIGINT PRIMARY KEY, label VARCHAR)
WITH (connector = 'file', path = 'in/labels.jsonl', format = 'json');

CREATE SINK q13 WITH (connector = 'file', path = 'out/q13', format = 'csv') AS
SELECT b.auction, b.bidder, b.price, b.ts, l.label
FROM bids b JOIN labels l ON l.id = b.auction % 100;
