"""Triton, whose kernels are Python functions that are built for example arguments."""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial

from viewer.languages.base import Call, Definition, Loop
from viewer.languages.python.python_like import PythonLike
from viewer.languages.python.syntax import (
    parsed,
)
from viewer.model.advice.items import Advice, Subject
from viewer.model.advice.tiles import configuration_advice
from viewer.model.gpus import rules
from viewer.model.gpus.device import Device, round_up
from viewer.model.kernels.configurations import number_in, parse_settings, settings_of
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name, split_label

_SMALLEST_TILE = 16


def _register_cap(device: Device, cap: int) -> tuple[str, int]:
    return "maxnreg", min(cap, device.max_registers)


def _waves_cap(device: Device, cap: int) -> tuple[str, int]:
    """The fewest waves on a SIMD that leave each no more than the cap."""
    granule, counts = device.register_granule, range(1, device.wave_slots // device.simds + 1)
    most = round_up(cap, granule)
    return "waves_per_eu", next(
        (n for n in counts if device.register_file // n // granule * granule <= most), counts[-1]
    )


_CAPS = {"nvptx": _register_cap, "amdgcn": _waves_cap}


class Triton(PythonLike):
    key = "triton"
    title = "Triton"
    kernel_word = "@triton.jit"
    isas = frozenset(_CAPS)
    usual_gpus = ("A100", "RTX 4090", "H100", "MI300X", "RX 7900 XTX")
    options = frozenset({"arguments", "python"})
    searched = "tile sizes, num_warps, num_stages and caps"
    values_to_vary = "num_warps=2,16"
    instead_of_padding = "raise num_stages or a tile size"

    def own_advice(self, subject: Subject) -> tuple[Advice, ...]:
        return configuration_advice(subject)

    def least_amounts(self, device: Device) -> dict[str, int]:
        return {"lds": 0, "group_size": 4 * device.wave_size}

    def is_in(self, text: str) -> bool:
        if "triton" not in text or "jit" not in text:
            return False
        from viewer.languages.triton.kernels import JIT_SIGN, kernels_in

        try:
            return bool(kernels_in(text))
        except SyntaxError:  # the build says where
            return JIT_SIGN.search(text) is not None

    def cap_setting(self, device: Device, cap: int) -> tuple[str, int]:
        return _CAPS[device.family.isa](device, cap)

    def cap_snippet(self, kernel: Kernel, cap: int) -> str:
        assert kernel.unit
        return "{}={}".format(*self.cap_setting(kernel.unit, cap))

    def group_size_snippet(self, kernel: Kernel, size: int) -> str:
        assert kernel.unit
        return f"num_warps={rules.waves_per_group(kernel.unit, size)}"

    def configuration_snippet(self, settings: Mapping[str, str]) -> str:
        from viewer.languages.triton.edits import CONFIG_KEYWORDS

        own = ", ".join(f'"{name}": {value}' for name, value in settings.items() if name not in CONFIG_KEYWORDS)
        named = "".join(f", {name}={settings[name]}" for name in CONFIG_KEYWORDS if name in settings)
        return f"triton.Config({{{own}}}{named})"

    def definitions(self, text: str, names: Collection[str]) -> list[Definition]:
        from viewer.languages.triton.kernels import kernels_in

        with suppress(SyntaxError):
            return [
                Definition((each.name,), each.node.lineno, parameters=tuple(p.name for p in each.parameters))
                for each in kernels_in(text)
            ]
        return []

    def loops(self, text: str) -> list[Loop]:
        with suppress(SyntaxError):
            found = (each for each in ast.walk(parsed(text)) if isinstance(each, ast.For | ast.While))
            return [Loop(each.lineno, each.end_lineno or each.lineno, each.col_offset) for each in found]
        return []

    def call_of(self, text: str, name: str, given: Sequence[str], device: Device) -> Call:
        from viewer.languages.triton.arguments import call_of
        from viewer.languages.triton.gpus import gpu_of

        return call_of(text, name, tuple(given), gpu_of(device))

    def tile_sizes(self, text: str, kernel: Kernel) -> dict[str, int]:
        from viewer.languages.triton.kernels import kernels_in, shaping_constants

        own = (each for each in kernels_in(text) if each.name == bare_name(kernel.name))
        names, settings = [name for each in own for name in shaping_constants(each)], settings_of(kernel)
        sizes = {name: int(settings[name]) for name in names if settings.get(name, "").isdecimal()}
        return {name: size for name, size in sizes.items() if size > 1 and size.bit_count() == 1}

    def usual_values(self, text: str, kernel: Kernel) -> Mapping[str, Sequence[str]]:
        assert kernel.unit
        warps, stages = number_in(kernel, "num_warps") or 4, number_in(kernel, "num_stages") or 1
        most = kernel.unit.max_group_size // kernel.unit.wave_size
        values = {
            "num_warps": [each for each in (warps * 2, warps // 2, warps * 4) if 1 <= each <= most],
            "num_stages": list(range(stages - 1, 0, -1))[:4],
            **{
                name: [size // 2, *([size // 4] if size // 4 >= _SMALLEST_TILE else [])]
                for name, size in self.tile_sizes(text, kernel).items()
            },
        }
        return {name: list(map(str, own)) for name, own in values.items()}

    def setting_edit(self, text: str, kernel: Kernel, name: str, value: str) -> Callable[[str], str | None] | None:
        from viewer.languages.triton.edits import place_of, with_setting

        own, label = split_label(kernel.name)
        place = place_of(text, own, parse_settings(label))
        if place is None or with_setting(text, place, name, value) is None:
            return None
        return partial(with_setting, place=place, name=name, value=value)


LANGUAGE = Triton()
