"""NVIDIA cubins, linked or relocatable."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from viewer.model.gpus.device import round_up
from viewer.model.gpus.families.nvidia import is_before_sm
from viewer.model.kernels.kernel import Kernel, assumed_group_size
from viewer.model.kernels.notes import CLUSTERS, Note
from viewer.readers.binaries.calls import UNBOUNDED_STACK, reachable, real_calls_note, unresolved_note
from viewer.readers.binaries.elf import ET_EXEC, ET_REL, SHN_UNDEF, STT_FUNC, Elf, Section, Symbol, damaged
from viewer.readers.binaries.tensor_memory import TensorUse, tensor_use
from viewer.readers.symbols import name_and_symbol
from viewer.storage.devices import catalog

RESERVE = 1024
_CLUSTER_NOTE = Note(
    CLUSTERS, "This kernel is written for clusters, but leaves their size to the launch, so they are not counted."
)
_UNLINKED_NOTE = Note(
    "relocatable",
    "This is relocatable device code. The figures include the functions it calls; linking can change them.",
)

# Attributes in the .nv.info sections, named as cuobjdump -elf prints them.
_MAX_THREADS, _EXTERNS, _REQNTID, _FRAME_SIZE, _MIN_STACK_SIZE = 0x05, 0x0F, 0x10, 0x11, 0x12
_REGCOUNT, _CTA_PER_CLUSTER, _EXPLICIT_CLUSTER, _NUM_BARRIERS = 0x2F, 0x3D, 0x3E, 0x4C
_VRC_CTA_INIT_COUNT, _TCGEN05_1CTA_USED, _TCGEN05_2CTA_USED, _REG_RECONFIG = 0x4A, 0x51, 0x52, 0x54
_TENSOR = (_TCGEN05_1CTA_USED, _TCGEN05_2CTA_USED)
_ALONE = (_REG_RECONFIG, *_TENSOR)
_FIGURES = (_REGCOUNT, _FRAME_SIZE, _MIN_STACK_SIZE)
_READ = {*_ALONE, *_FIGURES, _MAX_THREADS, _EXTERNS, _REQNTID, _CTA_PER_CLUSTER, _EXPLICIT_CLUSTER, _NUM_BARRIERS}
_FORMAT_WITH_PAYLOAD = 4
_RECORD, _CALL = struct.Struct("<BBH"), struct.Struct("<ii")
_UNKNOWN_STACK = 0xFFFFFFFF
_STO_ENTRY, _STO_SPACE, _STO_SHARED = 0x10, 0xE0, 0x40
_DYNAMIC_ALIGNMENT = 16
_DRIVER_FUNCTIONS = {"vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"}
_RUNTIME_PREFIXES = ("__cuda_", "__internal_")


_NOP, _MAXWELL_NOP = bytes.fromhex("1879"), bytes.fromhex("000f07000000b050")
_CLUSTER_BARRIER = re.compile(bytes.fromhex("c779000000000000"))  # UCGABAR_ARV


class _Shared(NamedTuple):
    size: int
    may_be_dynamic: bool


def cubin_kernels(elf: Elf) -> list[Kernel]:
    cubin = _Cubin(elf)
    return [cubin.kernel(symbol.name) for symbol in cubin.functions.values() if _is_kernel(symbol)]


def without_reserve(shared: int, target: str) -> int:
    """From sm_90 on, a linked kernel's shared memory, if it has any, starts with the part that the driver reserves."""
    return shared - RESERVE if shared >= RESERVE and not is_before_sm(target, 90) else shared


def _is_kernel(symbol: Symbol) -> bool:
    return bool(symbol.other & _STO_ENTRY) and symbol.section != SHN_UNDEF


def _attributes(elf: Elf, section_name: str) -> list[tuple[int, tuple[int, ...]]]:
    """Only those that are read; most describe parameters and single instructions."""
    section = elf.by_name.get(section_name)
    data, at = elf.contents(section) if section else b"", 0
    found: list[tuple[int, tuple[int, ...]]] = []
    while at + _RECORD.size <= len(data):
        form, attribute, value = _RECORD.unpack_from(data, at)
        at += _RECORD.size
        if form != _FORMAT_WITH_PAYLOAD:
            found.append((attribute, (value,)))
            continue
        if at + value > len(data):
            raise damaged(f"{section_name} ends inside a record")
        if value >= 4 and attribute in _READ:
            found.append((attribute, struct.unpack_from(f"<{value // 4}I", data, at)))
        at += value
    return found


