"""Linking a unit's relocatable device code, alone or with the units that define what it calls."""

import hashlib
import re
from functools import partial
from typing import NamedTuple

from viewer.compilers.cache.steps import result_of
from viewer.compilers.compilation import Compilation, CompileError, Inputs
from viewer.compilers.selection import Compiler
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name
from viewer.model.kernels.notes import UNRESOLVED_CALL, find_note
from viewer.readers.symbols import name_and_symbol

_UNDEFINED = re.compile(r"(?:Undefined reference to|Unresolved extern \w+) '([^']+)'")
_CALLEE = re.compile(r"\[(_Z\w+)\]|(?:^|, )(\w+)(?=,|$)")  # in a list of them


class Linked(NamedTuple):
    kernels: list[Kernel]  # of all the units; none if the link failed
    undefined: tuple[str, ...] = ()  # bare names


def linked(compiler: Compiler, work: Compilation, binary: bytes) -> Linked:
    """`binary` is the unit's own. Raises ProcessError."""
    backend, objects = compiler.backend, []
    for request in (work.request, *work.request.unit.linked):
        own = compiler.compilation(request, Inputs.of(request), work.cancel)
        if request is work.request and backend.binary_is_relocatable(own):
            objects.append(binary)
        elif (result := result_of(own, "relocatable", backend.relocatable)).failure is None:
            objects.append(result.output)
    link = compiler.compilation(work.request, Inputs.of(work.request), work.cancel)
    name = f"link {[hashlib.sha256(each).hexdigest() for each in objects]}"
    result = result_of(link, name, partial(backend.link, objects=objects))
    try:
        kernels = backend.kernels(work, result.output) if result.failure is None else []
    except CompileError:
        kernels = []
    calls = filter(None, (find_note(each.notes, UNRESOLVED_CALL) for each in kernels))
    callees = ", ".join(str(each.arguments["callees"]) for each in calls)
    symbols = [*_UNDEFINED.findall(result.log), *(mangled or plain for mangled, plain in _CALLEE.findall(callees))]
    return Linked(kernels, tuple(dict.fromkeys(bare_name(name_and_symbol(each)[0]) for each in symbols)))
