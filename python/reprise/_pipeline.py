"""Pipelines. Each method is one command, and returns what that prints with --json."""

import atexit
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from typing import Literal

from ._engine import STOP_SECONDS, Engine, flags, parse
from ._errors import FailedError, Report

Path = str | os.PathLike[str]
Names = str | Iterable[str]
Lookups = Literal["pinned", "current"]
Until = Literal["caught-up", "end"]
Policy = Literal["swap", "restate", "forward"]


class Pipeline:
    """A file of SQL and its state folder. Relative paths are fixed when it is made.

    state, remote: the state folder, and where in S3 it is kept too.
    env: further variables for `${NAME}` in options.
    workers, memory, checkpoint_interval: the command's flags, for whatever runs or replays.
    """

    def __init__(
        self,
        file: Path,
        *,
        state: Path = ".reprise",
        remote: str | None = None,
        env: Mapping[str, str] | None = None,
        workers: int | None = None,
        memory: int | str | None = None,
        checkpoint_interval: timedelta | str | None = None,
    ) -> None:
        #: The SQL that `run`, `start` and `check` read. Set it to the corrected file after a promotion.
        self.file: Path = os.path.abspath(file)
        self._folder = _Folder(os.path.abspath(state), remote, dict(env or {}))
        #: The effects that were held back.
        self.effects = Effects(self._folder)
        if isinstance(checkpoint_interval, timedelta):
            checkpoint_interval = f"{checkpoint_interval.total_seconds():f}s"
        self._resources = flags(workers=workers, memory=memory, checkpoint_interval=checkpoint_interval)

    def __repr__(self) -> str:
        return f"reprise.Pipeline({self.file!r}, state={self._folder.state!r})"

    def run(
        self,
        until: Until | None = None,
        *,
        lookups: Lookups | None = None,
        on_change: Literal["forward"] | None = None,
        accept_gap: bool = False,
        adopt: bool = False,
        shards: int | None = None,
        strict: bool = True,
    ) -> Report:
        """Runs or resumes, until Ctrl-C if `until` is not given. If rows were set aside, `strict` raises at the end."""
        options = flags(until=until, lookups=lookups, on_change=on_change, accept_gap=accept_gap, adopt=adopt, shards=shards)
        return self._folder.call("run", options + self._resources, self.file, strict=strict)

    def start(
        self,
        until: Until | None = None,
        *,
        lookups: Lookups | None = None,
        on_change: Literal["forward"] | None = None,
        accept_gap: bool = False,
        adopt: bool = False,
        shards: int | None = None,
        strict: bool = True,
    ) -> "Run":
        """Is `run` in the background. It returns once the other methods can reach the pipeline; use it in a `with`."""
        options = flags(until=until, lookups=lookups, on_change=on_change, accept_gap=accept_gap, adopt=adopt, shards=shards)
        return Run(self._folder.start("run", options + self._resources, self.file), strict)

    def check(self, file: Path | None = None) -> Report:
        """Returns the plan of this SQL, or of a corrected file, and what has changed."""
        return self._folder.call("check", [], file or self.file)

    def status(self) -> Report:
        """Returns versions, lag, watermarks and counts of rows."""
        return self._folder.call("status", [])

    def verify(self, version: str | None = None) -> Report:
        """Replays history, and raises `FailedError` unless that gives what was published."""
        return self._folder.call("verify", [], version)

    def why(
        self, sink: str, key: Mapping[str, object], *, version: str | None = None, nth: int | None = None, limit: int | None = None
    ) -> Report:
        """Returns the input records and lookup rows behind the one row, or the `nth`, of a sink that has the values in `key`."""
        pairs = (f"{column}={'NULL' if value is None else value}" for column, value in key.items())
        return self._folder.call("why", flags(version=version, nth=nth, limit=limit), sink, *pairs)

    def history(self, version: str | None = None) -> Report:
        """Returns each version's SQL, reason, times, input and diff totals."""
        return self._folder.call("history", [], version)

    def rejected(
        self, version: str | None = None, *, kind: Literal["late", "bad", "refused"] | None = None, limit: int | None = None
    ) -> Iterator[Report]:
        """Yields the rows that were set aside."""
        return self._folder.listing("rejected", flags(kind=kind, limit=limit), version)

    def reprocess(
        self,
        file: Path,
        *,
        since: date | str | None = None,
        rate: int | None = None,
        reason: str | None = None,
        lookups: Lookups | None = None,
        in_place: bool = False,
        shards: int | None = None,
        dry_run: bool = False,
        detach: bool = False,
        strict: bool = True,
    ) -> Report:
        """Builds the next version from corrected SQL, beside the live one. Its name is the report's "version"."""
        options = flags(since=since, rate=rate, reason=reason, lookups=lookups, in_place=in_place, dry_run=dry_run, detach=detach)
        return self._folder.call("reprocess", options + flags(shards=shards) + self._resources, file, strict=strict)

    def diff(
        self,
        *versions: str,
        sinks: Names = (),
        samples: int | None = None,
        only_columns: Names | None = None,
        max_changed: int | None = None,
    ) -> Report:
        """Compares two versions, by default the live one and the newest other. A gate that does not hold raises `FailedError`."""
        options = flags(sink=_listed(sinks), samples=samples, only_columns=_chosen("only_columns", only_columns), max_changed=max_changed)
        return self._folder.call("diff", options, *versions)

    def diff_rows(self, *versions: str, sinks: Names = ()) -> Iterator[Report]:
        """Yields every difference, with the row before and after."""
        return self._folder.listing("diff", flags(rows=True, sink=_listed(sinks)), *versions)

    def promote(
        self,
        version: str,
        *,
        corrections: Policy | Mapping[str, Policy] | None = None,
        hold_undelivered: bool = False,
        detach: bool = False,
    ) -> Report:
        """Switches every sink to a version, without asking. `corrections` is one policy, or one for each sink by name."""
        return self._folder.call("promote", self._switching(corrections, hold_undelivered, detach), version)

    def rollback(
        self, *, corrections: Policy | Mapping[str, Policy] | None = None, hold_undelivered: bool = False, detach: bool = False
    ) -> Report:
        """Switches back to the version that the live one replaced, without asking."""
        return self._folder.call("rollback", self._switching(corrections, hold_undelivered, detach))

    def _switching(self, corrections: Policy | Mapping[str, Policy] | None, hold_undelivered: bool, detach: bool) -> list[str]:
        policies = [f"{sink}={policy}" for sink, policy in corrections.items()] if isinstance(corrections, Mapping) else corrections
        return flags(yes=True, corrections=policies, hold_undelivered=hold_undelivered, detach=detach) + self._resources

    def drop(self, version: str) -> Report:
        """Deletes a version that is not live, without asking."""
        return self._folder.call("drop", flags(yes=True), version)

    def throttle(self, rate: int) -> Report:
        """Changes the rows a second of a replay or a restatement that is under way."""
        return self._folder.call("throttle", [], str(rate))


