CREATE SOURCE orders (
  order_id BIGINT, ts TIMESTAMP, merchant VARCHAR, status VARCHAR, amount DECIMAL(12,2), raw VARCHAR,
  card STRUCT(country VARCHAR, tags VARCHAR[], holder STRUCT(name VARCHAR, age INT)), shipped TIMESTAMP,
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
) WITH (connector = 'file');
CREATE SOURCE payments (order_id INT, paid_at TIMESTAMPTZ, method VARCHAR, WATERMARK FOR paid_at AS paid_at) WITH (connector = 'file');
CREATE SOURCE plain (k VARCHAR, a TIMESTAMP, b TIMESTAMP, n INT) WITH (connector = 'file');
CREATE LOOKUP merchants (merchant VARCHAR PRIMARY KEY, fee DECIMAL(5,4), region VARCHAR) WITH (connector = 'file');
CREATE LOOKUP tiers (low INT, high INT, tier VARCHAR) WITH (connector = 'file');
