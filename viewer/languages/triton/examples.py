"""Plausible values for a kernel's arguments. They are only offered, and never built with unless the user takes them."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace

from viewer.languages.python.syntax import last_name
from viewer.languages.triton.kernels import JitKernel
from viewer.languages.triton.launches import GridCall
from viewer.languages.triton.tensors import Descriptor, Tensor, text_of

_REAL_NUMBER = re.compile(r"(?i)^(?!.*stride).*(?:eps|scale$)|^(?:alpha|beta|p|lr|dropout\w*|softcap)$")
_SWITCH = re.compile(r"(?i)^(?:is|has|use|do|store|save|return|even)_|causal")


def examples_of(kernel: JitKernel, launch: GridCall | None, known: Sequence[str]) -> dict[str, str]:
    """`known` are the values of its other arguments."""
    passed = launch.values if launch else {}
    real = next((each[1:] for each in known if each.startswith(("*fp", "*bf"))), "fp16")
    pointers = _pointer_names(kernel) | {name for name, value in passed.items() if isinstance(value, Tensor)}
    pointers |= _measured(launch) if launch else set()
    switches, units = _tested_names(kernel), _last_strides(launch) if launch else set()

    methods = (each for each in ast.walk(kernel.node) if isinstance(each, ast.Attribute))
    described = {last_name(each.value) for each in methods if each.attr in ("load", "store")}

    def example(name: str, is_constant: bool) -> str:
        if isinstance(value := passed.get(name), Descriptor):
            return text_of(replace(value, dtype=real)) or ""
        choices = (
            (f"tensordesc<{real}[64,64]>", name in described),
            ("*i64", name.lower().endswith("ptrs")),
            (f"*{real}", not is_constant and (name in pointers or "desc" in name.lower())),
            ("tl.float16", is_constant and "dtype" in name.lower()),
            ("0.5", _REAL_NUMBER.search(name)),
            ("False", name in switches or _SWITCH.search(name)),
            ("1", name in units),
        )
        return next((text for text, applies in choices if applies), "64" if is_constant else "4096")

    return {each.name: example(each.name, each.is_constant) for each in kernel.parameters}


def _tested_names(kernel: JitKernel) -> set[str]:
    """Those that are a condition by themselves, or are passed for an option that is one."""
    conditions: list[ast.AST] = []
    for node in ast.walk(kernel.node):
        if isinstance(node, ast.If | ast.IfExp):
            conditions += [node.test, *getattr(node.test, "values", ()), getattr(node.test, "operand", node)]
        elif isinstance(node, ast.keyword) and node.arg in ("warp_specialize", "flatten"):
            conditions.append(node.value)
    return {each.id for each in conditions if isinstance(each, ast.Name)}


def _measured(launch: GridCall) -> set[str]:
    """The parameters that get a variable whose shape or strides the launch passes too."""
    attributes = (
        each for node in launch.written.values() for each in ast.walk(node) if isinstance(each, ast.Attribute)
    )
    tensors = {last_name(each.value) for each in attributes if each.attr in ("stride", "shape", "size", "numel")}
    return {name for name, (_, variable) in launch.variables.items() if variable in tensors}


def _last_strides(launch: GridCall) -> set[str]:
    """The parameters that get the last of a tensor's strides, which is mostly 1."""
    by_tensor: dict[str, list[tuple[str, str]]] = {}
    for name, node in launch.written.items():
        if isinstance(node, ast.Call) and last_name(node) == "stride" and len(node.args) == 1:
            by_tensor.setdefault(ast.unparse(node.func), []).append((name, ast.unparse(node.args[0])))
    ends = ((*own[-1], len(own)) for own in by_tensor.values())
    return {name for name, index, count in ends if index == "-1" or (count > 1 and index == str(count - 1))}


def _pointer_names(kernel: JitKernel) -> set[str]:
    """The parameters that an address starts at, as far as the kernel's own body shows."""
    starts: dict[str, set[str]] = {}
    addresses: set[str] = set()
    for node in ast.walk(kernel.node):
        if isinstance(node, ast.Assign):
            starts.setdefault(last_name(node.targets[0]), set()).add(_first_term(node.value))
        elif isinstance(node, ast.Call) and last_name(node).startswith(("load", "store", "atomic_", "make_")):
            addresses.update(_first_term(each) for each in (*node.args, *(word.value for word in node.keywords))[:1])
    for _ in starts:
        addresses |= {name for each in addresses for name in starts.get(each, ())}
    return {each.name for each in kernel.parameters if each.name in addresses or "ptr" in each.name.lower()}


def _first_term(node: ast.AST) -> str:
    while isinstance(node, ast.BinOp):
        node = node.left
    return node.id if isinstance(node, ast.Name) else ""
