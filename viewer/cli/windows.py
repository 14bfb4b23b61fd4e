"""The commands that use Qt, which they import only when run."""

import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from viewer.cli import options as shared
from viewer.cli.inputs import open_inputs, takes_open_options
from viewer.cli.printing import warn, warn_about
from viewer.model.errors import InputError
from viewer.model.kernels.names import short_name
from viewer.model.occupancy.cautions import warnings

if TYPE_CHECKING:
    from viewer.sessions.options import OpenOptions


def prepare_for_window() -> None:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, names)):
        raise InputError("there is no display to open a window on; `report` and `plot` work without one")
    # Both only slow the imports down: the window collects garbage itself, and does no linear algebra.
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from viewer.gui.qt_import import import_qt

    import_qt()


@takes_open_options
def open_window(
    options: "OpenOptions",
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Files or folders to open.")] = None,
    example: Annotated[bool, Option("--example", help="Open the bundled example session.")] = False,
) -> None:
    """Open the window. This is what runs when no command is given."""
    if paths and not paths[0].exists() and paths[0].name == str(paths[0]) and paths[0].name.isalpha():
        raise InputError(f"{paths[0]}: no such file, folder or command; see --help")
    prepare_for_window()
    from viewer.gui.application import run

    run(paths or [], options, example)


@takes_open_options
def plot(
    path: shared.OnePath,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .png or .svg file to write.")],
    options: "OpenOptions",
    dark: Annotated[bool, Option("--dark", help="Draw on a dark background.")] = False,
) -> None:
    """Draw a kernel's panels to a file, with no display needed."""
    if output.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"{output}: the output must end in .png or .svg")
    session = open_inputs([path], options)
    known = [kernel for kernel in session.kernels if kernel.device and kernel.registers is not None]
    if not known:
        causes = " ".join(warnings(session.kernels[0]))
        raise InputError(f"{path}: no kernel has a known occupancy, so there is nothing to draw. {causes}")
    kernel = max(known, key=lambda each: (each.name == options.kernel, each.time_ns or 0))
    if len(session.kernels) > 1:
        warn([f"Drawing {short_name(kernel.name)}, one of {len(session.kernels):,} kernels; --kernel picks another."])
    warn_about([kernel], session.warnings)
    from viewer.gui.application import plot_to_file

    plot_to_file(kernel, output, dark)
