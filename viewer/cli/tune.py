"""The tune command: search for more waves, and time what it finds."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from viewer.cli import options as shared
from viewer.cli.inputs import chosen_kernels, compile_source, open_inputs, takes_open_options
from viewer.cli.options import OutputFormat
from viewer.cli.printing import print_entries, warn, warn_about
from viewer.compilers.settings import FAST_MATH, RESTRICT
from viewer.exports.text import printable
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name, short_name
from viewer.model.wording import some_of
from viewer.sessions.compiled import Compiled
from viewer.sessions.options import OpenOptions
from viewer.sessions.pipeline import arranged
from viewer.storage.atomic import write_atomically
from viewer.storage.recording import is_recording
from viewer.tuning.changes.attempts import Attempt
from viewer.tuning.search.outcome import TuneResult
from viewer.tuning.search.outcome_reports import outcome_entries, outcome_text
from viewer.tuning.search.rounds import MOST_BUILDS, USUAL_BUDGET, Findings, Wishes, search
from viewer.tuning.timing.holding import held_builds
from viewer.tuning.timing.replay import replayed_launches, why_no_replay
from viewer.tuning.timing.runs import FEWEST_RUNS, USUAL_RUNS, USUAL_TIME_LIMIT, Benchmark

_TIMING = "Timing"
_MOST_NAMED = 8


class Allowance(StrEnum):
    FAST = FAST_MATH
    NO_OVERLAP = RESTRICT


Over = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=A,B",
        help=(
            "Also vary a define, a constant or a template's argument. A name alone gets likely values. May "
            "repeat: the combinations are searched."
        ),
    ),
]
Where = Annotated[
    list[str] | None, Option(metavar="CONDITION", help="A restriction, such as 'A * B <= 8'. May repeat.")
]
Every = Annotated[bool, Option("--all", help="List and time every build, not only those that are worth keeping.")]
Allow = Annotated[
    list[Allowance] | None, Option(help="Also try a move that changes results, or assumes something. May repeat.")
]
Budget = Annotated[int, Option(metavar="N", min=2, max=MOST_BUILDS, help="The most builds for each kernel.")]
Profiles = Annotated[list[Path] | None, Option(metavar="PATH", help="A profile to take times from. May repeat.")]
Run = Annotated[
    str | None,
    Option(metavar="COMMAND", help="Your benchmark, which prints 'time: 1.23 ms'.", rich_help_panel=_TIMING),
]
Runs = Annotated[
    int, Option(metavar="N", min=FEWEST_RUNS, max=1000, help="Runs for each build.", rich_help_panel=_TIMING)
]
TimeLimit = Annotated[
    int, Option(metavar="SECONDS", min=1, max=86_400, help="The limit for one run.", rich_help_panel=_TIMING)
]
Curve = Annotated[
    bool, Option("--curve", help="Do not search, but time the kernel at fewer waves.", rich_help_panel=_TIMING)
]
Script = Annotated[
    Path | None,
    Option(metavar="FILE", help="Do not search, but write a benchmark for an OpenCL kernel.", rich_help_panel=_TIMING),
]


@takes_open_options
def tune(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A kernel source, or a project.")],
    options: OpenOptions,
    over: Over = None,
    where: Where = None,
    every: Every = False,
    allow: Allow = None,
    budget: Budget = USUAL_BUDGET,
    profile: Profiles = None,
    run: Run = None,
    runs: Runs = USUAL_RUNS,
    time_limit: TimeLimit = USUAL_TIME_LIMIT,
    curve: Curve = False,
    write_benchmark: Script = None,
    output: shared.Format = OutputFormat.TABLE,
) -> None:
    """Search for builds with more waves and no new spills, and time them with your benchmark."""
    if curve and not run and not is_recording(source):
        raise InputError("--curve needs --run, with the command that times the kernel")
    if (compiled := compile_source(source, options)) is None:
        raise InputError(f"{source}: tuning needs a kernel source")
    kernels = chosen_kernels(source, compiled, options)
    # Each search takes a while, so a whole name leaves out those that only contain it.
    kernels = [each for each in kernels if bare_name(each.name) == options.kernel] or kernels
    if write_benchmark:
        _write_benchmark(write_benchmark, compiled, kernels)
        return
    profiled = open_inputs(profile, OpenOptions()).kernels if profile else ()
    wishes = Wishes(budget, over or (), [each.value for each in allow or ()], where or ())
    outcomes: list[TuneResult] = []
    for kernel in kernels:
        outcome = _outcome(compiled, options, kernel, None if curve else wishes)
        is_timed = run or replayed_launches(outcome.base.made, kernel)
        if is_timed and not outcome.found.is_stopped and (every or len(outcome.builds) > 1 or len(kernels) == 1):
            outcome = _timed(outcome, Benchmark(run or "", runs, time_limit), every)
        _show("")
        if output is OutputFormat.TABLE:
            print(outcome_text(outcome, every), end="" if kernel is kernels[-1] else "\n", flush=True)
        outcomes.append(outcome)
        if outcome.found.is_stopped:
            break
    if output is not OutputFormat.TABLE:
        print_entries([entry for each in outcomes for entry in outcome_entries(each, profiled, every)], output)
        sys.stdout.flush()
        warn(sentence for each in outcomes for sentence in each.problems())
    warn(dict.fromkeys(filter(None, (why_no_replay(each.base.made, each.base.kernel) for each in outcomes if not run))))
    warn_about(kernels, compiled.session.warnings)


def _outcome(compiled: Compiled, options: OpenOptions, kernel: Kernel, wishes: Wishes | None) -> TuneResult:
    """With no wishes, the builds of a curve."""
    made = compiled.build_of(kernel)
    assert made
    own = [each for each in compiled.session.kernels if compiled.build_of(each) is made]
    neighbours = arranged(own, replace(options, kernel=None, devices=()))
    if wishes is None:
        base = Attempt((), made, kernel, {})
        return TuneResult(Findings(base, neighbours, budget=1), held_builds(base))

    def show(found: Findings) -> None:
        best = found.kept[-1]
        _show(f"{short_name(kernel.name)}: {found.builds} builds; best so far: {best.label}. Ctrl+C stops.")

    return TuneResult(search(made, kernel, neighbours, wishes, show))


def _timed(outcome: TuneResult, benchmark: Benchmark, every: bool) -> TuneResult:
    """Ctrl+C keeps the runs so far."""

    def keep(partly: TuneResult, done: float) -> None:
        nonlocal outcome
        outcome = partly
        _show(f"Timing: {round(100 * done)} %. Ctrl+C stops.")

    try:
        return outcome.timed(benchmark, keep, also=outcome.every_build if every else ())
    except KeyboardInterrupt:
        return replace(outcome, found=replace(outcome.found, is_stopped=True))


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(printable(progress)[:width].ljust(width), end="\r", file=sys.stderr, flush=True)


def _write_benchmark(path: Path, compiled: Compiled, kernels: Sequence[Kernel]) -> None:
    from viewer.tuning.timing.benchmark_script import benchmark_script

    if len(names := list(dict.fromkeys(short_name(each.name) for each in kernels))) > 1:
        raise InputError(f"a benchmark is for one kernel; choose from {some_of(names, _MOST_NAMED)} with --kernel")
    if path.exists():
        raise InputError(f"{path}: exists already, and may hold your changes; name a new file")
    made = compiled.build_of(kernels[0])
    assert made
    write_atomically(path, benchmark_script(made, kernels[0]).encode())
    print(printable(f"Wrote {path}. Set its sizes and arguments, then pass --run 'python {path}'."))
