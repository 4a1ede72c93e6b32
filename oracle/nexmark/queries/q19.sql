-- Top 10 prices: each auction's highest bids. Time breaks ties, so that there is one right answer.

CREATE SINK q19 WITH (connector = 'file', path = 'out/q19', format = 'csv') AS
SELECT *
FROM (SELECT *, row_number() OVER (PARTITION BY auction ORDER BY price DESC, ts) AS place FROM bids)
WHERE place <= 10;
