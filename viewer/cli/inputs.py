"""Opening a command's inputs, and installing a compiler when a source needs one."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from typer import Context

from viewer.cli import options as shared
from viewer.cli.options import OPTION_ORDER
from viewer.exports.text import printable
from viewer.languages import find_language
from viewer.model.consent import Consent
from viewer.readers.numbers import parse_group_size
from viewer.storage.devices import find_device
from viewer.storage.interpreters import interpreter_at

if TYPE_CHECKING:
    from viewer.compilers.install.offers import Offer
    from viewer.model.kernels.kernel import Kernel
    from viewer.model.kernels.session import Session
    from viewer.sessions.compiled import Compiled
    from viewer.sessions.options import OpenOptions
    from viewer.sessions.sources import CompileOptions

_Result = TypeVar("_Result")


def _open_options(
    context: Context,
    kernel: shared.KernelFilter = None,
    device: shared.Devices = None,
    group_size: shared.GroupSize = None,
    dynamic_lds: shared.DynamicLds = None,
    lds_per_thread: shared.LdsPerThread = None,
    launch: shared.Launches = None,
    wave_size: shared.WaveSize = None,
    mode: shared.ModeOption = None,
    define: shared.Defines = None,
    include: shared.Includes = None,
    max_registers: shared.MaxRegisters = None,
    flag: shared.Flags = None,
    flags: shared.FlagStrings = None,
    compiler: shared.Compiler = None,
    language: shared.LanguageKey = None,
    instantiate: shared.Instances = None,
    sources: shared.WithSources = False,
    run_python: shared.RunPython = False,
    run_build: shared.RunBuild = False,
    argument: shared.Arguments = None,
    python: shared.Python = None,
) -> "OpenOptions":
    from viewer.model.build_options import BuildOptions, targets_in
    from viewer.model.kernels.configurations import parse_argument
    from viewer.sessions.options import OpenOptions, parse_launch

    given = {
        "define": ([f"-D{each}"] for each in define or ()),
        "include": ([f"-I{Path(each).absolute()}"] for each in include or ()),
        "flag": ([each] for each in flag or ()),
        "flags": map(_typed_flags, flags or ()),
    }
    # A -D or -I that follows a flag keeps its place among the flags.
    order = [name for name in context.meta[OPTION_ORDER] if name in given]
    first = list(takewhile(lambda name: name in ("define", "include"), order))
    words = [next(given[name]) for name in order]
    return OpenOptions(
        devices=tuple(dict.fromkeys(map(find_device, device or ()))),
        group_size=None if group_size is None else parse_group_size(group_size),
        dynamic_lds=dynamic_lds,
        lds_per_thread=lds_per_thread,
        launches=tuple(parse_launch(*each.rpartition("=")[::2]) for each in launch or ()),
        kernel=kernel,
        with_sources=sources,
        consent=Consent(any_python=run_python, any_build=run_build, interpreter=python and interpreter_at(python)),
        build=BuildOptions(
            compiler=compiler,
            targets=targets_in(device or ()),
            defines=tuple((define or [])[: first.count("define")]),
            include_dirs=tuple(str(Path(each).absolute()) for each in (include or [])[: first.count("include")]),
            extra_flags=tuple(word for each in words[len(first) :] for word in each),
            language=find_language(language).key if language else None,
            instances=tuple(instantiate or ()),
            arguments=tuple(map(parse_argument, argument or ())),
            wave_size=wave_size,
            mode=mode.value if mode else None,
            max_registers=max_registers,
        ),
    )


def takes_open_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all the shared options, which it receives as its one parameter `options`."""
    common = inspect.signature(_open_options).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]

    @wraps(command)
    def with_options(**values: Any) -> None:
        options = _open_options(**{name: values.pop(name) for name in common})
        command(options=options, **values)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *common.values())]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def _typed_flags(text: str) -> list[str]:
    from viewer.compilers.commands.command_lines import typed_flags

    return list(typed_flags(text))


def open_inputs(paths: Sequence[Path], options: "OpenOptions", **how: Any) -> "Session":
    """The further keywords are those of `CompileOptions`."""
    from viewer.sessions.pipeline import open_paths

    return open_paths(paths, options, compile=lambda path, _, given: compile_here(path, options, replace(given, **how)))


def compile_source(path: Path, options: "OpenOptions") -> "Compiled | None":
    """None for something that is read and not compiled."""
    from viewer.sessions.inputs import STANDARD_INPUT, read_input
    from viewer.sessions.sources import CompileOptions

    if path == STANDARD_INPUT or not read_input(path, options).is_compiled(options):
        return None
    return compile_here(path, options, CompileOptions()).usable()


def chosen_kernels(source: Path, compiled: "Compiled", options: "OpenOptions") -> "Sequence[Kernel]":
    """Those that --kernel names, with the launch that was given."""
    from viewer.sessions.options import no_such_kernel
    from viewer.sessions.pipeline import arranged

    if not (kernels := arranged(compiled.session.kernels, options)):
        raise no_such_kernel(source.name, options.kernel)
    return kernels


def compile_here(path: Path, options: "OpenOptions", how: "CompileOptions") -> "Compiled":
    """In a terminal: it shows its progress, and installs what is missing."""
    from viewer.compilers.install.download import install_if_possible
    from viewer.sessions.sources import compile_project

    def compile() -> "Compiled":
        with _showing_progress(replace(how, provide=install_if_possible)) as shown:
            return compile_project(path, options, shown)

    return installing_if_needed(compile)


@contextmanager
def _showing_progress(how: "CompileOptions") -> "Iterator[CompileOptions]":
    if not sys.stderr.isatty():
        yield how
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}{task.fields[count]}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading the project", count="")
        yield replace(
            how,
            on_step=lambda step: bar.update(task, description=printable(step)),
            on_progress=lambda partly: bar.update(task, count=f" ({len(partly.units)} of {partly.expected} built)"),
        )


def installing_if_needed(compile: Callable[[], _Result]) -> _Result:
    from viewer.compilers.install.offers import MissingCompilerError

    installed: list[Offer] = []
    while True:
        try:
            return compile()
        except MissingCompilerError as missing:
            if missing.offer in installed:
                raise
            install_with_progress(missing.offer)
            installed.append(missing.offer)


def install_with_progress(offer: "Offer") -> None:
    from rich.console import Console
    from rich.progress import Progress

    from viewer.compilers.install.download import install

    print(f"Installing {offer.label} from {offer.origin} ({offer.download_bytes / 1e6:,.0f} MB)", file=sys.stderr)
    console = Console(stderr=True, markup=False)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        install(offer, lambda done, stage: bar.update(task, completed=done, description=stage))
