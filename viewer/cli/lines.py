"""The lines command: live registers for each source line, or each instruction."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from viewer.cli import options as shared
from viewer.cli.inputs import chosen_kernels, compile_source, takes_open_options
from viewer.cli.options import OutputFormat
from viewer.cli.printing import warn_about
from viewer.exports.documents import csv_text, json_text
from viewer.model.errors import InputError
from viewer.sessions.options import OpenOptions
from viewer.tuning.registers.pressure import peak_sentence, register_pressure
from viewer.tuning.registers.reports import pressure_entry, pressure_text


@takes_open_options
def lines(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A kernel source, or a project.")],
    options: OpenOptions,
    assembly: Annotated[bool, Option("--assembly", help="Show each instruction, not each source line.")] = False,
    output: shared.Format = OutputFormat.TABLE,
) -> None:
    """Print the live registers for each source line, and what is live at the peak."""
    if (compiled := compile_source(source, options)) is None:
        raise InputError(f"{source}: live registers need a kernel source")
    kernels = chosen_kernels(source, compiled, options)
    found = [(made, register_pressure(made, kernel)) for kernel in kernels if (made := compiled.build_of(kernel))]
    if not assembly and not any(pressure.listing.has_live for _, pressure in found):
        raise InputError(f"{source}: {peak_sentence(found[0][1])} --assembly prints the code alone.")
    entries = [pressure_entry(made, pressure, assembly) for made, pressure in found]
    if output is OutputFormat.TABLE:
        sys.stdout.write("\n".join(pressure_text(made, pressure, assembly) for made, pressure in found))
    elif output is OutputFormat.JSON:
        sys.stdout.write(json_text(kernels=entries))
    else:
        rows = [
            {"name": each["name"], "device": each["device"]} | row
            for each in entries
            for row in each["assembly" if assembly else "lines"]
        ]
        sys.stdout.write(csv_text([list(rows[0]), *(list(row.values()) for row in rows)] if rows else []))
    sys.stdout.flush()
    warn_about(kernels, compiled.session.warnings)
