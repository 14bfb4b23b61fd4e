"""The user's modules, of which only the definitions that are asked for ever run. This is no sandbox."""

from __future__ import annotations
import __future__

import ast
import builtins
import importlib.util
import linecache
import re
import sys
import tokenize
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from slicing import Slicer
from stand_ins import StandIn

# Their functions give the same for the same arguments. Any other module may read a file, a variable or the clock.
_PURE_MODULES = {
    *("triton", "numba", "__future__", "math", "itertools", "functools", "operator", "typing", "typing_extensions"),
    *("dataclasses", "collections", "abc", "re", "string", "copy", "contextlib", "warnings", "packaging", "ast"),
    "enum",
}
_TRITONS_SETTINGS = re.compile(r"\b(?:knobs|getenv|environ)\b")
_IMPURE_BUILTINS = ("open", "exec", "eval", "input")


class Project:
    def __init__(self, source: Path, folders: Sequence[str], texts: Mapping[str, str], torch: StandIn) -> None:
        """`texts` stand in for files, by their paths."""
        self.modules: dict[Path, ModuleType] = {}
        self.sought: list[Path] = []  # where a module would be found, if it came
        self.is_pure = True  # whether the code that ran can depend on nothing but its own text
        self._texts, self._torch = texts, torch
        top = source.parent
        while (top / "__init__.py").is_file() and top != top.parent:
            top = top.parent
        # A folder of scripts inside a package has no __init__.py, and still imports the package by its name.
        above = [each.parent for each in source.parents if (each / "__init__.py").is_file()]
        self._roots = list(dict.fromkeys((source.parent, top, *map(Path, folders), *reversed(above))))
        if top != source.parent:  # within a package, a neighbour is not imported by its bare name
            self._roots.remove(source.parent)

    @property
    def files(self) -> list[Path]:
        return [path for path in self.modules if path.suffix == ".py" or str(path) in self._texts]

    def module(self, path: Path) -> ModuleType:
        """For a file, or for a folder with no __init__.py."""
        if path in self.modules:
            return self.modules[path]
        module = self.modules[path] = ModuleType(f"lifted_{len(self.modules)}_{path.stem.replace('.', '_')}")
        sys.modules[module.__name__] = module
        text = self._text(path)
        # Triton reads a kernel's source through this cache, so that its line numbers name the real file.
        linecache.cache[str(path)] = len(text), None, [f"{line}\n" for line in text.split("\n")], str(path)
        tree = ast.parse(text, str(path))
        slicer = Slicer(tree)
        futures = (each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__")
        flags = sum({getattr(__future__, name.name).compiler_flag for each in futures for name in each.names})

        def find(name: str) -> Any:
            if name.startswith("__") and name != "__version__":
                raise AttributeError(name)
            statements, unbound = slicer.statements_for(name)
            self.is_pure &= unbound.isdisjoint(_IMPURE_BUILTINS)
            self.is_pure &= not any(_TRITONS_SETTINGS.search(ast.unparse(each)) for each in statements)
            for each in unbound - set(vars(builtins)) - set(vars(module)):
                self._from_stars(module, path, slicer.stars, each)
            exec(compile(ast.Module(statements, []), str(path), "exec", flags, dont_inherit=True), vars(module))
            if name in vars(module):
                return vars(module)[name]
            folder = path if path.is_dir() else path.parent if path.name == "__init__.py" else None
            if folder and (inner := self._file_of(folder / name)):
                return self.module(inner)
            raise AttributeError(f"{path.name} does not define {name}")

        own_builtins = {**vars(builtins), "__import__": self._import}
        vars(module).update(__file__=str(path), __builtins__=own_builtins, __getattr__=find)
        return module

    def _text(self, path: Path) -> str:
        if str(path) in self._texts:
            return self._texts[str(path)]
        if path.is_dir():
            return ""
        with tokenize.open(path) as stream:
            return stream.read()

    def _from_stars(self, module: ModuleType, path: Path, stars: Sequence[ast.ImportFrom], name: str) -> None:
        for star in reversed(stars):
            other = self._import(star.module or "", {"__file__": str(path)}, None, ("*",), star.level)
            if not isinstance(other, StandIn) and hasattr(other, name):
                setattr(module, name, getattr(other, name))
                return

    def _import(self, name: str, scope: Any = None, _: Any = None, names: Any = (), level: int = 0) -> Any:
        parts = name.split(".") if name else []
        if level:
            return self._within(Path(scope["__file__"]).parents[level - 1], parts)
        if parts[0] == "torch":  # the real one would look for a GPU
            return self._torch.at(parts[1:]) if names else self._torch.as_module()
        is_installed = parts[0] in sys.modules or importlib.util.find_spec(parts[0]) is not None
        found = (each for root in self._roots if (each := self._file_of(root / parts[0])))
        own = next((each for each in found if not (is_installed and each.is_dir())), None)
        if own and parts[0] != "triton" and parts[0] not in sys.modules:
            home = own.parent.parent if own.name == "__init__.py" else own.parent
            return self._within(home, parts if names else parts[:1])
        self.is_pure &= parts[0] in _PURE_MODULES
        if is_installed:
            return builtins.__import__(name, None, None, names)
        return self._torch.other(name if names else parts[0])

    def _within(self, folder: Path, parts: Sequence[str]) -> ModuleType:
        if (path := self._file_of(folder.joinpath(*parts))) is None:
            raise ModuleNotFoundError(f"there is no module {'.'.join(parts)} in {folder}")
        return self.module(path)

    def _file_of(self, stem: Path) -> Path | None:
        for each in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if each.is_file():
                return each
            self.sought.append(each)
        return stem if stem.is_dir() else None
