"""One process of the engine. The other end is internal/cli/supervisor.go."""

import contextlib
import fcntl
import functools
import json
import os
import select
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal

from ._errors import BY_STATUS, BadRow, Error, FailedError, Report, SetAsideError

PIPE_BYTES = 1 << 20
READ_BYTES = 1 << 16
STOP_SECONDS = 30  # after which an engine that was asked to stop is killed, which loses nothing
LAST_LINES = 40  # of the plain text that is kept to explain a crash


@functools.cache
def executable() -> str:
    """Returns the command that was installed with this package, whatever the PATH has."""
    for folder in (os.path.dirname(os.path.dirname(__file__)), *filter(os.path.isdir, sys.path)):
        for name in os.listdir(folder):
            if name.startswith("reprise-") and name.endswith(".dist-info"):
                # importlib.metadata would do this, but importing it takes longer than a small query.
                with open(os.path.join(folder, name, "RECORD"), encoding="utf-8") as record:
                    listed = [line.split(",")[0] for line in record if "/reprise," in line]
                # `pip install --target` moves the command after it has written the record.
                for path in ("bin/reprise", *listed):
                    if os.path.isfile(path := os.path.join(folder, path)):
                        return os.path.abspath(path)
    raise FailedError("the engine is missing; install the package with `pip install .` in a clone of Reprise")


def flags(**values: object) -> list[str]:
    """Returns a flag for each value that is set. A list repeats its flag."""
    spelt = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            spelt.append(flag)
        elif isinstance(value, list):
            spelt += [flag + "=" + item.replace(",", "\\,") for item in value]
        elif value is not None and value is not False:
            spelt.append(f"{flag}={value}")
    return spelt


def parse(line: bytes) -> Report:
    """Reads the engine's JSON, keeping every digit."""
    report: Report = json.loads(line, parse_float=Decimal)
    return report


