"""The things that can be done to make a unit build."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.commands.flags import Flag, split_flags
from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.request import BuildRequest
from viewer.languages.recognition import unwrapped
from viewer.model.kernels.notes import Note


class AddedFlags(NamedTuple):
    words: Sequence[str]
    note: Note | None = None
    first: bool = False

    def applied(self, request: BuildRequest) -> BuildRequest:
        notes = [self.note] if self.note else []
        return request.with_unit_flags(split_flags(self.words), *notes, first=self.first)


class IncludedFirst(NamedTuple):
    """A file of the project, which may hold its program in strings."""

    path: Path
    note: Note

    def applied(self, request: BuildRequest) -> BuildRequest:
        if text := unwrapped(source_text(request, self.path)):
            request = request.with_text(text, self.path)
        return request.with_unit_flags([Flag("-include", str(self.path))], self.note, first=True)


class EmptyHeaders(NamedTuple):
    names: tuple[str, ...]

    def applied(self, request: BuildRequest) -> BuildRequest:
        return replace(request, unit=replace(request.unit, empty_headers=(*request.unit.empty_headers, *self.names)))


class LeftOutKernels(NamedTuple):
    causes: tuple[tuple[str, str], ...]

    def applied(self, request: BuildRequest) -> BuildRequest:
        return replace(request, unit=replace(request.unit, left_out=(*request.unit.left_out, *self.causes)))


class DroppedInstance(NamedTuple):
    instance: str
    note: Note

    def applied(self, request: BuildRequest) -> BuildRequest:
        lines = source_text(request).split("\n")
        kept = ("" if request.language.instance_in(each) == self.instance else each for each in lines)
        return request.with_text("\n".join(kept)).with_unit_flags((), self.note)


class OmittedHostCode(NamedTuple):
    texts: Mapping[Path, str]  # what is left of each file that was changed

    def applied(self, request: BuildRequest) -> BuildRequest:
        for path, text in self.texts.items():
            request = request.with_text(text, path)
        return request


Repair = AddedFlags | IncludedFirst | EmptyHeaders | LeftOutKernels | DroppedInstance | OmittedHostCode


def with_repairs(request: BuildRequest, repairs: Iterable[Repair]) -> BuildRequest:
    for each in repairs:
        request = each.applied(request)
    return request
