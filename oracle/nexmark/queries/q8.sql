-- Monitor new users: people who register and open an auction in the same 10 seconds.

CREATE SINK q8 WITH (connector = 'file', path = 'out/q8', format = 'csv') AS
WITH newcomers AS (
  SELECT window_start, window_end, id, name FROM TUMBLE(persons, ts, INTERVAL '10' SECOND) GROUP BY ALL
), sellers AS (
  SELECT window_start, window_end, seller FROM TUMBLE(auctions, ts, INTERVAL '10' SECOND) GROUP BY ALL
)
SELECT n.id, n.name, n.window_start
FROM newcomers n JOIN sellers s ON s.seller = n.id AND s.window_start = n.window_start AND s.window_end = n.window_end;
