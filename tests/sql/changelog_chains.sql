-- Aggregates and DISTINCT over rows that are updated.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, qty INTEGER, amount DECIMAL(12,2), weight DOUBLE, status VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE VIEW totals AS
SELECT merchant, qty, count(*) AS n, sum(amount) AS total, max(weight) AS heaviest, min(status) AS status FROM orders GROUP BY ALL;

CREATE SINK spread WITH (connector = 'file', path = 'out/spread', format = 'csv', emit_every = '20 seconds') AS
SELECT n, count(*) AS members, sum(total) AS total, avg(heaviest) AS weight, min(total) AS least, max(status) AS status,
  count(DISTINCT merchant) AS merchants, sum(DISTINCT qty) AS sizes, round(var_pop(qty), 6) AS variance
FROM totals GROUP BY n;

CREATE SINK overall WITH (connector = 'file', path = 'out/overall', format = 'json') AS
SELECT count(*) AS sizes, max(n) AS most FROM (SELECT DISTINCT n FROM totals WHERE n % 2 = 1);
