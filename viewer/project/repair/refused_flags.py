"""Building a unit without the flags of its build that this compiler refuses."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace

from viewer.compilers.commands.flags import Flag
from viewer.compilers.install.offers import Offer
from viewer.compilers.request import Build, BuildRequest
from viewer.project.files.tree import Tree
from viewer.project.repair.repairs import Builder, Repaired, repaired_build


def built_as_far_as_possible(
    request: BuildRequest,
    tree: Tree,
    stop: threading.Event,
    provide: Callable[[Offer], object] | None,
    builder: Builder,
) -> Repaired:
    """They may be meant for an older or a vendor's own compiler. A build without them says so."""
    first = repaired_build(request, tree, stop, provide, builder)
    command = request.unit.command
    if not first.build.error or first.build.holds_no_kernel or not command.basis:
        return first
    if not (blamed := _blamed_flags(first.build)):
        return first
    kept = tuple(each for each in command.flags if each not in blamed)
    doubts = (f"{each.option}, which this compiler refuses" for each in blamed if "std=" not in each.option)
    command = replace(command, flags=kept, unknowns=(*command.unknowns, *doubts))
    second = repaired_build(replace(request, unit=replace(request.unit, command=command)), tree, stop, provide, builder)
    return first if second.build.error else second


def _blamed_flags(made: Build) -> list[Flag]:
    """Those that the compiler names, and an old standard, which the headers of a new toolkit refuse."""
    unit = made.request.unit
    own = [each for each in unit.command.flags if each.value is None and each not in unit.own_flags]
    words = {each: re.sub(r"^(?:-mllvm=|-X\w+=)?-*|=.*", "", each.option) for each in own}
    refusals = " ".join(re.findall(r"(?im)^.*(?:unknown|unsupported|fatal *:|not defined for option).*", made.log))
    is_old = re.compile(r"--?std=\w+\+\+(?:98|0.|1[14])").fullmatch
    return [each for each, word in words.items() if is_old(each.option) or (len(word) > 2 and word in refusals)]
