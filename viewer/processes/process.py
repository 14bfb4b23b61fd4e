"""Running another program within limits, so that whatever it does ends as a message."""

import atexit
import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from viewer.model.errors import Cancelled
from viewer.processes.short_names import ascii_path

OUTPUT_LIMIT = 16 << 20
MEMORY_LIMIT = 8 << 30
_CANCEL_CHECK_SECONDS = 0.02

_BUSY_CHECK_SECONDS = 0.5
FOLDER_PREFIX = "occupancy-viewer-"
NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # or else one flashes up on Windows
_SUSPENDED = 0x4 if sys.platform == "win32" else 0

_running: dict["subprocess.Popen[bytes]", Callable[[], None]] = {}  # with what ends all that each has started
_starting = threading.RLock()  # `end_all` keeps it, so that no thread starts anything afterwards
_folders: set[tempfile.TemporaryDirectory[str]] = set()


class ProcessError(Exception):
    """The program did not start or was stopped. The message is a clause that follows its name."""


class CrashError(ProcessError):
    pass


class Finished(NamedTuple):
    status: int
    output: str  # standard output and error together

    @property
    def has_crashed(self) -> bool:
        """By a signal, as the system or a shell reports it, or by an exception on Windows."""
        return self.status < 0 or self.status in (134, 139) or self.status >> 28 == 0xC


def system_environment() -> dict[str, str]:
    """The environment without the library path that a frozen build sets for its own use."""
    environment = dict(os.environ)
    if getattr(sys, "frozen", False):
        environment.pop("LD_LIBRARY_PATH", None)
        if original := environment.pop("LD_LIBRARY_PATH_ORIG", None):
            environment["LD_LIBRARY_PATH"] = original
    return environment


def run(
    command: Sequence[str | Path],
    *,
    time_limit: float,
    folder: Path | None = None,
    start_in: Path | None = None,  # a folder of the user's, in place of `folder`
    cancel: threading.Event | None = None,
    environment: Mapping[str, str] | None = None,
    limit_memory: bool = False,
    on_line: Callable[[str], None] | None = None,
    on_wait: Callable[[], None] | None = None,  # called again and again; it stops the program by raising
    while_busy: float = 0,  # the limit for a program that is still using the CPU when its time is up
    patience: float = 0,  # the seconds that it gets to end by itself, once its input is closed
) -> Finished:
    """Runs in `folder`, which also takes its temporary files. With `on_line`, the time limit is on silence."""
    if cancel and cancel.is_set():
        raise Cancelled
    with _starting:
        process = _start(command, folder, start_in, system_environment() if environment is None else environment)
        _running[process] = _group_of(process)
    started = time.monotonic()
    last = started + while_busy
    chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    reader = threading.Thread(target=_read, args=(process.stdout, chunks), daemon=True)
    try:
        reader.start()
        _restrict(process.pid, max(time_limit, while_busy), limit_memory)
        output = _collect(
            chunks, time_limit, cancel, on_line, on_wait, lambda: time.monotonic() < last and _is_busy(process.pid)
        )
        status = process.wait(time_limit)
    except subprocess.TimeoutExpired:
        seconds = max(time_limit, (time.monotonic() - started) // time_limit * time_limit) if while_busy else time_limit
        raise ProcessError(f"did not finish within {seconds:g} seconds") from None
    finally:
        if patience and process.stdin:
            process.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(patience)
        _end(process)
    return Finished(status, output.decode(errors="replace").replace("\r\n", "\n"))


def _start(
    command: Sequence[str | Path], folder: Path | None, start_in: Path | None, base: Mapping[str, str]
) -> "subprocess.Popen[bytes]":
    # Messages are parsed, so they must be in English.
    environment = {**base, "LANGUAGE": "en", "VSLANG": "1033"}
    if folder:
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
    try:
        return subprocess.Popen(
            command,
            cwd=start_in or folder,
            env=environment,
            stdin=subprocess.PIPE,  # held open, so that our own children can tell when we are gone
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=NO_CONSOLE | _SUSPENDED,
        )
    except (OSError, ValueError) as error:
        raise ProcessError(f"could not be started ({getattr(error, 'strerror', None) or error})") from error


def _group_of(process: "subprocess.Popen[bytes]") -> Callable[[], None]:
    """What ends the process and all that it starts."""
    if sys.platform == "win32":
        from viewer.processes.windows_job import Job

        return Job(process.pid).close
    return lambda: os.killpg(process.pid, signal.SIGKILL)


def _restrict(pid: int, time_limit: float, limit_memory: bool) -> None:
    if sys.platform == "linux":
        import resource

        limits = {resource.RLIMIT_CORE: 0}
        if limit_memory:
            # The limit on CPU time ends a compiler even if this process is killed first.
            limits |= {resource.RLIMIT_DATA: MEMORY_LIMIT, resource.RLIMIT_CPU: int(time_limit) + 10}
        for kind, most in limits.items():
            with contextlib.suppress(OSError, ValueError):  # it has ended, or has a lower limit already
                resource.prlimit(pid, kind, (most, most))


def _is_busy(pid: int) -> bool:
    """Whether it, or anything that it started, uses the CPU."""
    import psutil

    def seconds() -> float:
        own = psutil.Process(pid)
        return float(sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True))))

    try:
        before = seconds()
        time.sleep(_BUSY_CHECK_SECONDS)
        return seconds() != before
    except psutil.Error:  # one of them has just ended
        return True


def _read(stream: IO[bytes], chunks: "queue.SimpleQueue[bytes]") -> None:
    with stream:
        size = 0
        while size <= OUTPUT_LIMIT and (chunk := os.read(stream.fileno(), 1 << 16)):
            size += len(chunk)
            chunks.put(chunk)
    chunks.put(b"")


def _collect(
    chunks: "queue.SimpleQueue[bytes]",
    time_limit: float,
    cancel: threading.Event | None,
    on_line: Callable[[str], None] | None,
    on_wait: Callable[[], None] | None,
    may_go_on: Callable[[], bool],
) -> bytearray:
    output, reported = bytearray(), 0
    deadline = time.monotonic() + time_limit
    while not (cancel and cancel.is_set()):
        if time.monotonic() > deadline:
            if not may_go_on():
                raise subprocess.TimeoutExpired("", time_limit)
            deadline += time_limit
        try:
            chunk = chunks.get(timeout=_CANCEL_CHECK_SECONDS)
        except queue.Empty:
            if on_wait:
                on_wait()
            continue
        if not chunk:
            return output
        output += chunk
        if len(output) > OUTPUT_LIMIT:
            raise ProcessError(f"was stopped after printing more than {OUTPUT_LIMIT >> 20} MiB")
        while on_line and (end := output.find(b"\n", reported)) >= 0:
            on_line(output[reported:end].decode("utf-8", "replace"))
            reported, deadline = end + 1, time.monotonic() + time_limit
    raise Cancelled


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Ends the process and all that it started."""
    with contextlib.suppress(KeyError, ProcessLookupError, PermissionError):
        _running.pop(process)()
    process.kill()
    process.wait()
    if process.stdin:
        process.stdin.close()


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder that `end_all` knows of."""
    with _starting:
        home = ascii_path(Path(tempfile.gettempdir()))
        folder = tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX, dir=home, ignore_cleanup_errors=True)
        _folders.add(folder)
    try:
        yield Path(folder.name)
    finally:
        folder.cleanup()
        _folders.discard(folder)


@atexit.register
def end_all() -> None:
    """For a process that is about to end while its threads are still at work."""
    _starting.acquire()
    for process in list(_running):
        _end(process)
    for folder in list(_folders):
        folder.cleanup()
