import json
import os
import threading
import uuid
from datetime import timedelta
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import reprise

SQL = """
CREATE SOURCE orders (id BIGINT, amount DECIMAL(30,2)) WITH (connector = 'file', path = 'orders.csv', format = 'csv');
CREATE SINK fees WITH (connector = 'file', path = 'fees', format = 'csv', key = 'id') AS SELECT id, amount * 2 AS fee FROM orders;
"""
LARGE = Decimal("12345678901234567890.01")


@pytest.fixture
def pipeline():
    Path("orders.csv").write_text(f"id,amount\n1,0\n2,{LARGE}\n")
    Path("-fees.sql").write_text(SQL)
    Path("-fixed.sql").write_text(SQL.replace("* 2", "* 3"))
    return reprise.Pipeline("-fees.sql", state="-state", workers=1, memory=64 << 20, checkpoint_interval=timedelta(seconds=1))


def published():
    return Path("fees/current/part-000000.csv").read_text()


def append(text):
    with open("orders.csv", "a") as file:
        file.write(text)


def test_a_correction(pipeline):
    assert "fees" in pipeline.check()["sinks"]
    assert pipeline.run("caught-up")["new_rows"] == 2
    assert pipeline.check("-fixed.sql")["changes"]
    assert pipeline.reprocess("-fixed.sql", reason="--it's wrong, twice")["version"] == "v2"
    assert pipeline.diff("v1", "v2", only_columns=["fee"])["sinks"]["fees"]["changed"] == 1
    assert [(row["before"]["fee"], row["after"]["fee"]) for row in pipeline.diff_rows(sinks="fees")] == [(2 * LARGE, 3 * LARGE)]
    with pytest.raises(reprise.FailedError, match="gate") as caught:
        pipeline.diff(max_changed=0)
    assert caught.value.report["violations"]

    assert pipeline.promote("v2", corrections={"fees": "swap"})["to"] == "v2"
    assert str(3 * LARGE) in published()
    with pytest.raises(reprise.RefusedError, match="v2 is live"):
        pipeline.run("caught-up")
    assert [record["line"] for record in pipeline.why("fees", {"fee": 2 * LARGE}, version="v1")["records"]] == [3]
    assert pipeline.verify()["version"] == pipeline.status()["live_version"] == "v2"
    assert pipeline.history("v2")["versions"][0]["reason"] == "--it's wrong, twice"

    pipeline.rollback()
    assert str(2 * LARGE) in published()
    pipeline.drop("v2")
    with pytest.raises(reprise.Error, match="v9"):
        pipeline.promote("v9")


def test_rows_set_aside(pipeline):
    append("3,x\n")
    with pytest.raises(reprise.SetAsideError) as caught:
        pipeline.run("caught-up")
    assert caught.value.report["new_bad_rows"] == 1
    append("4,y\n")
    assert pipeline.run("caught-up", strict=False)["new_bad_rows"] == 1
    assert [row["raw"] for row in pipeline.rejected(kind="bad")] == ["3,x", "4,y"]


def test_in_the_background(pipeline, engines, eventually):
    with pipeline.start() as run:
        assert pipeline.status()["running"]
        with pytest.raises(reprise.RefusedError, match="another process"):
            pipeline.start()
        pipeline.reprocess("-fixed.sql")
        pipeline.promote("v2")
        append("3,1\n")
        eventually(lambda: "3,3.00" in published())
        with pytest.raises(TimeoutError):
            run.wait(0)
    assert not run.running
    assert run.wait()["finished"] is False
    assert not engines(os.getpid())


def test_a_failure_in_the_background_is_raised(pipeline):
    Path("-fees.sql").write_text(SQL.replace("'orders.csv',", "'orders.csv', on_error = 'stop',"))
    append("3,x\n")
    with pytest.raises(reprise.FailedError, match=r"orders\.csv:4"), pipeline.start() as run:
        run.wait()


def test_a_stdout_sink_prints(pipeline, capfd):
    Path("-fees.sql").write_text(SQL.replace("'file', path = 'fees'", "'stdout'"))
    assert pipeline.run("end")["finished"]
    assert str(2 * LARGE) in capfd.readouterr().out


def test_effects(pipeline):
    received = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]["id"])
            self.send_response(204)
            self.end_headers()

    effect = "CREATE EFFECT mail WITH (connector = 'webhook', url = '${URL}', key = 'id') AS SELECT id FROM fees;"
    Path("mail.sql").write_text(SQL + effect)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        pipeline = reprise.Pipeline("mail.sql", env={"URL": f"http://127.0.0.1:{server.server_port}/"})
        pipeline.run("caught-up")
        assert [effect["kind"] for effect in pipeline.effects.list()] == ["held", "held"]
        assert pipeline.effects.pause("mail") == {"paused": ["mail"]}
        pipeline.effects.resume()
        assert pipeline.effects.release(kind="held", where="id IN (2, 3)")["total"] == 1
        assert pipeline.effects.discard("mail", kind=["held", "missed"])["total"] == 1
        server.shutdown()
    assert received == [2]


def test_a_lost_state_is_adopted(pipeline):
    pipeline.run("caught-up")
    append("3,1\n")
    another = reprise.Pipeline("-fees.sql", state="another")
    with pytest.raises(reprise.RefusedError, match="did not write"):
        another.run("caught-up")
    another.run("caught-up", adopt=True)
    assert published().splitlines()[3:] == ["3,2.00"]


def test_remote_state_and_shards(pipeline):
    name = f"python-{uuid.uuid4()}"
    remote = f"{os.environ['S3_URL']}/{name}"
    sink = f"'kafka', brokers = '${{KAFKA_BROKERS}}', topic = '{name}'"
    Path("-fees.sql").write_text(SQL.replace("'file', path = 'fees'", sink))
    Path("-fixed.sql").write_text(Path("-fees.sql").read_text().replace("* 2", "* 3"))
    first = reprise.Pipeline("-fees.sql", remote=remote)
    assert first.run("caught-up", shards=2)["new_rows"] == 2
    assert first.reprocess("-fixed.sql", shards=0)["caught_up"]
    elsewhere = reprise.Pipeline("-fees.sql", state="elsewhere", remote=remote)
    assert elsewhere.verify()["sinks"]["fees"]["compared_rows"] == 2
