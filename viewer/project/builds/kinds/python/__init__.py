"""A PyTorch extension, as a setup.py or a call of cpp_extension.load describes it."""

import ast
import os
import platform
import posixpath
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from viewer.compilers.commands.command import Place
from viewer.languages.python.syntax import checked
from viewer.model.errors import InputError
from viewer.project.builds.kinds.python.script import Script
from viewer.project.builds.kinds.python.values import Foreign, is_foreign
from viewer.project.builds.reading import Entry, Kind, Reading, absolute
from viewer.project.builds.shell_lines import words_in
from viewer.project.files.tree import Tree

_MODULE = "torch.utils.cpp_extension"
_MOST_SCRIPTS = 200  # in one folder
# PyTorch builds every CUDA extension with these, and some projects undo them.
WITHOUT_HALF_OPERATORS = (
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
)
# What PyTorch adds to every command of each compiler.
_OWN_FLAGS = {
    "nvcc": (*WITHOUT_HALF_OPERATORS, "--expt-relaxed-constexpr"),
    "hipcc": ("-D__HIP_PLATFORM_AMD__=1", "-DUSE_ROCM=1", "-DHIPBLAS_V2", "-DCUDA_HAS_FP16=1"),
}
_PLAIN: dict[str, Callable[..., Any]] = {
    **{f"os.path.{name}": getattr(posixpath, name) for name in ("dirname", "basename", "normpath", "splitext")},
    **{each.__name__: each for each in (str, int, bool, len, list, dict, any, all, range)},
    "tuple": list,
    "set": list,
    "sorted": lambda values, reverse=False, **_: sorted(values, key=str, reverse=reverse),
    "enumerate": lambda values: list(map(list, enumerate(values))),
    "platform.system": platform.system,
    "platform.machine": platform.machine,
}


class _Reader:
    def __init__(self, reading: Reading, compiler: str) -> None:
        self.reading, self.compiler, self.home = reading, compiler, reading.path.parent.as_posix()
        self.environment: dict[str, Any] = {}
        is_amd = compiler == "hipcc"
        self.known: dict[str, Any] = {
            "os.name": os.name,
            "sys.platform": sys.platform,
            "os.environ": self.environment,
            "sys.argv": [],
            "os.sep": "/",
            "os.path.sep": "/",
            "torch.version.hip": "7.0" if is_amd else None,
            "torch.version.cuda": None if is_amd else Foreign("torch.version.cuda"),
            f"{_MODULE}.IS_HIP_EXTENSION": is_amd,
        }
        self.known |= {f"{_MODULE}.{name}": None for name in (("CUDA_HOME",) if is_amd else ("ROCM_HOME", "HIP_HOME"))}

    def call(self, name: str, values: list[Any], named: dict[str, Any], line: int) -> Any:
        short, texts = name.rpartition(".")[2], list(map(str, values))
        if short == "CUDAExtension" or (short in ("load", "load_inline") and "cpp_extension" in name):
            self._add(
                short, dict(zip(("name", "sources"), values, strict=False)) | named, Place(self.reading.path, line)
            )
            return Foreign(short)
        match name.removeprefix("pathlib.").replace("PurePosixPath.", "Path."):
            case "os.getenv":
                return self.environment.get(*values, *named.values())
            case "torch.cuda.is_available":
                return True
            case "os.path.join":
                return posixpath.join(*texts)
            case "Path":
                return PurePosixPath(*texts)
            case "os.getcwd" | "Path.cwd":
                return self.home if short == "getcwd" else PurePosixPath(self.home)
            case "os.path.abspath" | "os.path.realpath" | "Path.resolve" | "Path.absolute" | "os.path.relpath":
                return type(values[0])(absolute(self.home, texts[0]))
        if any(map(is_foreign, (*values, *texts))):
            return NotImplemented
        return self._of_known(name, short, values, named)

    def _of_known(self, name: str, short: str, values: list[Any], named: dict[str, Any]) -> Any:
        home = Path(self.home)
        if name in ("glob.glob", "glob.iglob"):
            return self.reading.matching(home, str(values[0]))
        if name in ("PurePosixPath.glob", "PurePosixPath.rglob"):
            pattern = f"{values[0]}/{'**/' if short == 'rglob' else ''}{values[1]}"
            return list(map(PurePosixPath, self.reading.matching(home, pattern)))
        if name == "os.listdir":
            return self.reading.matching(home / str(values[0]), "*")
        if short in ("exists", "isdir", "isfile", "is_dir", "is_file"):
            return self.reading.exists(home / str(values[0]))
        if name in _PLAIN and not any(isinstance(each, range) for each in values):
            return _PLAIN[name](*values, **named)
        return NotImplemented

    def _add(self, function: str, named: dict[str, Any], place: Place) -> None:
        if function == "CUDAExtension":
            flags, folders = named.get("extra_compile_args"), named.get("include_dirs")
            flags = flags.get("nvcc") if isinstance(flags, dict) else flags
        else:
            flags, folders = named.get("extra_cuda_cflags"), named.get("extra_include_paths")
        macros = (each if isinstance(each, list) else [each, None] for each in _listed(named.get("define_macros")))
        words = [self.compiler, *(f"-D{name}" if value is None else f"-D{name}={value}" for name, value in macros)]
        words += [*(f"-I{each}" for each in _listed(folders)), *_OWN_FLAGS[self.compiler]]
        # They are pasted into a shell's command, so one of them may hold several.
        words += words_in(" ".join(map(str, (*_listed(flags), *_listed(named.get("**"))))))
        words += [f"-DTORCH_EXTENSION_NAME={named.get('name')}", "-DTORCH_API_INCLUDE_EXTENSION_H"]
        self.reading.note_flags(" ".join(words[1:]), place)
        for source in [self.reading.path] if function == "load_inline" else _listed(named.get("sources")):
            if not str(source).endswith((".cpp", ".cc", ".c")) or self.compiler == "hipcc":
                self.reading.add(str(source), Entry(tuple(words), Path(self.home), place))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _find(folder: Path, tree: Tree) -> Iterator[Path]:
    scripts = sorted(islice(folder.glob("*.py"), _MOST_SCRIPTS), key=lambda each: (each.name != "setup.py", each))
    return (each for each in (folder / "setup.py", *scripts) if "cpp_extension" in tree.text(each))


def _read(reading: Reading) -> None:
    try:
        tree = checked(reading.text(reading.path), reading.path.name)
    except (SyntaxError, ValueError, MemoryError) as error:
        raise InputError(f"{reading.path}: is not valid Python: {error}") from error
    for node in (each for each in ast.walk(tree) if isinstance(each, ast.Constant) and isinstance(each.value, str)):
        if str(node.value).startswith("-"):
            reading.note_flags(str(node.value), Place(reading.path, node.lineno))

    def builds(function: ast.FunctionDef) -> bool:
        calls = (ast.unparse(each.func) for each in ast.walk(function) if isinstance(each, ast.Call))
        return any(each.endswith(("CUDAExtension", "load", "load_inline")) for each in calls)

    for compiler in _OWN_FLAGS:
        reader = _Reader(reading, compiler)
        Script(reading, reader.known, reader.call).read(tree, builds)


KIND = Kind("python", _find, _read)
