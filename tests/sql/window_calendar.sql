-- Calendars and time zones. The orders are stretched over 14 months around the start of 1970.

CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, status VARCHAR, amount DECIMAL(12,2),
  slow AS epoch_ms(epoch_ms(ts) * 30000),
  WATERMARK FOR slow AS slow - INTERVAL '42' HOUR
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json', max_jump = '300 days');

CREATE SINK days WITH (connector = 'file', path = 'out/days', format = 'csv') AS
SELECT window_start, window_end, count(*) AS n
FROM TUMBLE(orders, slow, INTERVAL '1' DAY, timezone => 'America/New_York') GROUP BY ALL;

CREATE SINK quarters WITH (connector = 'file', path = 'out/quarters', format = 'csv') AS
SELECT window_start, window_end, status, sum(amount) AS total FROM TUMBLE(orders, slow, INTERVAL '3' MONTH) GROUP BY ALL;

CREATE SINK month_to_date WITH (connector = 'file', path = 'out/month_to_date', format = 'csv') AS
SELECT window_start, window_end, count(*) AS n
FROM CUMULATE(orders, slow, INTERVAL '1' WEEK, INTERVAL '1' MONTH, timezone => 'Europe/Rome') GROUP BY ALL;

CREATE SINK fortnights WITH (connector = 'file', path = 'out/fortnights', format = 'csv') AS
WITH pairs AS (
  SELECT window_start, status FROM HOP(orders, slow, INTERVAL '1' WEEK, INTERVAL '15' DAY, timezone => 'America/Santiago') GROUP BY ALL
) SELECT window_start, count(*) AS statuses FROM pairs GROUP BY window_start;

CREATE SINK years WITH (connector = 'file', path = 'out/years', format = 'csv') AS
SELECT window_start, window_end, sum(n) AS n
FROM TUMBLE(days, window_start, INTERVAL '1' YEAR, timezone => 'America/New_York') GROUP BY ALL;

CREATE SINK shifts WITH (connector = 'file', path = 'out/shifts', format = 'csv') AS
SELECT order_id, window_start, window_end
FROM TUMBLE(orders, slow, INTERVAL '8' HOUR, timezone => 'Asia/Kolkata') WHERE order_id % 25 = 0;
