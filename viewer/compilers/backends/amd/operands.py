"""Which vector registers an AMD instruction reads and writes, from its text. AGPRs follow the VGPRs."""

import re
from functools import lru_cache
from typing import NamedTuple

from viewer.compilers.listing import Kind, Work

FIRST_AGPR = 256
_REGISTER = re.compile(r"(?<![\w.$@])([va])(?:(\d+)|\[(\d+):(\d+)\])(?![\w@])")
_OPERAND = re.compile(r"(?:\[[^\]]*\]|[^,])+")
_MEMORY = re.compile(r"(?:global|flat|scratch|t?buffer|image|ds|lds)_")
_NO_RESULT = re.compile(r"v_cmp|exp(?:ort)?$|\w*_store|ds_write(?!\w*rtn)|\w*_lds_|ds_gws|s_")
_RETURNS = re.compile(r"\b(?:glc|sc0)\b|TH_ATOMIC_\w*(?:RETURN|RT)")
_DS_RESULT = re.compile(r"read|load|rtn|permute|swizzle|consume|append|ordered_count")
# These keep a part of their destination, or add to it.
_READS_ITS_RESULT = re.compile(
    r"v_(?:dual_)?(?:pk_)?(?:mac|fmac|dot\d+(?:acc|c))_|v_writelane|v_movreld|v_cvt_pkaccum|v_permlanex?16_(?:var_)?b32"
    r"|v_(?:mad|fma)_mix(?:lo|hi)|v_s[wm]\w*mac|v_cvt_(?:scalef32_)?(?:pk|sr)_(?:fp|bf)[48]|\w*_d16(?:_|$)|(?:buffer|image)_atomic"
)
_KEEPS_A_PART = re.compile(r"UNUSED_PRESERVE|^\s*v\d+\.[lh]\b")
_SWAPS = re.compile(r"v_swap|v_permlane\d+_swap")
_COPY = re.compile(r"v_(?:dual_)?(?:mov_b(?:32|64)(?:_e\d\d)?|pk_mov_b32|accvgpr_(?:read|write|mov)_b32)$")


_ACCESS = re.compile(
    r"(?P<space>global|flat|scratch|t?buffer|image|ds|s|s_buffer)_(?P<verb>load|store|read|write)(?P<rest>\w*)"
)
_SIZE = re.compile(r"_[biu](?P<bits>\d+)|(?P<word>dword|short|byte)(?:x(?P<times>\d+))?")
_BYTES = {"dword": 4, "short": 2, "byte": 1}
_SPACES = {"flat": "generic", "scratch": "scratch", "ds": "lds", "s": "constant", "s_buffer": "constant"}


class Effect(NamedTuple):
    kind: Kind
    reads: int
    writes: int
    addresses: int


def registers_in(text: str) -> int:
    found = 0
    for file, single, first, last in _REGISTER.findall(text):
        start, end = int(single or first), int(single or last)
        if start <= end < FIRST_AGPR:
            found |= ((2 << end - start) - 1) << start + (FIRST_AGPR if file == "a" else 0)
    return found


@lru_cache(maxsize=1 << 14)
def effect_of(instruction: str) -> Effect:
    if " :: " in instruction:  # two that run as one
        first, second = map(effect_of, instruction.split(" :: ", 1))
        kind = first.kind if first.kind is second.kind else Kind.OTHER
        return Effect(kind, first.reads | second.reads, first.writes | second.writes, 0)
    opcode, _, rest = instruction.partition(" ")
    operands = [registers_in(each) for each in _OPERAND.findall(rest)] or [0]
    has_result = _has_result(opcode, rest)
    sources = operands[1:] if has_result else operands
    reads, writes = _union(sources), operands[0] if has_result else 0
    if _SWAPS.match(opcode):
        reads = writes = _union(operands)
    elif _READS_ITS_RESULT.match(opcode) or _KEEPS_A_PART.search(rest) or _may_skip_lanes(opcode, rest):
        reads |= writes
    if _MEMORY.match(opcode):
        return Effect(Kind.LOAD if writes else Kind.OTHER, reads, writes, _address(opcode, operands, has_result))
    is_copy = _COPY.match(opcode) is not None
    return Effect((Kind.COPY if reads else Kind.CONSTANT) if is_copy else Kind.OTHER, reads, writes, 0)


def _has_result(opcode: str, rest: str) -> bool:
    if opcode.startswith("ds_"):
        return _DS_RESULT.search(opcode) is not None
    if "_atomic_" in opcode:
        return _RETURNS.search(rest) is not None
    return not _NO_RESULT.match(opcode) and not rest.endswith(" lds")


def _may_skip_lanes(opcode: str, rest: str) -> bool:
    """Those that a DPP instruction does not reach keep their old value."""
    return opcode.endswith("_dpp") and not ("row_mask:0xf bank_mask:0xf" in rest and "bound_ctrl" in rest)


def _address(opcode: str, operands: list[int], has_result: bool) -> int:
    data_first = has_result or opcode.startswith(("buffer", "tbuffer", "image"))
    return _union(operands[1:2] if data_first else operands[:1])


def _union(sets: list[int]) -> int:
    found = 0
    for each in sets:
        found |= each
    return found


@lru_cache(maxsize=1024)
def work_of(opcode: str) -> tuple[Work | None, str, int]:
    """With the space and the bytes of a load or store."""
    if access := _ACCESS.fullmatch(opcode):
        work = Work.LOAD if access["verb"] in ("load", "read") else Work.STORE
        addresses = 2 if access["rest"].startswith(("2", "_2addr")) else 1
        return work, _SPACES.get(access["space"], "global"), addresses * _width(access["rest"])
    if opcode in ("s_barrier", "s_barrier_wait"):
        return Work.BARRIER, "", 0
    return Work.ARITHMETIC if opcode.startswith("v_") and opcode != "v_nop" else None, "", 0


def _width(suffix: str) -> int:
    if (size := _SIZE.search(suffix)) is None:
        return 4
    return int(size["bits"]) // 8 if size["bits"] else _BYTES[size["word"]] * int(size["times"] or 1)
