"""One compiler at work on one request: its inputs, its private folder, the programs run there, and their output."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from viewer.compilers.commands.flags import Flag, Flags
from viewer.compilers.diagnostics import parse_diagnostics
from viewer.compilers.inputs.includes import Includes, follow_includes
from viewer.compilers.inputs.source_text import encoded, header_bytes, source_text, without_false_continuations
from viewer.compilers.inputs.staging import Stage
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest, Diagnostic, flags_of
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.notes import Note
from viewer.processes import process
from viewer.processes.children import call_child
from viewer.processes.pool import on_a_core
from viewer.processes.short_names import ascii_path

TIME_LIMIT_VARIABLE = "OCCUPANCY_VIEWER_TIME_LIMIT"
DEPENDENCY_FILE = "dependencies.d"
_TIME_LIMIT_SECONDS = 120
_WHILE_BUSY_SECONDS = 3600
_ENTRY = "occupancy_viewer_entry"
_INCLUDED_FROM_ENTRY = re.compile(rf"^(?:In file included| +) from (?:\./)?{_ENTRY}\.\w+:\d+[:,]\n", re.MULTILINE)
_CRASH_SIGNS = (
    "\nStack dump:",
    "frontend command failed due to signal",
    "died due to signal",
    "LLVM ERROR: out of memory",
)


class CompileError(Exception):
    """A program refused the source. Its log says why, unless a cause is given here."""


class Inputs(NamedTuple):
    """A request's files and flags as they are right now."""

    text: str
    flags: Flags
    includes: Includes

    @property
    def contents(self) -> tuple[bytes, ...]:
        """Of the source and the user's headers."""
        return self.text.encode(errors="replace"), *self.includes.contents.values()

    def mention(self, pattern: re.Pattern[bytes]) -> bool:
        return any(map(pattern.search, self.contents))

    def with_flags(self, flags: Iterable[Flag]) -> "Inputs":
        """In place of its own."""
        return self._replace(flags=replace(self.flags, ordered=tuple(flags)))

    def texts(self, path: Path) -> dict[Path, str]:
        """The source at this path and the user's headers, by real path."""
        headers = {
            each: data.decode(errors="replace").replace("\r\n", "\n") for each, data in self.includes.contents.items()
        }
        return {real_path(path): self.text} | {each: text for each, text in headers.items() if each != real_path(path)}

    @classmethod
    def of(cls, request: BuildRequest) -> "Inputs":
        text, flags = source_text(request), flags_of(request)
        if suffixes := request.language.script_suffixes:  # what it imports is known only once it has run
            others = (path for path in request.texts if path != real_path(request.path) and path.suffix in suffixes)
            return cls(text, flags, Includes({path: encoded(request.texts[path]) for path in others}, complete=False))
        if not request.language.has_preprocessor:
            return cls(text, flags, Includes())
        return cls(text, flags, follow_includes(request.path, text, flags, request.texts))


