"""occupancy.toml: a project's GPUs, sources, flags, instances, launches and arguments, for its team."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from viewer.model.errors import InputError
from viewer.storage.encoding import text_of

PROJECT_FILE = "occupancy.toml"
PROJECT_FILE_VERSION = 1
SIZE_LIMIT = 4 << 20


Amount = Annotated[int, Meta(ge=0, lt=2**31)]
Value = str | int | float | bool
Arguments = dict[str, Value | dict[str, Value]]  # as for --argument; a table holds those of one kernel


class FileSettings(Struct):
    flags: list[str] | str = []
    instances: list[str] = []
    language: str | None = None
    max_registers: Amount | None = None
    group_size: int | str | None = None
    dynamic_lds: Amount | None = None
    lds_per_thread: Amount | None = None
    arguments: Arguments = {}


class ProjectSettings(Struct):
    version: int = PROJECT_FILE_VERSION
    devices: list[str] | str = []
    build: str | None = None  # the build file to read, whose reading is then taken as right
    sources: list[str] | str = []  # patterns, from the file's folder
    flags: list[str] | str = []
    instances: list[str] = []
    max_registers: Amount | None = None
    group_size: int | str | None = None  # for the kernels that `launches` does not name
    dynamic_lds: Amount | None = None
    lds_per_thread: Amount | None = None
    launches: dict[str, str | int | list[str | int]] = {}  # by kernel, as for --launch
    arguments: Arguments = {}
    files: dict[str, FileSettings] = {}  # by pattern
    unknown: list[str] = []  # keys of the file that mean nothing here


def as_list(value: list[str] | str) -> list[str]:
    return [value] if isinstance(value, str) else value


def argument_texts(table: Arguments) -> Iterator[str]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from (f"{name}.{key}={each}" for key, each in value.items())
        else:
            yield f"{name}={value}"


def read_project_file(path: Path) -> ProjectSettings:
    try:
        table = {key.lower(): value for key, value in tomllib.loads(_text(path)).items()}
        if isinstance(version := table.get("version"), int) and version > PROJECT_FILE_VERSION:
            raise InputError(
                f"{path}: has version {version}, and this release reads up to {PROJECT_FILE_VERSION}; upgrade to use it"
            )
        settings = msgspec.convert(table | {"unknown": []}, ProjectSettings)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
    settings.unknown = [key for key in table if key not in ProjectSettings.__struct_fields__]
    for name, own in table.get("files", {}).items():
        settings.unknown += [f"files.{name}.{key}" for key in own if key not in FileSettings.__struct_fields__]
    return settings


def _text(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > SIZE_LIMIT:
        raise InputError(f"{path}: is not a file of at most {SIZE_LIMIT >> 20} MiB")
    return text_of(path.read_bytes())


def updated_text(path: Path, changes: Mapping[str, Any]) -> str:
    """Tables are merged, and all that the changes do not name stays, comments included."""
    import tomlkit

    def merge(table: Any, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            if isinstance(value, Mapping) and key in table:
                merge(table[key], value)
            elif value or value == 0:
                table[key] = value

    if path.exists():
        read_project_file(path)  # one that is damaged or newer is left alone
    document = tomlkit.parse(_text(path) if path.exists() else "")
    merge(document, {"version": PROJECT_FILE_VERSION, **changes})
    return tomlkit.dumps(document)
