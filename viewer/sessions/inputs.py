"""What kind of input a path is: one to read, one to compile, or a folder with both."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from viewer.languages import language_by_suffix
from viewer.languages.recognition import PYTHON_SUFFIXES, is_code
from viewer.model.errors import InputError, UnknownFormatError
from viewer.model.kernels.session import Session
from viewer.readers.input_file import InputFile, Progress, no_progress
from viewer.readers.registry import ACCOUNTS, BUILD_PRODUCTS, read_file, read_path, read_stream
from viewer.sessions.options import OpenOptions
from viewer.storage.recording import is_recording

STANDARD_INPUT = Path("-")
WORKSPACE_SUFFIX = ".occupancy-workspace"
PROJECT_NAMES = ("compile_commands.json", "occupancy.toml")


class Input(NamedTuple):
    session: Session | None = None  # what was read
    has_sources: bool = False

    def is_compiled(self, options: OpenOptions) -> bool:
        """Beside a profile, sources wait for the user's word."""
        return self.has_sources and (self.session is None or options.with_sources)


def read_input(
    path: Path, options: OpenOptions | None = None, progress: Progress = no_progress, data: bytes | None = None
) -> Input:
    """`data` is pasted or piped text, which `path` names. Only reading can tell what most files and folders are."""
    options = options or OpenOptions()
    if data is not None:
        return Input(read_file(InputFile(path, data), progress))
    if path == STANDARD_INPUT:
        return read_input(Path("standard input"), options, progress, standard_input())
    if is_workspace(path):
        from viewer.sessions.workspaces import workspace_session

        return Input(workspace_session(path))
    if is_source_by_name(path):
        return Input(has_sources=True)
    if path.is_dir() and (names := _source_names(path)) and _holds_sources(path, None):
        return _folder_with_sources(path, names, options, progress)
    try:
        return Input(read_path(path, progress))
    except InputError:
        if not path.is_dir() and _holds_sources(path, options.build.language):
            return Input(has_sources=True)
        raise


def _folder_with_sources(folder: Path, names: Sequence[Path], options: OpenOptions, progress: Progress) -> Input:
    """A project is its sources. Only a profile comes before them, and not beside a file that lists them."""
    is_root = any((folder / each).exists() for each in PROJECT_NAMES)
    if is_root and not options.with_sources:
        return Input(has_sources=True)
    # A compiler's cache keeps PTX or generated Python beside its binaries.
    own = [each for each in names if each.suffix.lower() not in PYTHON_SUFFIXES]
    is_written = any(language is None or language.has_preprocessor for language in map(language_by_suffix, own))
    try:
        return Input(read_path(folder, progress, (*ACCOUNTS, *(BUILD_PRODUCTS if is_written else ()))), True)
    except UnknownFormatError:
        return Input(has_sources=True)


def _source_names(folder: Path) -> list[Path]:
    """By names alone, which spares most folders of profiles the import of all that compiles."""
    from viewer.project.files.tree import listed_files

    return [path for path in map(Path, listed_files(folder)) if is_code(path) or path.name in PROJECT_NAMES]


def _holds_sources(path: Path, language: str | None) -> bool:
    from viewer.project.units import holds_sources

    return holds_sources(path, language)


def is_workspace(path: Path) -> bool:
    return path.suffix.lower() == WORKSPACE_SUFFIX and not path.is_dir()


def is_source_by_name(path: Path) -> bool:
    return (is_code(path) or path.name in PROJECT_NAMES or is_recording(path)) and not path.is_dir()


def standard_input() -> bytes:
    if sys.stdin is None:
        raise InputError("standard input: is closed")
    return read_stream(sys.stdin.buffer, "standard input")