class _Cubin:
    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        self.sm = (elf.flags >> 8 if elf.abi_version >= 8 else elf.flags) & 0xFF
        self.device = catalog().get(f"sm_{self.sm}")
        self.functions = {symbol.name: symbol for symbol in elf.symbols if symbol.type == STT_FUNC}
        self.attributes = {name: dict(_attributes(elf, f".nv.info.{name}")) for name in self.functions}
        self.figures = {
            (elf.symbol(values[0]).name, attribute): values[1]
            for attribute, values in _attributes(elf, ".nv.info")
            if attribute in _FIGURES and len(values) == 2
        }
        self.shared_variables = {each.name: each for each in elf.symbols if each.other & _STO_SPACE == _STO_SHARED}
        self.references: dict[str, set[str]] = defaultdict(set)
        for function, referred in self._references():
            self.references[function].add(referred)

    def _references(self) -> Iterator[tuple[str, str]]:
        elf = self.elf
        for name, attributes in self.attributes.items():
            yield from ((name, elf.symbol(index).name) for index in attributes.get(_EXTERNS, ()))
            # A whole-program build gives each kernel its own copy of a callee, named $kernel$callee.
            if name.startswith("$"):
                yield name.split("$")[1], name
        if graph := elf.by_name.get(".nv.callgraph"):
            for caller, callee in elf.records(graph, _CALL):
                if callee < -1:  # the direct calls end here
                    break
                if callee > 0:
                    yield elf.symbol(caller).name, elf.symbol(callee).name
        if elf.type == ET_REL:
            for relocation in elf.code_relocations():
                if not _is_kernel(relocation.symbol):
                    yield elf.section(relocation.section).name.removeprefix(".text."), relocation.symbol.name

    def kernel(self, code: str) -> Kernel:
        attributes, reached = self.attributes[code], reachable(code, self.references)
        called = [self.functions[name] for name in reached if name in self.functions]
        defined = [symbol.name for symbol in called if symbol.section != SHN_UNDEF]
        missing = self._unresolved(called)
        # Linking raises a kernel's counts to those of its callees.
        counted = defined if self.elf.type == ET_REL else [code]
        shapes = (_REQNTID, _MAX_THREADS, _CTA_PER_CLUSTER)
        required, bound, cluster = (prod(attributes.get(key, (0,))[:3]) for key in shapes)
        tensor = self._tensor_use(code, defined)
        shared = self._unlinked_shared(reached) if self.elf.type == ET_REL else self._linked_shared(code)
        group_size, basis = assumed_group_size(required, bound)
        name, symbol = name_and_symbol(code)
        text = self.elf.by_name.get(f".text.{code}")
        return Kernel(
            name=name,
            symbol=symbol,
            device=self.device,
            unknown_device=None if self.device else f"sm_{self.sm}",
            registers=None if missing else max(map(self._registers, counted)) or None,
            lds=shared.size,
            dynamic_lds_unknown=shared.may_be_dynamic,
            scratch=None if missing else self._stack(code, counted),
            barriers=max(map(self._barriers, counted)),
            group_size=group_size,
            group_size_basis=basis,
            max_group_size=required or bound or None,
            wave_size=32,
            runs_alone=self._has_any(defined, _ALONE),
            cluster_size=cluster or None,
            requires_cluster=cluster > 1 or (not cluster and _EXPLICIT_CLUSTER in attributes),
            tensor_columns=tensor.columns,
            virtual_resources=attributes.get(_VRC_CTA_INIT_COUNT, (None,))[0] if tensor.keeps_permit else None,
            instructions=self._instructions(text) if text else None,
            code_size=text.size if text else None,
            notes=(unresolved_note(missing),) if missing else tuple(self._notes(code, defined)),
        )

    def _has_any(self, functions: list[str], attributes: tuple[int, ...]) -> bool:
        return any(attribute in self.attributes[name] for name in functions for attribute in attributes)

    def _text(self, function: str) -> bytes:
        section = self.elf.by_name.get(f".text.{function}")
        return self.elf.contents(section) if section else b""

    def _tensor_use(self, code: str, defined: list[str]) -> TensorUse:
        if not self._has_any(defined, _TENSOR):
            return TensorUse(0 if self.device and self.device.tensor_columns else None, False)
        if self._has_any([name for name in defined if name != code], _TENSOR):
            return TensorUse(None, False)  # calls are not followed
        return tensor_use(self._text(code))

    def _leaves_clusters_open(self, code: str) -> bool:
        attributes = self.attributes[code]
        if _CTA_PER_CLUSTER in attributes or self.sm < 90:
            return False
        if self._has_any([code], (_EXPLICIT_CLUSTER, _TCGEN05_2CTA_USED)):
            return True
        return any(found.start() % 16 == 0 for found in _CLUSTER_BARRIER.finditer(self._text(code)))

    def _unresolved(self, called: list[Symbol]) -> set[str]:
        """Whatever the linker leaves undefined is the driver's to provide."""
        undefined = {each.name for each in called if each.section == SHN_UNDEF and self.elf.type != ET_EXEC}
        return {name for name in undefined - _DRIVER_FUNCTIONS if not name.startswith(_RUNTIME_PREFIXES)}

    def _instructions(self, text: Section) -> int | None:
        """Without the NOPs that pad the end. Before Volta, every fourth word holds scheduling bits."""
        width, nop = (16, _NOP) if self.sm >= 70 else (8, _MAXWELL_NOP)
        if self.sm < 50:
            return None
        words = text.size // width
        while words and (self.elf.part(text, (words - 1) * width, len(nop)) == nop or (width == 8 and words % 4 == 1)):
            words -= 1
        return words if width == 16 else words - -(-words // 4)

    def _registers(self, function: str) -> int:
        text = self.elf.by_name.get(f".text.{function}")
        return self.figures.get((function, _REGCOUNT), text.info >> 24 if text else 0)

    def _barriers(self, function: str) -> int:
        text = self.elf.by_name.get(f".text.{function}")
        return self.attributes[function].get(_NUM_BARRIERS, (text.flags >> 20 & 0x1F if text else 0,))[0]

    def _stack(self, code: str, counted: list[str]) -> int | None:
        whole = self.figures.get((code, _MIN_STACK_SIZE), _UNKNOWN_STACK)
        frame = self.figures.get((code, _FRAME_SIZE))
        if frame is None:
            return None
        deepest = max((self.figures.get((name, _FRAME_SIZE), 0) for name in counted if name != code), default=0)
        return max(frame + deepest, 0 if whole == _UNKNOWN_STACK else whole)

    def _linked_shared(self, code: str) -> _Shared:
        section = self.elf.by_name.get(f".nv.shared.{code}")
        if section is None:
            return _Shared(0, False)
        size = without_reserve(section.size, f"sm_{self.sm}")
        # An extern __shared__ array anywhere in the file gives each kernel a section, aligned for the array to follow.
        return _Shared(size, not size or (section.alignment >= _DYNAMIC_ALIGNMENT and size % _DYNAMIC_ALIGNMENT == 0))

    def _unlinked_shared(self, reached: set[str]) -> _Shared:
        variables = [self.shared_variables[name] for name in sorted(reached) if name in self.shared_variables]
        size = 0
        # Until it is placed, a variable's value is its alignment.
        for variable in sorted(variables, key=lambda each: -each.value):
            size = round_up(size, variable.value or 1) + variable.size
        return _Shared(size, any(each.section == SHN_UNDEF for each in variables))

    def _notes(self, code: str, defined: list[str]) -> Iterator[Note]:
        callees = {_plain_name(name) for name in defined if name != code}
        if callees := {name for name in callees if not name.startswith(_RUNTIME_PREFIXES)}:
            yield real_calls_note(callees)
        if self.figures.get((code, _MIN_STACK_SIZE)) == _UNKNOWN_STACK:
            yield UNBOUNDED_STACK
        if self.elf.type == ET_REL:
            yield _UNLINKED_NOTE
        if self._leaves_clusters_open(code):
            yield _CLUSTER_NOTE


def _plain_name(function: str) -> str:
    """The callee in the names of its copies, $kernel$callee and callee$3."""
    return function.rpartition("$")[2] if function.startswith("$") else function.partition("$")[0]
