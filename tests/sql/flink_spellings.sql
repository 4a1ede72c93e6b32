-- Flink's types, quotes and window call.

CREATE SOURCE `orders` (
  `ts` TIMESTAMP(3), `merchant` STRING, card ROW<country STRING, tags ARRAY<STRING>>, extras MAP<STRING, INT>,
  WATERMARK FOR `ts` AS `ts` - INTERVAL '5' SECOND
) WITH ('connector' = 'file', 'path' = 'generated/orders', 'format' = 'json');

CREATE SINK counts WITH (connector = 'file', path = 'out/counts', format = 'csv') AS
SELECT window_start, window_end, card.country, COUNT(*) AS `order count`, SUM(extras['wrap']) AS wraps, MAX(`merchant`) AS `last`
FROM TABLE(TUMBLE(TABLE `orders`, DESCRIPTOR(ts), INTERVAL '2' MINUTES))
GROUP BY window_start, window_end, card.country;
