"""A Triton kernel's arguments: what the user gave, then what the file's own launch states."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from viewer.languages.base import Argument, Call, Origin
from viewer.languages.python.syntax import literal, parsed
from viewer.languages.triton.examples import examples_of
from viewer.languages.triton.gpus import Gpu
from viewer.languages.triton.kernels import JitKernel, kernels_in
from viewer.languages.triton.launches import GridCall, Variable, launches_in
from viewer.languages.triton.tensors import Tensor, short_type, text_of
from viewer.model.kernels.configurations import given_value

# What a launch or a configuration tells the compiler, each with an example. None of them names a file or a program.
OPTIONS = {
    **{"num_warps": "4", "num_stages": "3", "num_ctas": "1", "maxnreg": "None", "waves_per_eu": "0"},
    **{"matrix_instr_nonkdim": "0", "kpack": "1", "enable_fp_fusion": "True", "allow_flush_denorm": "False"},
    **{"launch_pdl": "False", "launch_cooperative_grid": "False", "debug": "False"},
}


@lru_cache(maxsize=256)
def call_of(text: str, name: str, given: tuple[str, ...], gpu: Gpu) -> Call:
    kernel = next(each for each in kernels_in(text) if each.name == name)
    parameters = {each.name: each for each in kernel.parameters}
    chosen = {
        key: _tidied(value)
        for key in (*parameters, *OPTIONS)
        if (value := given_value(given, name, key, allows_patterns=key in parameters)) is not None
    }
    launch = _best_launch(text, kernel, chosen, gpu)
    passed = launch.values if launch else {}
    stated = {key: text_of(value) for key, value in passed.items()}
    # Buffers of fp32 beside the data are common, so they say nothing of its type.
    known = [*chosen.values(), *(each for each in stated.values() if each and each != "*fp32")]
    examples = examples_of(kernel, launch, known)

    def argument(key: str) -> Argument:
        parameter = parameters.get(key)
        example = OPTIONS.get(key) or examples[key]
        if key in chosen:
            return Argument(key, chosen[key], Origin.GIVEN, example)
        if key not in passed and parameter and parameter.default is not None:
            return Argument(key, parameter.default, Origin.DEFAULT, example)
        return Argument(key, stated.get(key), Origin.LAUNCH, example)

    names = (*parameters, *(key for key in OPTIONS if key not in parameters and (key in chosen or key in passed)))
    unread = [key for key in passed if key not in (*names, "grid", "warmup")]
    unread += launch.unread if launch else ()
    return Call(tuple(map(argument, names)), launch.node.lineno if launch else None, tuple(unread))


def _tidied(value: str) -> str:
    """With PyTorch's names for types as Triton's."""
    if value.startswith("*"):
        return f"*{short_type(value[1:]) or value[1:]}"
    return {"true": "True", "false": "False"}.get(value, value)


@lru_cache(maxsize=16)
def _plain_launches(text: str, gpu: Gpu) -> list[GridCall]:
    return launches_in(parsed(text), kernels_in(text), {}, gpu)


def _best_launch(text: str, kernel: JitKernel, chosen: Mapping[str, str], gpu: Gpu) -> GridCall | None:
    """The one that states most. What its code works out from a value that the user gave follows that value."""

    def stated(launch: GridCall) -> int:
        return sum(text_of(each) is not None for each in launch.values.values())

    found = [each for each in _plain_launches(text, gpu) if each.kernel == kernel.name]
    best = max(found, key=stated, default=None)
    if best is None or not (fixed := _fixed_variables(best, chosen)):
        return best
    again = [each for each in launches_in(parsed(text), kernels_in(text), fixed, gpu) if each.node is best.node]
    return max(again, key=stated, default=best)


def _fixed_variables(launch: GridCall, chosen: Mapping[str, str]) -> dict[Variable, Any]:
    """A variable that is passed for several parameters is left alone, unless all of them were given alike."""
    wanted: dict[Variable, set[str | None]] = {}
    for name, variable in launch.variables.items():
        wanted.setdefault(variable, set()).add(chosen.get(name))
    fixed: dict[Variable, Any] = {}
    for variable, (text, *others) in wanted.items():
        if text and not others:
            with suppress(SyntaxError, TypeError):
                fixed[variable] = Tensor(text[1:]) if text.startswith("*") else literal(text)
    return fixed
