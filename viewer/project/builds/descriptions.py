"""A source's commands, from whatever describes its build."""

import re
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from os.path import normcase
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.commands.command import Command, Descriptions, Place
from viewer.compilers.commands.flags import Flag
from viewer.model.errors import InputError
from viewer.project.builds.database import read_database
from viewer.project.builds.doubts import entry_command, stated_flags, with_differences
from viewer.project.builds.reading import Entry, Guess, Kind, Reading
from viewer.project.files.tree import Tree
from viewer.storage.stamps import stamp_of

# Where several list a file, the first is used, and the others can raise a doubt.
KINDS = ("ninja", "python", "cmake", "make", "visual_studio", "scripts")
_GUESSES = 5
_PREFIX = r"(?:\w+_)?"
_EXTRAS = r"(?:TEST|EXAMPLE|BENCH|SAMPLE)\w*"
# Whoever builds a kernel that is off by default turns on the option with its language's name.
_SWITCHES = [
    re.compile(rf"(?!.*(?:NO|DISABLE|WITHOUT|SKIP)_){_PREFIX}(?:{names})(?:_ENABLED?|_ON|_SUPPORT)?", re.IGNORECASE)
    for names in ("CUDA|GPU", f"CUDA|GPU|{_EXTRAS}", f"HIP|ROCM|{_EXTRAS}")
]
_MOST_REMEMBERED = 256
_remembered: dict[tuple[Path, int, object], tuple[Reading, list[object]]] = {}


class Description(NamedTuple):
    kind: Kind
    path: Path


class _Listing(NamedTuple):
    description: Description
    commands: list[Command]
    is_default: bool


@lru_cache(maxsize=1)
def kinds() -> list[Kind]:
    return [import_module(f"viewer.project.builds.kinds.{each}").KIND for each in KINDS]


