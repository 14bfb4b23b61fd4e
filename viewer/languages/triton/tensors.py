"""What is known of PyTorch's values without PyTorch: a tensor's type, shape and strides."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from viewer.languages.python.values import UNKNOWN, Imported, Unknown

Sizes = tuple[Any, ...]  # each a number, or UNKNOWN


# By PyTorch's name, and then by Triton's.
_TYPES = {
    **{"half": "fp16", "float": "fp32", "double": "fp64", "short": "i16", "int": "i32", "long": "i64", "bool": "i1"},
    **{"float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5", "float8_e4m3fnuz": "fp8e4b8", "float8_e5m2fnuz": "fp8e5b16"},
    **{f"float8e{each}": f"fp8e{each}" for each in ("4nv", "5", "4b8", "5b16", "4b15")},
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (1, 8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "bfloat16": "bf16",
}
_MAKERS = ("empty", "zeros", "ones", "rand", "randn")
_ELEMENTWISE = ("abs", "exp", "log", "sqrt", "sin", "cos", "asin", "acos", "tanh", "sigmoid", "relu", "softmax")
_KEEP_ALL = (
    "cuda",
    "cpu",
    "clone",
    "detach",
    "requires_grad_",
    "normal_",
    "uniform_",
    "zero_",
    "fill_",
    "abs",
    "copy_",
)


@dataclass(frozen=True)
class Tensor:
    dtype: str | None = None  # Triton's short name
    shape: Sizes | None = None
    order: tuple[int, ...] | None = None  # its dimensions from the slowest to the fastest, where it has no gaps

    @property
    def strides(self) -> Sizes | Unknown:
        if self.shape is None or self.order is None:
            return UNKNOWN
        sizes = [self.shape[each] for each in self.order]
        return tuple(_product(sizes[self.order.index(each) + 1 :]) for each in range(len(sizes)))


@dataclass(frozen=True)
class Descriptor:
    dtype: str | None
    block: tuple[int, ...]


def short_type(name: str) -> str | None:
    """Such as fp16 for torch.float16."""
    last = name.rpartition(".")[2]
    return last if last in _TYPES.values() else _TYPES.get(last)


def _dtype(value: object) -> str | None:
    return short_type(value.name) if isinstance(value, Imported) else None


def _product(sizes: Sequence[Any]) -> Any:
    return prod(sizes) if all(type(each) is int for each in sizes) else UNKNOWN


def _dense(dtype: str | None, shape: Sizes | None) -> Tensor:
    return Tensor(dtype, shape, None if shape is None else tuple(range(len(shape))))


def _shape(values: Sequence[Any]) -> Sizes | None:
    if len(values) == 1 and type(values[0]) is not int:
        return tuple(values[0]) if isinstance(values[0], tuple | list) else None
    return tuple(values)


def made_by(name: str, values: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """The result of a function of torch."""
    first = values[0] if values else named.get("size", UNKNOWN)

    def dtype(usual: str | None) -> str | None:
        return usual if named.get("dtype") is None else _dtype(named["dtype"])

    if name in _MAKERS:
        return _dense(dtype("fp32"), _shape(values or [first]))
    if name == "full":
        fill = values[1] if values[1:] else named.get("fill_value")
        return _dense(dtype({float: "fp32", int: "i64"}.get(type(fill))), _shape([first]))
    if name == "randint":
        return _dense(dtype("i64"), _shape([named.get("size") or values[-1]]))
    if name == "arange":
        are_whole = all(type(each) is int for each in values)
        return _dense(dtype("i64" if are_whole else None), (len(range(*values)) if are_whole else UNKNOWN,))
    if name in _ELEMENTWISE:
        return combined(first, 1) if isinstance(first, Tensor) else UNKNOWN
    if name.endswith("_like"):
        like = first if isinstance(first, Tensor) else Tensor()
        return replace(like, dtype=dtype(like.dtype))
    return Tensor(dtype(None)) if name == "tensor" else UNKNOWN


def descriptor(base: object, block: object) -> Any:
    is_known = isinstance(block, tuple | list) and all(type(each) is int for each in block)
    dtype = base.dtype if isinstance(base, Tensor) else None
    return Descriptor(dtype, tuple(block)) if is_known else UNKNOWN  # type: ignore[arg-type]


def attribute(tensor: Tensor, name: str) -> Any:
    if name == "dtype" and tensor.dtype:
        return Imported(f"torch.{tensor.dtype}")
    if name == "T":
        return method(tensor, "t", (), {})
    if tensor.shape is not None and name in ("shape", "ndim"):
        return tensor.shape if name == "shape" else len(tensor.shape)
    return UNKNOWN


def method(tensor: Tensor, name: str, values: Sequence[Any], named: Mapping[str, Any]) -> Any:
    """May raise what Python's own operators raise."""
    if name in _KEEP_ALL:
        return tensor
    if name in _TYPES:
        return replace(tensor, dtype=_TYPES[name])
    if name in ("to", "type"):
        return _converted(tensor, [*values, *(value for key, value in named.items() if key == "dtype")])
    if name == "contiguous":
        return _dense(tensor.dtype, tensor.shape)
    if name.startswith("new_"):
        return made_by(name[4:], values, {"dtype": attribute(tensor, "dtype"), **named})
    if name in ("view", "reshape"):
        return _reshaped(tensor, values)
    if name in ("t", "transpose", "permute"):
        return _permuted(tensor, name, values)
    return _measure(tensor, name, values)


