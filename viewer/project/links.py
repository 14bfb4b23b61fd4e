"""Finding the units that define what a relocatable unit calls, and building it with them."""

import re
import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from viewer.compilers.build import build
from viewer.compilers.commands.flags import Flag
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest
from viewer.languages.c.lexing import code_only
from viewer.project.builds.choosing import for_its_gpu
from viewer.project.files.includers import c_suffixes, including_sources, is_header
from viewer.project.repair.repairs import Repaired, repaired_build
from viewer.project.units import Project

MOST_LINKED = 64
_MOST_CANDIDATES = 16
_RELOCATING = ("-rdc=true", "-fgpu-rdc", "-dlto")


def with_links(project: Project, unit: Repaired, cancel: threading.Event | None) -> Repaired:
    made, sought = unit.build, set[str]()
    while len(made.request.unit.linked) < MOST_LINKED:
        names = [each for each in made.undefined if each not in sought]
        sought.update(names)
        have = {real_path(each.path) for each in (made.request, *made.request.unit.linked)}
        found = {real_path(each.path): each for name in names for each in _definers(project, made.request, name)}
        others = [repaired_build(each, project.tree, cancel).build for path, each in found.items() if path not in have]
        if not others:
            break
        linked = (*made.request.unit.linked, *(each.request for each in others))
        files = [path for each in others for path in (real_path(each.request.path), *each.dependencies)]
        request = replace(made.request, unit=replace(made.request.unit, linked=linked))
        made = replace(build(request, cancel), consulted=(*made.consulted, *files))
    return unit if made is unit.build else unit._replace(build=made)


def _definers(project: Project, request: BuildRequest, name: str) -> list[BuildRequest]:
    """Those of the same target, or else the nearest. Several of them may each define one overload."""
    own, source = request.unit.command, real_path(request.path)
    relocating = [each for each in own.flags if each.option in _RELOCATING] or [Flag("-rdc=true")]
    for ring in project.tree.matching(source.parent, c_suffixes(), re.compile(rf"\b{re.escape(name)}\b").search):
        paths = dict.fromkeys(
            each for path in ring if _defines(project, request, path, name) for each in _units_with(project, path)
        )
        candidates = islice((each for each in paths if each != source), _MOST_CANDIDATES)
        requests = [each for path in candidates for each in _for_the_same_gpu(project, request, path)[:1]]
        same = [each for each in requests if own.origin and each.unit.command.origin == own.origin]
        built = [each for each in requests if each.unit.command.basis == own.basis]
        if chosen := same or built or requests:
            return [
                replace(each, options=request.options).with_unit_flags(
                    f for f in relocating if f not in each.unit.command.flags
                )
                for each in chosen
            ]
    return []


def _for_the_same_gpu(project: Project, request: BuildRequest, path: Path) -> list[BuildRequest]:
    found = project.requests_for(path, request.unit.language)
    return for_its_gpu([replace(each, device=request.device, consent=request.consent) for each in found])


def _defines(project: Project, request: BuildRequest, path: Path, name: str) -> bool:
    text = project.tree.text(path)
    if any(each.names[-1] == name for each in request.language.definitions(text, [name])):
        return True
    variable = (
        rf"(?m)^(?![^\n]*\bextern\b)[^\n]*__(?:device|constant|managed)__[^\n(]*\b{re.escape(name)}\b\s*[\[=;,{{]"
    )
    return bool(re.search(variable, code_only(text)))


def _units_with(project: Project, path: Path) -> Iterator[Path]:
    yield from islice(including_sources(project.tree, path), 1) if is_header(path) else [path]
