"""Reading a large input in a child process: the caller's threads keep running, and cancelling is immediate."""

import threading
import time
from dataclasses import replace
from pathlib import Path

from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.processes.children import NO_TIME_LIMIT, call_child, send, send_parcels
from viewer.processes.process import ProcessError
from viewer.readers.input_file import Progress
from viewer.readers.registry import size_under
from viewer.sessions.inputs import Input, read_input
from viewer.sessions.options import OpenOptions

LARGE_BYTES = 2 << 20
_REPORT_SECONDS = 0.03
_SECONDS_TO_END = 0.5  # in which it ends a program that it runs, and deletes its copies


def read_without_stalling(path: Path, progress: Progress, cancel: threading.Event, options: OpenOptions) -> Input:
    if options.build.language or size_under(path, LARGE_BYTES) < LARGE_BYTES:
        return read_input(path, options, progress)
    kernels: list[Kernel] = []

    def take(message: list[Kernel] | float) -> None:
        if isinstance(message, list):
            kernels.extend(message)
        else:
            progress(message)

    try:
        found: Input = call_child(
            f"{__name__}:read_and_send",
            path,
            options,
            time_limit=NO_TIME_LIMIT,
            cancel=cancel,
            on_message=take,
            patience=_SECONDS_TO_END,
        )
    except ProcessError as error:
        raise InputError(f"{path}: reading it stopped unexpectedly, perhaps for lack of memory: it {error}") from error
    return found._replace(session=found.session and replace(found.session, kernels=tuple(kernels)))


def read_and_send(path: Path, options: OpenOptions) -> Input:
    sent = 0.0

    def report(done: float) -> None:
        nonlocal sent
        if time.monotonic() - sent > _REPORT_SECONDS:
            sent = time.monotonic()
            send(float(done))

    found = read_input(path, options, report)
    send_parcels(found.session.kernels if found.session else ())
    return found._replace(session=found.session and replace(found.session, kernels=()))
