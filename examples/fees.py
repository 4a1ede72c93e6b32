from pathlib import Path

import reprise

Path("orders.csv").write_text("shop,amount\nnorth,12.50\nsouth,3.10\nnorth,0.25\n")
for row in reprise.query("SELECT shop, count(*) AS n FROM 'orders.csv' WHERE amount > ? GROUP BY shop", [0.1]):
    print(row)  # {'shop': 'north', 'n': 2}, and so on

sql = """
CREATE SOURCE orders (shop VARCHAR, amount DECIMAL(9,2)) WITH (connector = 'file', path = 'orders.csv', format = 'csv');
CREATE SINK fees WITH (connector = 'file', path = 'fees', format = 'csv') AS SELECT shop, amount * 0.30 AS fee FROM orders;
"""
Path("fees.sql").write_text(sql)
Path("fixed.sql").write_text(sql.replace("0.30", "0.03"))

pipeline = reprise.Pipeline("fees.sql")
pipeline.run(until="caught-up")
pipeline.reprocess("fixed.sql", reason="the fee is 3%")
print(pipeline.diff("v1", "v2")["sinks"]["fees"]["changed"])  # 3
pipeline.promote("v2")
