"""The pin command: hold a kernel down at so many waves."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from viewer.cli import options as shared
from viewer.cli.inputs import compile_source, open_inputs, takes_open_options
from viewer.cli.options import OutputFormat, amount
from viewer.cli.printing import print_entries, warn_about
from viewer.languages import find_language
from viewer.model.errors import InputError
from viewer.model.kernels.session import Session
from viewer.sessions.options import OpenOptions
from viewer.sessions.typed_numbers import make_kernel
from viewer.tuning.sweeps import pins


@takes_open_options
def pin(
    waves: Annotated[float, Option(metavar="N", help="Waves per CU (NVIDIA: warps per SM) to hold the kernel at.")],
    options: OpenOptions,
    path: Annotated[
        Path | None, Argument(metavar="PATH", help="A profile, folder, source, binary or log; none for typed numbers.")
    ] = None,
    registers: Annotated[int | None, amount("--registers", "Registers per thread, in place of PATH.")] = None,
    lds: Annotated[int | None, amount("--lds", "LDS or shared memory per group, with --registers.", "BYTES")] = None,
    output: shared.Format = OutputFormat.TABLE,
) -> None:
    """Say how to hold a kernel down at N waves per CU. With a source, recompile to confirm."""
    if not 0 < waves < 10_000:
        raise InputError(f"--waves: {waves:g} is not a count of waves per CU")
    if (path is None) == (registers is None) or (path and lds is not None):
        raise InputError("give either a PATH, or --device, --registers and --group-size (and --lds)")
    session = open_inputs([path], options) if path else _typed(options, registers or 0, lds or 0)
    chosen = find_language(options.build.language) if options.build.language else None
    compiled = compile_source(path, options) if path and any(each.source_language for each in session.kernels) else None
    results, failures = [], []
    for kernel in session.kernels:
        made = compiled.build_of(kernel) if compiled else None
        try:
            results.append(pins.pin_result(kernel, waves, made.request if made else None, chosen))
        except InputError as error:
            failures.append(f"{path}: {error}" if path else str(error))
    if results:
        if output is OutputFormat.TABLE:
            sys.stdout.write("\n".join(map(pins.pin_text, results)))
        else:
            print_entries([pins.pin_entry(result) for result in results], output)
        sys.stdout.flush()
        warn_about([result.pin.kernel for result in results], session.warnings)
    if failures:
        others = f" {len(failures) - 1:,} more cannot be held there either." if len(failures) > 1 else ""
        hint = " --kernel picks one kernel." if len(session.kernels) > 1 else ""
        raise InputError(f"{failures[0]}{others}{hint}")


def _typed(options: OpenOptions, registers: int, lds: int) -> Session:
    if not options.devices or options.group_size is None:
        raise InputError("--registers needs --device and --group-size")
    make = partial(make_kernel, wave_size=options.build.wave_size, mode=options.build.mode)
    kernels = [make(each, registers=registers, lds=lds, group_size=options.group_size) for each in options.devices]
    return Session(kernels=tuple(replace(options, devices=()).applied_to(kernels)))
