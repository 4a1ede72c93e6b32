"""The package as it is installed, and what signals do to a real Python."""

import importlib.metadata
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import reprise

ROOT = Path(__file__).parents[2]
NO_EXTRAS = "import sys; sys.modules.update(pyarrow=None, pandas=None, polars=None, numpy=None)\n"
SQL = """
CREATE SOURCE numbers (n BIGINT) WITH (connector = 'file', path = 'n.csv', format = 'csv');
CREATE SINK shown WITH (connector = 'stdout', format = 'json') AS SELECT n FROM numbers;
"""
# Each prints a line once it is under way, and then waits.
WAITING = {
    "run": "reprise.Pipeline('p.sql').run()",
    "start": "with reprise.Pipeline('p.sql').start() as run: run.wait()",
    "rows": "for row in reprise.query(\"FROM 'n.csv'\", follow=True): print(row, flush=True)",
    "arrow": "for batch in reprise.query(\"FROM 'n.csv'\", follow=True).to_reader(): print(len(batch), flush=True)",
}


def python(program):
    return subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True, text=True)


def test_the_example_runs_with_no_extras():
    done = python(NO_EXTRAS + (ROOT / "examples/fees.py").read_text())
    assert (done.stderr, done.stdout) == ("", "{'shop': 'north', 'n': 2}\n{'shop': 'south', 'n': 1}\n3\n")
    assert "north,0.3750" in Path("fees/current/part-000000.csv").read_text()


def test_a_missing_extra_is_named():
    assert "pip install pyarrow" in python(NO_EXTRAS + "import reprise; reprise.query('SELECT 1').to_arrow()").stderr


def test_the_wheel_is_typed_and_its_command_is_the_engine_itself():
    assert Path(reprise.__file__).with_name("py.typed").exists()
    assert "-any" not in importlib.metadata.distribution("reprise").read_text("WHEEL")
    assert "CGO_ENABLED=0" in subprocess.check_output(["go", "version", "-m", shutil.which("reprise")], text=True)


def test_the_sdist_has_what_the_engine_needs_and_asks_for_go(tmp_path):
    hatchling = shutil.which("hatchling")
    subprocess.run([hatchling, "build", "--target", "sdist", "--directory", tmp_path], cwd=ROOT, check=True)
    Path("source").mkdir()
    subprocess.run(["tar", "-xzf", next(tmp_path.glob("*.tar.gz")), "-C", "source"], check=True)
    (source,) = Path("source").iterdir()
    # Compiling in a new place would miss the build cache.
    listing = ["go", "list", "-deps", "-f", "{{.GoFiles}} {{.SFiles}} {{.EmbedFiles}}", "./cmd/reprise"]
    assert subprocess.check_output(listing, cwd=source) == subprocess.check_output(listing, cwd=ROOT)
    done = subprocess.run([hatchling, "build", "--target", "wheel"], cwd=source, env={"PATH": ""}, capture_output=True, text=True)
    assert "there is no `go` on the PATH" in done.stderr


@pytest.fixture
def waiting(engines):
    """Returns what starts a program in a process group of its own, as a shell does, and gives it and its engine's id."""
    Path("n.csv").write_text("n\n1\n")
    Path("p.sql").write_text(SQL)
    children = []

    def start(program):
        # Python leaves SIGINT ignored if it was so, as under some CI runners.
        program = "import reprise, signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + program
        child = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, start_new_session=True)
        children.append(child)
        assert child.stdout.readline()
        (engine,) = engines(child.pid)
        return child, engine

    yield start
    for child in children:
        with child:
            child.kill()


def has_ended(pid):
    return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("name", WAITING)
def test_ctrl_c_raises_after_a_clean_stop(name, waiting):
    child, engine = waiting(f"try:\n {WAITING[name]}\nexcept KeyboardInterrupt:\n print('interrupted', flush=True); signal.pause()")
    os.killpg(child.pid, signal.SIGINT)
    assert child.stdout.readline() == "interrupted\n"
    assert has_ended(engine)
    if name in ("run", "start"):
        assert list(Path(".reprise/versions/v1/checkpoints").glob("*.manifest"))


@pytest.mark.parametrize("name", ["run", "rows"])
def test_no_engine_outlives_a_killed_python(name, waiting, eventually):
    child, engine = waiting(WAITING[name])
    child.kill()
    eventually(lambda: has_ended(engine))


def test_a_run_that_was_left_stops_with_python_and_not_with_a_fork(waiting):
    program = """
import os, sys, warnings
warnings.simplefilter("ignore")
run = reprise.Pipeline("p.sql").start()
if os.fork() == 0:
    sys.exit()
os.wait()
signal.signal(signal.SIGINT, lambda *_: sys.exit())
assert run.running
print("running", flush=True)
signal.pause()
"""
    Path("p.sql").write_text(SQL.replace("'stdout'", "'file', path = 'out'"))
    child, engine = waiting(program)
    child.send_signal(signal.SIGINT)
    assert child.wait() == 0
    assert has_ended(engine)
