-- Two windowed results, joined on the same window and on the one before.

CREATE SOURCE orders (
  ts TIMESTAMP, merchant VARCHAR, amount DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file', path = 'generated/orders/*.jsonl', format = 'json');

CREATE SOURCE payments (
  ts TIMESTAMP, merchant VARCHAR, paid DECIMAL(12,2),
  WATERMARK FOR ts AS ts - INTERVAL '20' SECOND
) WITH (connector = 'file', path = 'generated/payments', format = 'csv');

CREATE VIEW ordered AS
SELECT window_start, merchant, sum(amount) AS amount FROM TUMBLE(orders, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE VIEW received AS
SELECT window_start, merchant, sum(paid) AS paid FROM TUMBLE(payments, ts, INTERVAL '1' MINUTE) GROUP BY ALL;

CREATE SINK balance WITH (connector = 'file', path = 'out/balance', format = 'csv') AS
SELECT coalesce(o.window_start, r.window_start) AS minute, coalesce(o.merchant, r.merchant) AS merchant, amount, paid
FROM ordered o FULL JOIN received r ON o.window_start = r.window_start AND o.merchant = r.merchant;

CREATE SINK growth WITH (connector = 'file', path = 'out/growth', format = 'csv') AS
SELECT b.window_start, b.merchant, b.amount - a.amount AS change
FROM ordered a JOIN ordered b ON b.window_start = a.window_start + INTERVAL '1' MINUTE AND a.merchant = b.merchant;
