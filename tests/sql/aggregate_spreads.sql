-- DISTINCT, quantiles, variances and estimates, over each layout of value.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, status VARCHAR, qty INTEGER, big BIGINT, amount DECIMAL(12,2), wide DECIMAL(38,6),
  weight DOUBLE, gift BOOLEAN, due DATE,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders', format = 'json');

CREATE SINK spreads WITH (connector = 'file', path = 'out/spreads', format = 'csv') AS
SELECT window_start, gift,
  count(DISTINCT merchant), count(DISTINCT qty) FILTER (WHERE status = 'paid'), sum(DISTINCT qty), median(DISTINCT qty),
  count_if(qty > 3), bool_and(qty > -2), bool_or(qty > 8),
  median(big), median(amount), median(wide), median(weight), median(weight::FLOAT), median(ts), median(due), median(merchant),
  quantile_cont(amount - 250, 0.3), quantile_cont(wide, 0.9), quantile_cont(ts, 0.1), quantile_cont(weight, [0, 0.35, 1]) AS ends,
  quantile_disc(qty, 0.55), quantile_disc(merchant, [0.25, 0.75]) AS middle, mode(qty > 99),
  var_samp(weight)::FLOAT AS a, var_pop(qty)::FLOAT AS b, stddev(amount)::FLOAT AS c, stddev_pop(DISTINCT big)::FLOAT AS d,
  approx_count_distinct(merchant), approx_count_distinct(qty)
FROM TUMBLE(orders, ts, INTERVAL '3' MINUTE)
GROUP BY window_start, gift;

CREATE SINK estimates WITH (connector = 'file', path = 'out/estimates', format = 'csv') AS
SELECT window_start, approx_count_distinct(big), approx_count_distinct(amount - 250), approx_count_distinct(wide),
  approx_count_distinct(weight), approx_count_distinct(weight::FLOAT), approx_count_distinct(due), approx_count_distinct(ts::VARCHAR) AS text,
  approx_count_distinct((weight / 10)::DECIMAL(4,1)) AS short, approx_count_distinct(weight::DECIMAL(9,1)) AS medium, median(weight)
FROM TUMBLE(orders, ts, INTERVAL '1' DAY)
GROUP BY window_start;
