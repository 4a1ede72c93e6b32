-- Add a channel ID: a fixed one for the four large channels, or else the one in the URL. Bids with neither are dropped.

CREATE SINK q21 WITH (connector = 'file', path = 'out/q21', format = 'csv') AS
SELECT auction, bidder, price, channel,
  CASE lower(channel)
    WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2' WHEN 'baidu' THEN '3'
    ELSE regexp_extract(url, '[?&]channel_id=([^&]+)', 1)
  END AS channel_id
FROM bids
WHERE channel_id <> '';
