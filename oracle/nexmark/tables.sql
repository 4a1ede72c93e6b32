-- An auction site: people register, put items up for auction, and bid. Prices are in cents.
-- This file, followed by any file in queries/, is a pipeline.

CREATE SOURCE persons (
  id BIGINT, name VARCHAR, email VARCHAR, credit_card VARCHAR, city VARCHAR, state VARCHAR, ts TIMESTAMP, extra VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH (connector = 'file', path = 'in/persons', format = 'json');

CREATE SOURCE auctions (
  id BIGINT, item VARCHAR, description VARCHAR, initial_bid BIGINT, reserve BIGINT, ts TIMESTAMP, expires TIMESTAMP,
  seller BIGINT, category BIGINT, extra VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH (connector = 'file', path = 'in/auctions', format = 'json');

CREATE SOURCE bids (
  auction BIGINT, bidder BIGINT, price BIGINT, channel VARCHAR, url VARCHAR, ts TIMESTAMP, extra VARCHAR,
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH (connector = 'file', path = 'in/bids', format = 'json');
