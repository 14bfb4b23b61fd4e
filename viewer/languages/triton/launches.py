"""Following a Python file's code to the launches of its Triton kernels, without running it."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from viewer.languages.python.expressions import TooLong
from viewer.languages.python.syntax import last_name
from viewer.languages.python.values import (
    COMPARISONS,
    MISUSE,
    UNKNOWN,
    Arguments,
    Function,
    Imported,
    Instance,
    library_result,
    operated,
)
from viewer.languages.python.walker import Walker
from viewer.languages.triton import tensors
from viewer.languages.triton.gpus import Gpu
from viewer.languages.triton.kernels import JitKernel, launched_name
from viewer.languages.triton.tensors import Tensor

_LONGEST_RANGE = 100
Variable = tuple[ast.AST | None, str]  # its function, and its name


class GridCall(NamedTuple):
    kernel: str
    node: ast.Call
    values: dict[str, Any]  # by parameter or option
    variables: dict[str, Variable]  # for those that are passed as a plain name
    written: dict[str, ast.expr]
    unread: Sequence[str]  # the * and ** arguments whose content is unknown


def launches_in(
    tree: ast.Module, kernels: Sequence[JitKernel], fixed: Mapping[Variable, Any], gpu: Gpu
) -> list[GridCall]:
    """First those that the module's own code reaches. A `fixed` variable has that value whatever it is assigned."""
    reader = _Reader(kernels, fixed, gpu)
    with suppress(TooLong, RecursionError, *MISUSE):
        reader.read(tree)
    return reader.launches


class _Reader(Walker):
    def __init__(self, kernels: Sequence[JitKernel], fixed: Mapping[Variable, Any], gpu: Gpu) -> None:
        super().__init__()
        self.launches: list[GridCall] = []
        self._kernels, self._fixed, self._gpu = {each.entry: each for each in kernels}, fixed, gpu
        self._methods: dict[tuple[str, str], Function] = {}

    def read(self, tree: ast.Module) -> None:
        self.scope["__name__"] = "__main__"
        self.block(tree.body)
        # Callers mostly stand below what they call, and know more.
        while self.uncalled:
            _, function = self.uncalled.popitem()
            owner = next((own for (own, _), each in self._methods.items() if each is function), "")
            if (owner, "forward") in self._methods and (owner, "backward") in self._methods:
                self._autograd(owner, Arguments())
            else:
                self.entered(function, Arguments(named=self._test_values(function)))

    def _test_values(self, function: Function) -> dict[str, Any]:
        """The first case of each `pytest.mark.parametrize`."""
        values: dict[str, Any] = {}
        for each in getattr(function.node, "decorator_list", ()):
            if isinstance(each, ast.Call) and last_name(each) == "parametrize" and len(each.args) > 1:
                listed = each.args[1].left if isinstance(each.args[1], ast.BinOp) else each.args[1]
                with self.within(function.scope):
                    names, cases = self.value(each.args[0]), self.value(listed)
                names = names.replace(",", " ").split() if isinstance(names, str) else names
                with suppress(*MISUSE):
                    values |= dict(zip(names, cases[0] if names[1:] else cases[:1], strict=True))
        return values

    def defined(self, node: ast.FunctionDef | ast.ClassDef) -> Any:
        if isinstance(node, ast.FunctionDef):
            return UNKNOWN if any(last_name(each) == "jit" for each in node.decorator_list) else self.function(node)
        for each in node.body:
            if isinstance(each, ast.FunctionDef):
                self._methods[node.name, each.name] = self.function(each)
        return Imported(node.name)

    def loop(self, node: ast.For | ast.While) -> None:
        """Its first round is an example like any other."""
        if isinstance(node, ast.For):
            items = self.value(node.iter)
            self.assign(node.target, items[0] if isinstance(items, tuple) and items else UNKNOWN)
        self.block(node.body)
        self.forget(node)

    def bind(self, name: str, value: Any) -> None:
        fixed = self._fixed.get((self.frames[-1].function, name), value)
        is_retyped = isinstance(fixed, Tensor) and isinstance(value, Tensor)
        self.scope[name] = replace(value, dtype=fixed.dtype) if is_retyped else fixed

    def statement(self, node: ast.stmt) -> bool:
        goes_on = super().statement(node)
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._resize(target, node.value)
        return goes_on

    def _resize(self, target: ast.expr, source: ast.expr) -> None:
        """After `M, K = a.shape`, a size that the user gave for K is that of `a` too, and so decides its strides."""
        match target, source:
            case ast.Tuple(), ast.Attribute(value=ast.Name(id=name), attr="shape"):
                shape = self.value(target)
            case ast.Name(), (
                ast.Subscript(value=ast.Attribute(value=ast.Name(id=name), attr="shape"), slice=index)
                | ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="size"), args=[index])
            ):
                shape, place = self.attribute(self.scope.get(name), "shape"), self.value(index)
                if isinstance(shape, tuple) and type(place) is int and shape:
                    place %= len(shape)
                    shape = (*shape[:place], self.scope[target.id], *shape[place + 1 :])
            case ast.Tuple(elts=targets), ast.Tuple(elts=sources):
                for pair in zip(targets, sources, strict=False):
                    self._resize(*pair)
                return
            case _:
                return
        tensor = self.scope.get(name)
        if isinstance(tensor, Tensor) and isinstance(shape, tuple) and len(shape) == len(tensor.shape or shape):
            self.scope[name] = replace(tensor, shape=shape)

    def evaluated(self, node: ast.expr) -> Any:
        return Function(node, self.scope) if isinstance(node, ast.Lambda) else super().evaluated(node)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Tensor):
            return tensors.attribute(owner, name)
        if owner == Imported("torch.version") and name == "hip":
            return "hip" if self._gpu.backend == "hip" else None
        return super().attribute(owner, name)

    def item(self, owner: Any, index: ast.expr) -> Any:
        return Tensor(owner.dtype) if isinstance(owner, Tensor) else super().item(owner, index)

    def combined(self, kind: type, left: Any, right: Any) -> Any:
        if kind not in COMPARISONS:
            has_a_tensor = isinstance(left, Tensor) or isinstance(right, Tensor)
            return tensors.combined(left, right) if has_a_tensor else operated(kind, left, right)
        if isinstance(left, Tensor):
            return operated(kind, True, None) if right is None else replace(left, dtype="i1")
        return operated(kind, _comparable(left), _comparable(right))

    def merged(self, values: Sequence[Any]) -> Any:
        are_tensors = all(isinstance(each, Tensor) for each in values)
        return tensors.common(values) if are_tensors else super().merged(values)

    def call(self, node: ast.Call, given: Arguments) -> Any:
        if (kernel := self._kernels.get(launched_name(node) or "")) is None:
            return super().call(node, given)
        names = [each.name for each in kernel.parameters]
        plain = takewhile(lambda each: not isinstance(each, ast.Starred), node.args)
        written = dict(zip(names, plain, strict=False)) | {word.arg: word.value for word in node.keywords if word.arg}
        function = self.frames[-1].function
        variables = {name: (function, each.id) for name, each in written.items() if isinstance(each, ast.Name)}
        passed = dict(zip(names, given.values, strict=False)) | dict(given.named)
        self.launches.append(GridCall(kernel.name, node, passed, variables, written, given.unread))
        return UNKNOWN

    def method(self, node: ast.Attribute, owner: Any, given: Arguments) -> Any:
        if isinstance(owner, Instance) and node.attr == "save_for_backward":
            self.keep_weakly(owner.attributes, "saved_tensors", UNKNOWN if given.unread else tuple(given.values))
        if isinstance(owner, Tensor):
            return UNKNOWN if given.unread else tensors.method(owner, node.attr, given.values, given.named)
        return super().method(node, owner, given)

    def applied(self, function: Any, given: Arguments) -> Any:
        if isinstance(function, Function):
            return self.entered(function, given)
        name = function.name if isinstance(function, Imported) else ""
        if name.endswith(".apply") and (owner := name.removesuffix(".apply"), "forward") in self._methods:
            return self._autograd(owner, given)
        for each in given.values:  # such as the lambda that is given to a timer
            if isinstance(each, Function) and not each.node.args.args:
                self.entered(each, Arguments())
        if (answer := _gpu_result(name, self._gpu)) is not UNKNOWN:
            return answer
        return UNKNOWN if given.unread else _library_result(name, given)

    def _autograd(self, owner: str, given: Arguments) -> Any:
        """The backward pass gets what the forward pass saved, and gradients that are like its results."""
        context = Instance()
        result = self.entered(replace(self._methods[owner, "forward"], owner=context), given)
        if backward := self._methods.get((owner, "backward")):
            self.entered(replace(backward, owner=context), Arguments(result if isinstance(result, tuple) else [result]))
        return result