@dataclass
class Compilation:
    request: BuildRequest
    toolchain: Toolchain
    inputs: Inputs
    cancel: threading.Event | None
    # Set where an option applies to some kernels only, from a build without it. They are told apart by name,
    # since the symbols that nvcc makes for an anonymous namespace differ from one build to the next.
    capped: Kernel | None = None
    bounded: dict[str, Kernel] = field(default_factory=dict)

    # What a back end leaves here is cached with its output.
    log: str = ""
    notes: list[Note] = field(default_factory=list)
    own_flags: list[str] = field(default_factory=list)  # as shown: those of the back end's that decide the result
    facts: dict[str, Any] = field(default_factory=dict)  # JSON

    consulted: list[str] = field(default_factory=list)  # further paths whose state decides the output, absent ones too
    named_folders: list[str] = field(default_factory=list)  # through which an inner step found its headers
    is_repeatable: bool = True  # False where the output may depend on something that we cannot know
    stage: Stage = field(init=False)

    @property
    def device(self) -> Device:
        assert self.request.device
        return self.request.device

    @property
    def flags(self) -> Flags:
        return self.inputs.flags

    @property
    def unit_tag(self) -> int:
        """Tells its names from another unit's."""
        return crc32(os.fsencode(real_path(self.request.path)))

    @property
    def file_cap(self) -> int | None:
        """The cap, if it is for every kernel."""
        return None if self.capped else self.request.options.max_registers

    def add_flags(self, *flags: Flag) -> None:
        self.inputs = self.inputs.with_flags((*self.flags.ordered, *flags))

    def header(self, path: Path) -> bytes:
        """As it is built, also where only the compiler found it."""
        return self.inputs.includes.contents.get(path) or header_bytes(path)

    @contextmanager
    def staged(self) -> Iterator[None]:
        """Headers are read where they lie, unless one has a text of its own: then all are copied, to find it."""
        source, headers = real_path(self.request.path), self.inputs.includes.contents
        cleaned = {path: without_false_continuations(data) for path, data in headers.items()}
        has_own_text = cleaned != headers or not headers.keys().isdisjoint((source, *self.request.texts))
        # On Windows, NVRTC opens only paths that the code page can spell. Not every drive has short names.
        needs_plain_paths = os.name == "nt" and not all(str(ascii_path(each)).isascii() for each in headers)
        copies = cleaned if has_own_text or needs_plain_paths else {}
        with process.private_folder() as folder:
            self.stage = Stage(folder, source, copies | {source: encoded(self.inputs.text + "\n")})
            self.stage.copy_links(self.inputs.includes.links if copies else {})
            self.stage.write_empty(self.request.unit.empty_headers)
            yield

    def entry(self, suffix: str, prelude: str = "") -> str:
        """The file to compile: the prelude, then any forced headers, then the source."""
        includes = self.stage.include_lines((*self.flags.forced_includes, real_path(self.request.path)))
        return self.stage.write(_ENTRY + suffix, prelude + includes)

    def read(self, name: str) -> bytes:
        try:
            return (self.stage.folder / name).read_bytes()
        except FileNotFoundError:
            raise CompileError("the compiler wrote no output; an extra flag may prevent it") from None

    def read_text(self, name: str) -> bytes:
        """With \\n line ends, which compilers on Windows do not write."""
        return self.read(name).replace(b"\r\n", b"\n")

    def run(self, command: Sequence[str | Path]) -> None:
        finished = self._finished(command)
        self.log += self._shown(finished.output)
        if finished.status:
            raise CompileError

    def output_of(self, command: Sequence[str | Path]) -> str | None:
        """What a tool prints, which stays out of the log. None if it fails."""
        finished = self._finished(command)
        return None if finished.status else self._shown(finished.output)

    def _finished(self, command: Sequence[str | Path]) -> process.Finished:
        with on_a_core(self.cancel):
            finished = process.run(
                command,
                folder=self.stage.folder,
                time_limit=time_limit(),
                cancel=self.cancel,
                limit_memory=True,
                while_busy=0 if os.environ.get(TIME_LIMIT_VARIABLE) else _WHILE_BUSY_SECONDS,
            )
        if finished.has_crashed or (finished.status and any(sign in finished.output for sign in _CRASH_SIGNS)):
            raise process.CrashError("crashed")
        return finished

    def call(self, child: str, arguments: Mapping[str, Any], environment: Mapping[str, str]) -> Any:
        """The child's result has `log` and `built`."""
        with on_a_core(self.cancel):
            result = call_child(
                child,
                arguments,
                folder=self.stage.folder,
                time_limit=time_limit(),
                cancel=self.cancel,
                environment=environment,
            )
        self.log += self._shown(result["log"])
        if not result["built"]:
            raise CompileError
        return result

    def _shown(self, output: str) -> str:
        text = _INCLUDED_FROM_ENTRY.sub("", self.stage.real_text(output, self.request.path))
        return re.sub(rf'"{_ENTRY}\.\w+"', lambda _: f'"{self.request.path}"', text)

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return parse_diagnostics(self.log, self.request.path)


def time_limit() -> float:
    text = os.environ.get(TIME_LIMIT_VARIABLE) or str(_TIME_LIMIT_SECONDS)
    if not (text.isdecimal() and len(text) < 7 and int(text)):
        raise InputError(f"{TIME_LIMIT_VARIABLE} is a whole number of seconds, not {text!r}")
    return int(text)
