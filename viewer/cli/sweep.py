"""The sweep command: build a source under each register cap, or with each value of a define."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from viewer.cli import options as shared
from viewer.cli.inputs import compile_source, installing_if_needed, open_inputs, takes_open_options
from viewer.cli.options import OutputFormat
from viewer.cli.printing import print_entries, warn_about
from viewer.compilers.request import Build
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import merge_kernels
from viewer.sessions.compiled import Compiled
from viewer.sessions.launches import launched_kernels
from viewer.sessions.options import OpenOptions, named, no_such_kernel
from viewer.tuning.sweeps import reports
from viewer.tuning.sweeps.combinations import Axis, combined_variants, define_sets, parse_axes
from viewer.tuning.sweeps.sweep import Point
from viewer.tuning.sweeps.sweep import sweep as build_all

_OVER_HELP = (
    "What to vary: max-registers[=N,...] (the default), group-size[=N,...], wave-size, compiler, or a define such as "
    "TILE=8,16,32. Repeat it to build every combination, up to 256 for a kernel."
)


@takes_open_options
def sweep(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A kernel source.")],
    options: OpenOptions,
    over: Annotated[list[str] | None, Option(metavar="WHAT", help=_OVER_HELP)] = None,
    profile: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A profile to take each build's time from. May repeat.")
    ] = None,
    output: shared.Format = OutputFormat.TABLE,
) -> None:
    """Recompile under each useful register cap, or over a define, the group size, the wave size or the compilers."""
    axes = parse_axes(over or ["max-registers"])
    compiled = _starting_point(source, options, axes)
    profiled = open_inputs(profile, OpenOptions()).kernels if profile else ()
    points: list[Point] = []

    def launch(made: Build) -> list[Kernel]:
        kernels = named(launched_kernels(compiled.project, made), options.kernel)
        return list(merge_kernels(replace(options, devices=()).applied_to(kernels)))  # each is on its GPU already

    for made in (each for each in compiled.builds if named(each.kernels, options.kernel)):
        request = made.request.with_options(
            max_registers=options.build.max_registers or made.request.options.max_registers
        )
        variants = installing_if_needed(partial(combined_variants, request, axes, launch))
        points += installing_if_needed(partial(build_all, request, variants, _show_progress, launch=launch))
    if not any(point.kernels for point in points):
        errors = [point.error for point in points if point.error]
        raise InputError(errors[0]) if errors else no_such_kernel(source.name, options.kernel)
    if output is OutputFormat.TABLE:
        sys.stdout.write(reports.sweep_text(points, profiled))
    else:
        print_entries(reports.sweep_entries(points, profiled), output)
    sys.stdout.flush()
    failures = [f"{point.label}: {point.error}" for point in points if point.error]
    warn_about([kernel for point in points for kernel in point.kernels], failures)


def _starting_point(source: Path, options: OpenOptions, axes: Sequence[Axis]) -> Compiled:
    """The first build that works. A source may need the defines that are swept, and may refuse some values."""
    errors = []
    for defines in define_sets(axes):
        build = replace(options.build, max_registers=None, defines=(*options.build.defines, *defines))
        try:
            compiled = compile_source(source, replace(options, build=build))
        except InputError as error:
            errors.append(error)
            continue
        if compiled is None:
            raise InputError(f"{source}: a sweep needs a kernel source")
        return compiled
    raise errors[0]


def _show_progress(point: Point) -> None:
    if sys.stderr.isatty():
        print(reports.point_line(point), file=sys.stderr)