def _comparable(value: Any) -> Any:
    if isinstance(value, Imported):
        return tensors.short_type(value.name) or UNKNOWN
    return tuple(map(_comparable, value)) if isinstance(value, tuple) else value


def _gpu_result(name: str, gpu: Gpu) -> Any:
    """Of a function that describes the GPU."""
    if name.endswith(".active.get_current_target"):
        return Instance({"backend": gpu.backend, "arch": gpu.arch, "warp_size": gpu.warp_size})
    if name.endswith(".get_active_torch_device") or name == "torch.device":
        return Imported("torch.device")
    if name == "torch.cuda.get_device_properties":
        figures = {"major": gpu.capability[0], "minor": gpu.capability[1], "warp_size": gpu.warp_size}
        return Instance(figures | {"multi_processor_count": gpu.cus or UNKNOWN})
    return {"torch.cuda.get_device_capability": gpu.capability, "torch.cuda.is_available": True}.get(name, UNKNOWN)


def _library_result(name: str, given: Arguments) -> Any:
    if name == "range":
        numbers = range(*given.values)
        return UNKNOWN if numbers[_LONGEST_RANGE:] else tuple(numbers)
    if name.endswith("TensorDescriptor.from_tensor"):
        return tensors.descriptor(given.values[0], given.get(1, "block_shape"))
    if name.endswith(".TensorDescriptor"):
        return tensors.descriptor(given.values[0], given.get(3, "block_shape"))
    if name.startswith("torch."):
        return tensors.made_by(name.removeprefix("torch."), given.values, given.named)
    return library_result(name, given)
