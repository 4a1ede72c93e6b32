-- Local item suggestion: who sells in one category, in three states.

CREATE SINK q3 WITH (connector = 'file', path = 'out/q3', format = 'csv') AS
SELECT p.name, p.city, p.state, a.id AS auction
FROM auctions a JOIN persons p ON p.id = a.seller
WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA');