def _converted(tensor: Tensor, targets: Sequence[Any]) -> Tensor:
    """What is not known may be a type as well as a device."""
    types = [each for each in targets if _dtype(each) or each is UNKNOWN or isinstance(each, Tensor)]
    return replace(tensor, dtype=_dtype(types[-1])) if types else tensor


def _measure(tensor: Tensor, name: str, values: Sequence[Any]) -> Any:
    if name == "element_size" and tensor.dtype:
        return max(1, int(re.findall(r"\d+", tensor.dtype)[0]) // 8)
    if tensor.shape is None:
        return UNKNOWN
    if name in ("stride", "size"):
        whole: Any = tensor.strides if name == "stride" else tensor.shape
        return whole[values[0]] if values else whole
    if name == "is_contiguous" and tensor.order is not None:
        return list(tensor.order) == sorted(tensor.order)
    return {"numel": _product(tensor.shape), "dim": len(tensor.shape)}.get(name, UNKNOWN)


def _reshaped(tensor: Tensor, values: Sequence[Any]) -> Tensor:
    if (shape := _shape(values)) is None:
        return Tensor(_dtype(values[0]) if isinstance(values[0], Imported) else None)
    total, rest = _product(tensor.shape or [UNKNOWN]), _product([each for each in shape if each != -1])
    free = total // rest if type(total) is type(rest) is int else UNKNOWN
    shape = tuple(free if each == -1 else each for each in shape)
    is_dense = tensor.order is not None and list(tensor.order) == sorted(tensor.order)
    return _dense(tensor.dtype, shape) if is_dense else Tensor(tensor.dtype, shape)


def _permuted(tensor: Tensor, name: str, values: Sequence[Any]) -> Tensor:
    if tensor.shape is None or tensor.order is None:
        return Tensor(tensor.dtype)
    places = list(range(len(tensor.shape)))
    if name == "transpose":
        places[values[0]], places[values[1]] = places[values[1]], places[values[0]]
    else:
        places = places[::-1] if name == "t" else [places[each] for each in _shape(values) or ()]
    return Tensor(tensor.dtype, tuple(tensor.shape[each] for each in places), tuple(map(places.index, tensor.order)))


def combined(left: Any, right: Any) -> Any:
    """Of arithmetic with a tensor, where the other side cannot change its type."""
    tensor, other = (left, right) if isinstance(left, Tensor) else (right, left)
    is_real = (tensor.dtype or "").startswith(("fp", "bf"))
    return tensor if is_real and (type(other) in (int, float) or other == tensor) else Tensor()


def common(tensors: Sequence[Tensor]) -> Tensor:
    """What holds whichever of them it is."""
    parts = ({getattr(each, name) for each in tensors} for name in ("dtype", "shape", "order"))
    return Tensor(*(each.pop() if len(each) == 1 else None for each in parts))


def text_of(value: object) -> str | None:
    """As --argument takes it. None for what is unknown."""
    if isinstance(value, Tensor):
        return value.dtype and f"*{value.dtype}"
    if isinstance(value, Descriptor):
        return value.dtype and f"tensordesc<{value.dtype}[{','.join(map(str, value.block))}]>"
    if isinstance(value, Imported):
        return f"tl.{value.name.rpartition('.')[2]}" if value.name.startswith("triton.") and _dtype(value) else None
    plain = value if isinstance(value, tuple) else (value,)
    are_plain = all(each is None or isinstance(each, float | str) or _is_a_number(each) for each in plain)
    return repr(value) if are_plain else None


def _is_a_number(value: object) -> bool:
    return isinstance(value, int) and value.bit_length() <= 64
