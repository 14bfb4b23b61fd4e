"""What the calls of PyCUDA, CuPy, pyopencl and Numba build and launch."""

import re
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from viewer.languages.python.values import UNKNOWN, Arguments, Unknown
from viewer.languages.python_hosts.texts import Text, plain_text

_LARGEST_GROUP, _LARGEST_LDS = 1 << 16, 1 << 30
_GAP = "\0"
# Any other attribute of an OpenCL program is one of its kernels.
_PROGRAMS_OWN = ("build", "compile", "get_info", "get_build_info", "all_kernels", "binaries", "source", "context")


@dataclass(frozen=True)
class Module:
    """A text as one call builds it."""

    code: Text | None  # None where it is read from a file, or made in another way
    runtime: str  # its package
    options: tuple[str, ...] | None  # None where they are not all known
    instances: tuple[str, ...] = ()
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Handle:
    name: str
    module: Module | None  # None for a function of the file itself
    configuration: tuple[Any, ...] = ()  # what stood in Numba's brackets


@dataclass(frozen=True)
class Local:
    size: Any


class Launch(NamedTuple):
    """None is unknown."""

    kernel: Handle
    line: int
    group_size: int | None
    dynamic_lds: int | None
    local_count: int | None = None  # how many of its arguments are known to be local ones, in OpenCL


def _amount(value: Any, least: int, most: int) -> int | None:
    sizes = value if isinstance(value, tuple) else (value,)
    return prod(sizes) if sizes and all(type(each) is int for each in sizes) and least <= prod(sizes) <= most else None


def _words(options: Any, *more: str) -> tuple[str, ...] | None:
    """A define whose value is unknown is left out, so that the build asks for it."""
    members = () if options is None else options if isinstance(options, tuple) else (options,)
    if not all(isinstance(each, Text) for each in members):
        return None
    return (*re.findall(r'(?:"[^"]*"|\S)+', " ".join(each.with_gaps_as(_GAP) for each in members)), *more)


def _text(value: Any) -> Text | None:
    return value if isinstance(value, Text) else None


def _known(call: Arguments, name: str) -> tuple[str, ...]:
    """Of the texts that this argument lists."""
    listed = call.get(None, name)
    return tuple(filter(None, map(plain_text, listed))) if isinstance(listed, tuple) else ()


def has_gap(word: str) -> bool:
    return _GAP in word


@dataclass
class Runtimes:
    modules: list[Module] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)

    def _built(self, module: Module) -> Module:
        self.modules.append(module)
        return module

    def function(self, name: str, call: Arguments) -> Any:
        """NotImplemented for one that is no runtime's."""
        match name.partition(".")[0], name.rpartition(".")[2]:
            case "pycuda", "SourceModule" | "DynamicSourceModule":
                options = _words(call.get(2, "options"), *(f"-I{each}" for each in _known(call, "include_dirs")))
                return self._built(Module(_text(call.get(0, "source")), "pycuda", options, line=call.line))
            case "cupy", "RawKernel" | "RawModule" as kind:
                instances = _known(call, "name_expressions")
                options = _words(call.get(2, "options"), "-ftz=true")  # which CuPy always adds
                module = self._built(Module(_text(call.get(0, "code")), "cupy", options, instances, line=call.line))
                return _handle(call.get(1, "name"), module) if kind == "RawKernel" else module
            case "pyopencl", "Program":
                return Module(_text(call.get(1, "src")), "pyopencl", None, line=call.line)
            case "pyopencl", "Kernel" if isinstance(program := call.get(0, "program"), Module):
                return _handle(call.get(1, "name"), program)
            case "pyopencl", "LocalMemory":
                return Local(call.get(0, "size"))
            case "pyopencl", "enqueue_nd_range_kernel" if isinstance(kernel := call.get(1, "kernel"), Handle):
                self._launched(kernel, call.line, call.get(3, "local_work_size"), None)
                return UNKNOWN
        return NotImplemented

    def attribute(self, module: Module, name: str) -> Any:
        return Handle(name, module) if module.runtime == "pyopencl" and name not in _PROGRAMS_OWN else UNKNOWN

    def method(self, owner: Module | Handle, name: str, call: Arguments) -> Any:
        if isinstance(owner, Handle):
            if name in ("prepared_call", "prepared_async_call", "prepared_timed_call"):
                self._launched(owner, call.line, call.get(1, "block"), call.get(None, "shared_size", 0))
            return owner if name == "prepare" else UNKNOWN
        if name == "get_function":
            return _handle(call.get(0, "name"), owner)
        if owner.runtime == "pyopencl" and name == "build":
            return self._built(Module(owner.code, "pyopencl", _words(call.get(0, "options")), line=call.line))
        kernel = self.attribute(owner, name)
        return self.launch(kernel, call) if isinstance(kernel, Handle) else kernel

    def launch(self, kernel: Handle, call: Arguments) -> Unknown:
        runtime = kernel.module and kernel.module.runtime
        if runtime == "pyopencl":
            sizes = [_amount(each.size, 0, _LARGEST_LDS) for each in call.values if isinstance(each, Local)]
            lds = None if None in sizes else sum(filter(None, sizes))
            self._launched(kernel, call.line, call.get(2, "local_size"), lds, len(sizes))
        elif runtime is None:
            brackets = Arguments(kernel.configuration)  # the grid, the block, a stream and the shared bytes
            block = brackets.get(1, "")
            self._launched(kernel, call.line, block, None if block is None else brackets.get(3, "", 0))
        elif runtime == "cupy":
            self._launched(kernel, call.line, call.get(1, "block"), call.get(None, "shared_mem", 0))
        else:
            self._launched(kernel, call.line, call.get(None, "block"), call.get(None, "shared", 0))
        return UNKNOWN

    def _launched(self, kernel: Handle, line: int, block: Any, lds: Any, local_count: int | None = None) -> None:
        size = _amount(block, 1, _LARGEST_GROUP)
        self.launches.append(Launch(kernel, line, size, _amount(lds, 0, _LARGEST_LDS), local_count))


def _handle(name: Any, module: Module) -> Handle | Unknown:
    return Handle(known, module) if (known := plain_text(name)) else UNKNOWN
