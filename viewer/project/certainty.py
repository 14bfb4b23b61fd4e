"""Saying where a kernel's flags came from, and naming what reading left open if that could change its code."""

import re
from collections.abc import Iterator
from dataclasses import replace

from viewer.compilers.commands.command import Command
from viewer.compilers.commands.flags import MACRO_OPTIONS, Flag, subject_of
from viewer.compilers.commands.project_flags import changes_device_code
from viewer.compilers.inputs.source_text import texts_of
from viewer.compilers.locating import relative_to
from viewer.compilers.request import Build, users_flags
from viewer.languages.c.lexing import code_only
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.notes import BUILD_UNSETTLED, FLAGS_DROPPED, Note, find_note
from viewer.model.wording import listed, some_of
from viewer.project.repair.omissions import own_headers

_MOST_NAMED = 4
_PASSED_TO_THE_DEVICE = ("-Xclang", "-Xcicc", "-Xptxas", "-mllvm", "-fplugin", "-fpass-plugin", "--options-file")


def with_build_facts(made: Build, can_run: bool) -> Build:
    if not made.kernels or not made.request.language.has_preprocessor:
        return made
    unit = made.request.unit
    command, notes = unit.command, list(_notes(made, can_run))
    origin = command.origin if command.basis else None

    def labelled(kernel: Kernel) -> Kernel:
        kernel = noted(kernel, *notes)
        return replace(
            kernel,
            build_basis=command.basis,
            build_path=origin and relative_to(unit.root, origin.path),
            build_line=origin and origin.line,
            build_is_certain=find_note(kernel.notes, BUILD_UNSETTLED) is None,
        )

    return replace(made, kernels=tuple(map(labelled, made.kernels)))


def _notes(made: Build, can_run: bool) -> Iterator[Note]:
    unit, kernel = made.request.unit, made.kernels[0]
    command = unit.command
    if command.origin is None:
        return
    file = relative_to(unit.root, command.origin.path)
    if command.targets and not command.builds_for(kernel.device) and _is_native(made) and kernel.device:
        text = "{file} builds for {targets}. These numbers are for the same command with {own} in their place."
        yield Note(
            "other-target", text, file=file, targets=some_of(command.targets, _MOST_NAMED), own=kernel.device.target
        )
    if unit.descriptions.chosen or not (points := list(dict.fromkeys(_open_points(made, command)))):
        return
    what = some_of(points, _MOST_NAMED)
    cause = (
        f"Reading {file} did not settle {what}"
        if command.basis
        else f"{file} does not list this file, and may set {what}"
    )
    cures = ["add --run-build"] if can_run else []
    cures += ["give the flags yourself"] if command.alternatives else []
    own = relative_to(unit.root, command.description or command.origin.path)
    cures += [f'accept this build with build = "{own}" in occupancy.toml']
    sentence = f"{cause}, so your build may give other numbers. To settle it, {listed(cures, 'or')}."
    yield Note.worded(
        BUILD_UNSETTLED, sentence, {"brief": points[0] if len(points[0]) < 32 else "its flags", "file": file}
    )


def _is_native(made: Build) -> bool:
    dialect, device = made.request.unit.command.dialect, made.request.device
    return made.request.language is made.request.unit.language and not (
        dialect and device and dialect.isa not in (None, device.family.isa)
    )


def _open_points(made: Build, command: Command) -> Iterator[str]:
    request = made.request
    stated = {subject_of(each) for each in (*users_flags(request.options), *request.unit.own_flags)}
    flags = [each for each in command.alternatives if not each.is_a_path and subject_of(each) not in stated]
    # The source does not build without these, so the one value that was found is no guess.
    needed = {
        f"{each.arguments['macro']}={each.arguments['value']}"
        for each in request.unit.notes
        if each.code == "macro-found"
    }
    flags = [each for each in flags if each.value not in needed]
    words: set[str] = set()
    if any(each.option in MACRO_OPTIONS for each in flags):
        texts = texts_of(request, own_headers(made)).values()
        words = {word for text in texts for word in re.findall(r"\w+", code_only(text))}
        words |= {"NDEBUG"} if "assert" in words else set()
    for flag in flags:
        if flag.option in MACRO_OPTIONS:
            if flag.macro in words:
                yield f"-D{flag.macro}"
        elif request.device and changes_device_code(flag.option, request.device, not request.language.host_only_call):
            yield flag.option
    yield from command.unknowns
    yield from (each for each in request.unit.empty_headers if each.rpartition("/")[2] in command.generated)
    if _is_native(made):
        dropped = find_note(made.kernels[0].notes, FLAGS_DROPPED)
        left_out = str(dropped.arguments["flags"]).split() if dropped else []
        yield from (
            each for each in left_out if each.startswith(_PASSED_TO_THE_DEVICE) and subject_of(Flag(each)) not in stated
        )
        if request.device and command.dialect and request.device.family.isa in command.dialect.stands_in_for:
            yield f"what {command.dialect.title} makes of it, as another compiler was used"
