-- Calculation: large bids in euros, with the part of the day and a count of the letter c.
-- Nexmark counts with a user-defined function; this uses built-in ones.

CREATE SINK q14 WITH (connector = 'file', path = 'out/q14', format = 'csv') AS
SELECT auction, bidder, price * 0.908 AS euros,
  CASE WHEN hour(ts) BETWEEN 8 AND 18 THEN 'day' WHEN hour(ts) NOT BETWEEN 7 AND 19 THEN 'night' ELSE 'other' END AS part_of_day,
  ts, extra, length(extra) - length(replace(extra, 'c', '')) AS letters
FROM bids
WHERE euros > 1000000 AND euros < 50000000;
