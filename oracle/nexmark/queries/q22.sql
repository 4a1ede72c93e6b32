-- URL directories: the first three parts of each bid's path.

CREATE SINK q22 WITH (connector = 'file', path = 'out/q22', format = 'csv') AS
SELECT auction, bidder, price, channel,
  split_part(url, '/', 4) AS first_folder, split_part(url, '/', 5) AS second_folder, split_part(url, '/', 6) AS third_folder
FROM bids;