class Builds:
    """Thread-safe. Each description is read once, when a source asks for it."""

    def __init__(self, sources: Descriptions, tree: Tree) -> None:
        self.sources, self.tree = sources, tree
        self.consulted: set[Path] = set()
        self.problems: dict[Path, str] = {}
        self._in_folder: dict[Path, list[Description]] = {}
        self._readings: dict[tuple[Path, int, object], Reading | None] = {}
        self._commands: dict[tuple[object, ...], Command] = {}
        self._lock = threading.RLock()

    def recorded(self, path: Path) -> list[Command]:
        """Those that a real build wrote down. Raises InputError."""
        for database, basis, description in self.sources.databases:
            if found := read_database(database).commands_for(path):
                origin = Place(description or database)
                return [replace(each, basis=basis, origin=origin, description=description) for each in found]
        return []

    def commands_for(self, path: Path) -> list[Command]:
        """At least one. For a file that nothing lists, it has no flags and no basis. Raises InputError."""
        if recorded := self.recorded(path):
            return recorded
        if self.sources.only_databases:
            return [Command()]
        with self._lock:
            near = self.near(path.parent)
            exact = [each for each in near if each.kind.is_exact]
            native = [each for each in near if each.kind.system in (None, sys.platform)]
            tries = ((exact, None), (native, None), *((native, each) for each in _SWITCHES), (near, None))
            for own, switches in tries:
                if found := list(filter(None, (self._listing(each, path, switches) for each in own))):
                    return self._weighed(found)
            return [self._unlisted(near)]

    def near(self, folder: Path) -> list[Description]:
        """The outermost first, since that is where a build starts."""
        if folder not in self._in_folder:
            root, chosen = self.tree.root, self.sources.chosen
            if root is None or not folder.is_relative_to(root):
                return []
            own: list[Description] = []
            with suppress(OSError):
                own += (Description(kind, path) for kind in kinds() for path in kind.find(folder, self.tree))
            found = dict.fromkeys((*(self.near(folder.parent) if folder != root else ()), *own))
            self._in_folder[folder] = [each for each in found if chosen in (None, each.path)] or self._chosen()
        return self._in_folder[folder]

    def _chosen(self) -> list[Description]:
        """It need not lie above its sources."""
        path = self.sources.chosen
        return [Description(kind, path) for kind in kinds() if path and path in kind.find(path.parent, self.tree)]

    def chosen_files(self) -> list[Path]:
        """The sources that the chosen description lists. Raises InputError."""
        readings = [self._reading(each, 0, None) for each in self._chosen()]
        if self.problems:
            raise InputError(next(iter(self.problems.values())))
        return [Path(name) for reading in readings if reading for name in reading.sources]

    def stated(self, folder: Path) -> dict[Flag, Place]:
        """Every flag that the descriptions mention, for whichever file and under whatever condition."""
        with self._lock:
            readings = filter(None, (self._reading(each, 0, None) for each in self.near(folder)))
            return {flag: place for each in readings for flag, place in stated_flags(each).items()}

    def generated_by(self, description: Description) -> set[str]:
        reading = self._reading(description, 0, None)
        return reading.generated if reading else set()

    def _reading(self, description: Description, number: int, switches: re.Pattern[str] | None) -> Reading | None:
        key = description.path, number, switches
        if key not in self._readings:
            reading, stamps = _remembered.get(key, (None, []))
            if reading is None or stamps != _stamps(reading):
                reading = self._read(description, Guess(number, switches))
            self._readings[key] = reading
            self.consulted |= reading.consulted if reading else {description.path}
        return self._readings[key]

    def _read(self, description: Description, guess: Guess) -> Reading | None:
        reading = Reading(description.path, guess)
        try:
            description.kind.read(reading)
        except (InputError, RecursionError) as error:
            self.consulted |= reading.consulted
            if not (guess.number or guess.switches):
                cause = str(error) if isinstance(error, InputError) else f"{reading.path}: is nested too deeply to read"
                self.problems[description.path] = cause
            return None
        if len(_remembered) > _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[description.path, guess.number, guess.switches] = reading, _stamps(reading)
        return reading

    def _listing(self, description: Description, path: Path, switches: re.Pattern[str] | None) -> _Listing | None:
        if (first := self._reading(description, 0, None)) is None:
            return None
        if switches and not any(map(switches.fullmatch, first.guess.options)):
            return None
        if (first := self._reading(description, 0, switches)) is None:
            return None
        others = (self._reading(description, n, switches) for n in range(1, _GUESSES) if first.guess.was_asked)
        name = normcase(path)
        listing = [(each, entries) for each in (first, *others) if each and (entries := each.entries.get(name))]
        if not listing:
            return None
        is_default = any(each.is_default for each in listing[0][1])
        usual, *rest = (
            [self._command(description, reading, each, path.suffix) for each in _of_one_goal(entries)]
            for reading, entries in listing
        )
        return _Listing(description, with_differences(usual, rest), is_default)

    def _command(self, description: Description, reading: Reading, entry: Entry, suffix: str) -> Command:
        key = entry.words, entry.folder, suffix, id(reading)
        if key not in self._commands:
            command = entry_command(entry, reading, suffix)
            self._commands[key] = replace(command, basis=description.kind.basis, description=description.path)
        return replace(self._commands[key], origin=entry.origin)

    def _weighed(self, found: list[_Listing]) -> list[Command]:
        best, *others = sorted(found, key=lambda each: (not each.is_default, kinds().index(each.description.kind)))
        rivals = [each for each in others if each.description.kind != best.description.kind and each.is_default]
        return with_differences(best.commands, [each.commands for each in rivals])

    def _unlisted(self, near: list[Description]) -> Command:
        if broken := next((each.path for each in near if each.path in self.problems), None):
            return Command(origin=Place(broken), description=broken, unknowns=("any flag, as it cannot be read",))
        readings = [(each, reading) for each in reversed(near) if (reading := self._reading(each, 0, None))]
        if not readings:
            return Command()
        stated = {flag: None for _, reading in readings for flag in stated_flags(reading)}
        nearest = next((each for each, reading in readings if reading.stated), readings[0][0]).path
        return Command(origin=Place(nearest), description=nearest, alternatives=tuple(stated))


def _stamps(reading: Reading) -> list[object]:
    return list(map(stamp_of, reading.consulted))


def _of_one_goal(entries: list[Entry]) -> list[Entry]:
    return [each for each in entries if each.is_default] or entries[:1]
