"""Where in the user's files each built kernel is defined."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from viewer.compilers.compilation import Compilation
from viewer.compilers.paths import real_path
from viewer.compilers.request import Diagnostic
from viewer.languages.base import Definition
from viewer.languages.matching import best_definitions
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name

_MOST_TEMPLATES = 20


class Definitions:
    def __init__(self, work: Compilation, headers: Iterable[Path], kernels: Sequence[Kernel]) -> None:
        self._request, self._built = work.request, {bare_name(kernel.name) for kernel in kernels}
        self._source = real_path(work.request.path)
        self._by_name: dict[str, list[tuple[Definition, Path]]] = {}
        word = work.request.language.kernel_word
        self._add(self._source, work.inputs.text)
        for path in headers:
            data = work.header(path)
            if any(name.encode(errors="replace") in data for name in (*self._built, word)):
                self._add(path, data.decode(errors="replace"))

    def _add(self, path: Path, text: str) -> None:
        for definition in self._request.language.definitions(text, self._built):
            self._by_name.setdefault(definition.names[-1], []).append((definition, path))

    def located(self, kernel: Kernel) -> Kernel:
        """A kernel that a macro makes is put down to the unit's file, with no line."""
        found = self._by_name.get(bare_name(kernel.name)) or self._by_name.get(kernel.symbol or "", [])
        best = best_definitions(kernel, [definition for definition, _ in found])
        places = [(path, definition.line) for definition, path in found if definition in best]
        paths = {path for path, _ in places}
        return replace(
            kernel,
            source_path=relative_to(self._request.unit.root, paths.pop() if len(paths) == 1 else self._source),
            source_line=places[0][1] if len(places) == 1 else None,
        )

    def never_instantiated(self) -> dict[str, Diagnostic]:
        """By name. Compilers pass over these in silence."""
        unbuilt = [
            (definition, self._request.path if path == self._source else path)
            for name, found in self._by_name.items()
            for definition, path in found[:1]
            if name not in self._built
            and definition.is_kernel
            and (definition.is_template or definition.is_in_a_template)
        ]
        return {
            each.names[-1]: Diagnostic(path, each.line, None, "warning", ask_for_instance(each))
            for each, path in unbuilt[:_MOST_TEMPLATES]
        }


def ask_for_instance(template: Definition) -> str:
    name = template.names[-1]
    if template.is_in_a_template:
        owner = "::".join(template.names[:-1])
        return f"the template {owner} is never instantiated, so its kernel {name} has no code. Open a file that uses it"
    return (
        f"the template kernel {name} is never instantiated, so it has no code. Give its arguments "
        f'({", ".join(template.template_parameters)}) with --instantiate "{name}<…>", or in the window'
    )


def relative_to(root: Path, path: Path) -> str:
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, root))
    return path.as_posix()