class Effects:
    """A pipeline's effects. Each method takes their names, or else means all. `where` is SQL over an effect's columns."""

    def __init__(self, folder: "_Folder") -> None:
        self._folder = folder

    def list(
        self, *names: str, kind: Names = (), where: str | None = None, id: str | None = None, limit: int | None = None
    ) -> Iterator[Report]:
        """Yields the effects that wait for a decision, or those of other kinds."""
        return self._folder.listing("effects list", flags(kind=_listed(kind), where=where, id=id, limit=limit), *names)

    def release(
        self,
        *names: str,
        kind: Names | None = None,
        where: str | None = None,
        id: str | None = None,
        dry_run: bool = False,
        detach: bool = False,
    ) -> Report:
        """Sends effects that were held back, without asking."""
        options = flags(yes=True, kind=_chosen("kind", kind), where=where, id=id, dry_run=dry_run, detach=detach)
        return self._folder.call("effects release", options, *names)

    def discard(
        self, *names: str, kind: Names | None = None, where: str | None = None, id: str | None = None, dry_run: bool = False
    ) -> Report:
        """Decides that effects are not to be sent, without asking."""
        options = flags(yes=True, kind=_chosen("kind", kind), where=where, id=id, dry_run=dry_run)
        return self._folder.call("effects discard", options, *names)

    def pause(self, *names: str) -> Report:
        """Stops delivering. Effects are still recorded."""
        return self._folder.call("effects pause", [], *names)

    def resume(self, *names: str) -> Report:
        """Delivers again."""
        return self._folder.call("effects resume", [], *names)


class Run:
    """A pipeline in the background. It stops at the end of its `with`, or else when Python ends."""

    def __init__(self, engine: Engine, strict: bool) -> None:
        self._engine, self._strict = engine, strict
        engine.await_start()
        self._ended, self._owner = threading.Event(), os.getpid()
        atexit.register(self._halt)
        threading.Thread(target=self._follow, name="reprise", daemon=True).start()

    def _follow(self) -> None:
        try:
            self._engine.drain()
        finally:
            self._ended.set()
            atexit.unregister(self._halt)

    @property
    def running(self) -> bool:
        """Whether it has yet to end. `wait` then tells how it did."""
        return not self._ended.is_set()

    def wait(self, timeout: float | None = None) -> Report:
        """Returns the run's report when it ends, or raises its error. After `timeout` seconds it raises `TimeoutError`, and runs on."""
        try:
            if not self._ended.wait(timeout):
                raise TimeoutError("the pipeline is still running")
        except KeyboardInterrupt:
            self._halt()
            raise
        return _outcome(self._engine, self._strict)

    def stop(self) -> Report:
        """Takes a checkpoint and stops, and then does as `wait` does."""
        self._halt()
        return self.wait()

    def _halt(self) -> None:
        if os.getpid() != self._owner:
            return  # a fork must leave its parent's engine alone
        try:
            self._engine.interrupt()
            self._ended.wait(STOP_SECONDS)
        finally:
            self._engine.kill()
            self._ended.wait()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.stop()
        else:
            self._halt()


class _Folder:
    """Runs commands in one state folder."""

    def __init__(self, state: str, remote: str | None, env: Mapping[str, str]) -> None:
        self.state, self._remote, self._env = state, remote, env

    def start(self, command: str, options: list[str], *values: Path | None, piped: bool = False) -> Engine:
        common = flags(json=True, state=self.state, remote=self._remote)
        arguments = [*common, *options, "--", *(os.fspath(value) for value in values if value is not None)]
        return Engine(command, arguments, piped=piped, env=self._env)

    def call(self, command: str, options: list[str], *values: Path | None, strict: bool = True) -> Report:
        return _outcome(self.start(command, options, *values), strict)

    def listing(self, command: str, options: list[str], *values: str | None) -> Iterator[Report]:
        engine = self.start(command, options, *values, piped=True)
        try:
            yield from map(parse, engine.lines())
            engine.check()
        finally:
            engine.close()


def _outcome(engine: Engine, strict: bool) -> Report:
    engine.check(strict=strict)
    if engine.report is None:
        raise FailedError("the engine ended without a report")
    return engine.report


def _chosen(parameter: str, names: Names | None) -> list[str]:
    """Refuses an empty choice, which would become no flag and so mean no limit."""
    if names is not None and not names:
        raise ValueError(f"{parameter} is empty; name at least one, or leave it out")
    return _listed(names or ())


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