class Engine:
    """A running command, which is stopped when this is dropped or Python ends.

    Whoever waits for its output also handles its events, in the order of their
    writing. `stop` may be called from another thread.
    """

    def __init__(
        self,
        command: str,
        arguments: Sequence[str],
        *,
        piped: bool = False,
        env: Mapping[str, str] | None = None,
        parameters: Mapping[str, object] | None = None,
        on_bad_row: Callable[[BadRow], object] | None = None,
    ) -> None:
        request = json.dumps({"parent": os.getpid(), "arguments": arguments, "parameters": parameters}, ensure_ascii=False).encode()
        self.report: Report | None = None
        self._started = False
        self.stopped = False
        self._on_bad_row = on_bad_row
        self._problem: Report | None = None
        self._text: deque[str] = deque(maxlen=LAST_LINES)
        self._partial = bytearray()
        self._lock = threading.RLock()
        self._poll = select.poll()
        # In its own session the engine gets no Ctrl-C from the terminal, so it is asked to stop just once.
        self._process = process = subprocess.Popen(
            [executable(), "--supervised", *command.split()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE if piped else None,
            stderr=subprocess.PIPE,
            env={**os.environ, **env} if env else None,
            start_new_session=True,
        )
        self._end = weakref.finalize(self, _end, process, os.getpid())
        assert process.stdin
        assert process.stderr
        self._events = process.stderr.fileno()
        self._output = process.stdout.fileno() if process.stdout else -1
        self._open = {self._events, self._output} - {-1}
        for pipe in self._open:
            self._poll.register(pipe, select.POLLIN)
        if sys.platform == "linux" and piped:
            with contextlib.suppress(OSError):  # a small pipe is only slower
                fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        with self._guard(), contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(request)

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        """Has any exception, KeyboardInterrupt above all, leave only once the engine has ended."""
        with self._lock:
            try:
                yield
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Stops the engine cleanly, and waits for that. No other thread may be reading."""
        self.stopped = True
        self._open.clear()
        self._end()

    def _pump(self) -> bool:
        """Handles the events that have been written or, failing that, returns whether there is output."""
        ready = [pipe for pipe, _ in self._poll.poll()]
        if self._events not in ready:
            return self._output in ready
        self._take_events()
        return False

    def _take_events(self) -> None:
        data = self._take(self._events)
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                self._handle(bytes(line))

    def _take(self, pipe: int) -> bytes:
        if not (data := os.read(pipe, READ_BYTES)):
            self._forget(pipe)
        return data

    def _forget(self, pipe: int) -> None:
        self._open.remove(pipe)
        self._poll.unregister(pipe)

    def _handle(self, line: bytes) -> None:
        if not line.startswith(b'{"time":'):
            self._text.append(line.decode(errors="replace"))
            return _log("INFO", self._text[-1])
        event = parse(line)
        if "report" in event:
            self.report = event["report"]
        elif "bad_row" in event and self._on_bad_row:
            self._on_bad_row(BadRow(**event["bad_row"]))
        elif "bad_row" in event or "failure" in event:
            self._problem = event
        else:
            self._started |= event["msg"] in ("query started", "run started")
            _log(event["level"], event["msg"])
        return None

    def read(self, into: memoryview, *, whole: bool = True) -> int:
        """Fills a buffer with output, or without `whole` takes what there is, and returns how much. That is short at the end."""
        filled, wanted = 0, len(into) if whole else 1
        with self._guard():
            while filled < wanted and self._output in self._open:
                if self._pump():
                    filled += (count := os.readv(self._output, [into[filled:]]))
                    if count == 0:
                        self._forget(self._output)
        return filled

    def lines(self) -> Iterator[bytes]:
        """Yields the lines of the output."""
        rest, buffer = b"", memoryview(bytearray(READ_BYTES))
        while count := self.read(buffer, whole=False):
            *lines, rest = (rest + buffer[:count]).split(b"\n")
            yield from lines

    def await_start(self) -> None:
        """Waits until a query has been planned, or other commands can reach a pipeline, and raises if it ends before that."""
        with self._guard():
            while self._events in self._open and not self._started:
                self._take_events()
        if not self._started:
            self.check()

    def drain(self) -> None:
        """Waits for the engine to end, and discards any further output."""
        with self._guard():
            while self._open:
                if self._pump():
                    self._take(self._output)
            self._process.wait()
            self._end()

    def check(self, *, strict: bool = True) -> None:
        """Waits for the engine to end, and raises what its exit status says."""
        self.drain()
        status = self._process.returncode
        if status != 0 and (strict or BY_STATUS.get(status) is not SetAsideError):
            raise self._error(status)

    def _error(self, status: int) -> Error:
        kind, problem = BY_STATUS.get(status, FailedError), self._problem or {}
        error: Error
        if "bad_row" in problem and kind is SetAsideError:
            error = SetAsideError(problem["msg"] + "\n  to go on past such rows, pass on_bad_row=print or another function")
            error.row = BadRow(**problem["bad_row"])
        elif kind is SetAsideError:
            error = kind("the work is done, but rows were set aside\n  rejected() lists them, and strict=False accepts them")
        elif "failure" in problem:
            error = kind(problem["msg"])
            error.line, error.column = problem["failure"]["line"] or None, problem["failure"]["column"] or None
        else:
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            error = FailedError("\n".join([f"the engine {how}", *self._text]))
        error.report = self.report
        return error

    def interrupt(self) -> None:
        """Asks for a clean stop, unless that has been done: a second signal would kill."""
        if not self.stopped:
            self.stopped = True
            self._process.terminate()

    def kill(self) -> None:
        """Ends the engine at once."""
        self._process.kill()

    def stop(self) -> None:
        """Ends a query, which has nothing to save, and waits for that."""
        self.stopped = True
        self.kill()  # which wakes any reader
        with self._lock:
            self.close()


def _end(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() != owner:
        return  # a fork must leave its parent's engine alone
    try:
        process.terminate()
        if process.stdout:
            process.stdout.close()
        if process.stderr and process.returncode is None:
            process.stdin = process.stdout = None
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=STOP_SECONDS)
    finally:
        process.kill()
        process.wait()
        if process.stderr:
            process.stderr.close()


def _log(level: str, message: str) -> None:
    # Importing logging is slow, and a program that has not done so wants only warnings.
    if level != "INFO" or "logging" in sys.modules:
        import logging

        logging.getLogger("reprise").log(logging.INFO if level == "INFO" else logging.WARNING, "%s", message)
