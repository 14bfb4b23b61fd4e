"""The entry point: picks the command, and turns bad input into one message and exit status 2."""

import atexit
import errno
import gc
import io
import signal
import sys
from importlib import import_module
from typing import NoReturn

from viewer.model.errors import InputError

_INTERNAL_ERROR = 70
_BROKEN_PIPE = 141  # as a shell reports it for any other program
_OBJECTS_PER_COLLECTION = 2_000_000
# By module and function, so that a command loads only what it needs.
COMMANDS = {
    "open": ("windows", "open_window"),
    "report": ("reporting", "report"),
    "record": ("recording", "record"),
    "calc": ("reporting", "calc"),
    "devices": ("reporting", "devices"),
    "plot": ("windows", "plot"),
    "compare": ("comparing", "compare"),
    "lines": ("lines", "lines"),
    "tune": ("tune", "tune"),
    "sweep": ("sweep", "sweep"),
    "pin": ("pin", "pin"),
    "doctor": ("doctor", "doctor"),
}


def run(arguments: list[str]) -> None:
    """Run one command. Like any command line, it ends by raising SystemExit."""
    from typer import Typer  # only now, since collecting garbage during this import would take a tenth of `calc`

    from viewer.cli.options import OrderedCommand, overview

    if not arguments or arguments[0] not in (*COMMANDS, "--help", "-h", "--version"):
        arguments = ["open", *arguments]
    app = Typer(
        add_completion=False, pretty_exceptions_enable=False, context_settings={"help_option_names": ["--help", "-h"]}
    )
    app.callback(invoke_without_command=True)(overview)
    try:
        for name in [arguments[0]] if arguments[0] in COMMANDS else COMMANDS:
            module, function = COMMANDS[name]
            app.command(name, cls=OrderedCommand)(getattr(import_module(f"viewer.cli.{module}"), function))
        app(arguments, prog_name="occupancy-viewer")
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # which Typer ends with status 1
            _leave_quietly(0 if {"--help", "-h"} & set(arguments) else _BROKEN_PIPE)
        raise
    except InputError as error:
        _refuse(str(error))
    except BrokenPipeError:
        _leave_quietly(_BROKEN_PIPE)
    except OSError as error:
        _refuse(f"{error.filename or 'output'}: {error.strerror or error}")
    except Exception:
        # A fault of our own. Python's status for it, 1, would read as a regression.
        sys.excepthook(*sys.exc_info())
        sys.exit(_INTERNAL_ERROR)


def _refuse(message: str) -> NoReturn:
    from viewer.exports.text import printable

    print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(2)


def _leave_quietly(status: int) -> NoReturn:
    """The reader has all that it wants, as with `| head`."""
    sys.stdout = io.StringIO()  # or else Python would flush it once more, and complain
    sys.exit(status)


def _end_by_signal(number: int, _frame: object) -> None:
    """As the system would, but with no compiler left running and no copy of a source left behind."""
    from viewer.processes.process import end_all

    end_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


class _Closed(io.StringIO):
    def write(self, text: str) -> int:
        raise OSError(errno.EBADF, "is closed", "standard output")


def main() -> None:
    if sys.argv[1:2] == ["--child"]:
        from viewer.processes.children import run_child

        sys.exit(run_child(sys.argv[2:]))
    for number in (signal.SIGTERM, *filter(None, [getattr(signal, "SIGHUP", None)])):
        if signal.getsignal(number) is signal.SIG_DFL:  # nohup has its reasons
            signal.signal(number, _end_by_signal)
    # The window may have been started without them.
    sys.stdout, sys.stderr = sys.stdout or _Closed(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        # Redirected output is a file format, which must not depend on the locale or the system.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace", newline="\n")
    # Nearly all that a command allocates lives until it ends, so frequent collections, and one at exit, find nothing.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    run(sys.argv[1:])
