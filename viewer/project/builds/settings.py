"""What a project says about its files: occupancy.toml, and the compile databases at or above them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from viewer.compilers.commands.command import Command, Descriptions, Recorded
from viewer.compilers.commands.command_lines import read_command, typed_words
from viewer.compilers.commands.flags import Flag, from_a_project
from viewer.compilers.locating import relative_to
from viewer.compilers.paths import real_path
from viewer.languages import find_language, languages
from viewer.languages.base import Language
from viewer.model.errors import InputError
from viewer.model.kernels.configurations import parse_argument
from viewer.project.builds.database import Database, read_database
from viewer.project.files.roots import databases_in, project_file_for, upwards
from viewer.storage.project_file import FileSettings, ProjectSettings, argument_texts, as_list, read_project_file


class Settings:
    def __init__(self, folder: Path, database: Path | None = None) -> None:
        self.file = project_file_for(folder)
        self.team = read_project_file(self.file) if self.file else ProjectSettings()
        self.warnings = [f"{self.file}: the key {key} is unknown, and was ignored." for key in self.team.unknown]
        self.gaps: list[str] = []
        self.databases: list[Database] = [read_database(database)] if database else []
        for path in () if database else (path for each in upwards(folder) for path in databases_in(each)):
            try:
                self.databases.append(read_database(path))
            except InputError as error:
                self.gaps.append(f"{error}. It was not used.")

    @property
    def paths(self) -> list[Path]:
        return [*filter(None, [self.file]), *(each.path for each in self.databases)]

    @property
    def descriptions(self) -> Descriptions:
        chosen = real_path(self.file.parent / self.team.build) if self.file and self.team.build else None
        if chosen and not chosen.is_file():
            raise InputError(f"{self.file}: build names {self.team.build}, which is not a file")
        return Descriptions(tuple(Recorded(each.path) for each in self.databases), chosen)

    def names(self, path: Path, pattern: str) -> bool:
        """A pattern names a file, or a folder above it."""
        assert self.file
        name, pattern = relative_to(self.file.parent, path), pattern.replace("\\", "/").removeprefix("./").rstrip("/")
        patterns = {pattern, pattern.replace("**/", ""), f"{pattern}/*"}
        return pattern in (name, ".") or any(fnmatchcase(name, each) for each in patterns)

    def unmatched(self, patterns: Sequence[str], paths: Sequence[Path], folder: Path) -> list[str]:
        """Those that name none of the folder's sources, although they point into it."""
        assert self.file
        inside = [each for each in patterns if (self.file.parent / each).is_relative_to(folder)]
        return [each for each in inside if not any(self.names(path, each) for path in paths)]

    def _own(self, path: Path) -> list[FileSettings]:
        return [each for pattern, each in self.team.files.items() if self.names(path, pattern)]

    def flags_for(self, path: Path) -> tuple[Flag, ...]:
        """The team's, with paths that start at their file."""
        if self.file is None:
            return ()
        lists = [self.team.flags, *(each.flags for each in self._own(path))]
        try:
            words = [word for each in lists for word in (typed_words(each) if isinstance(each, str) else each)]
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from error
        return from_a_project(read_command(words).flags, self.file.parent)

    def value_for(self, path: Path, key: str) -> Any:
        """That of the last table which has the key."""
        values = (getattr(each, key) for each in reversed((self.team, *self._own(path))))
        return next((each for each in values if each is not None), None)

    def instances_for(self, path: Path) -> list[str]:
        return [*self.team.instances, *(instance for each in self._own(path) for instance in each.instances)]

    def arguments_for(self, path: Path) -> tuple[str, ...]:
        tables = [self.team.arguments, *(each.arguments for each in self._own(path))]
        try:
            return tuple(parse_argument(each) for table in tables for each in argument_texts(table))
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from error

    def language_for(self, path: Path, command: Command | None) -> Language | None:
        if keys := [each.language for each in self._own(path) if each.language]:
            try:
                return find_language(keys[-1])
            except InputError as error:
                raise InputError(f"{self.file}: {error}") from error
        words = (command.language, command.program) if command else ()
        return next((each for word in words for each in languages() if word in each.compiler_names), None)

    @property
    def all_instances(self) -> list[str]:
        return [*self.team.instances, *(instance for each in self.team.files.values() for instance in each.instances)]

    @property
    def device_names(self) -> list[str]:
        return as_list(self.team.devices)
