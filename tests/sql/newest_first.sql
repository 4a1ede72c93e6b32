-- Daily count and largest magnitude for each network, from nested records that run backwards in time.

CREATE SOURCE quakes (
  properties STRUCT(mag DOUBLE, time BIGINT, net VARCHAR),
  ts AS epoch_ms(properties.time)
) WITH (connector = 'file', path = 'generated/quakes.jsonl', format = 'json');

CREATE SOURCE delayed (
  properties STRUCT(time BIGINT), geometry STRUCT(coordinates DOUBLE[]),
  ts AS to_timestamp(properties.time / 1000),
  WATERMARK FOR ts AS ts - INTERVAL '8' DAY
) WITH (connector = 'file', path = 'generated/quakes.jsonl', format = 'json', max_jump = '30 days');

CREATE SINK daily WITH (connector = 'file', path = 'out/daily', format = 'csv') AS
SELECT window_start, properties.net, count(*) AS quakes, max(properties.mag) AS largest
FROM TUMBLE(quakes, ts, INTERVAL '1' DAY) GROUP BY window_start, properties.net;

CREATE SINK deepest WITH (connector = 'file', path = 'out/deepest', format = 'csv') AS
SELECT window_start, max(geometry.coordinates[3]) AS depth
FROM TUMBLE(delayed, ts, INTERVAL '1' DAY) GROUP BY window_start;
