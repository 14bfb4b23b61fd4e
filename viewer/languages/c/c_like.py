"""What OpenCL C, CUDA and HIP share. The parser loads when it is first needed."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.languages.base import Definition, Language, Loop, Parameter
from viewer.languages.c.lexing import code_only
from viewer.model.kernels.kernel import Kernel

if TYPE_CHECKING:
    from viewer.languages.c.constants import Constants

_SIZE = "blockDim|get_local_size"
_NAMED_BOUND = re.compile(r"__launch_bounds__\s*\([\s(]*[A-Za-z_]")
_EXCLUSIVE = ("__launch_bounds__", "__maxnreg__")


class CLike(Language):
    lexer = "cuda"
    has_preprocessor = True
    # How a kernel spells its LDS, its count of groups and its thread's index.
    lds_word: str
    group_count: str
    thread_index: str
    restrict_word = "__restrict__"
    unroll_attribute: str | None = None  # for code in a string, where a directive has no line of its own

    def cap_snippet(self, kernel: Kernel, cap: int) -> str:
        assert kernel.device
        return kernel.device.family.cap_syntax(kernel, cap)

    def cap_snippets(self, kernel: Kernel, cap: int) -> list[str]:
        assert kernel.device
        return [self.cap_snippet(kernel, cap), *kernel.device.family.other_cap_syntaxes(kernel, cap)]

    def padding_snippet(self, size: int) -> str:
        """The optimiser removes a plain array, but not a volatile one that a launch might write."""
        return (
            f"{self.lds_word} volatile char hold_down[{size}];\n"
            f"if ({self.group_count} == 0x7fffffff) hold_down[{self.thread_index} % {size}] = 0;"
        )

    def definitions(self, text: str, names: Collection[str]) -> list[Definition]:
        from viewer.languages.c.syntax import parse

        if self.kernel_word not in text and not any(name in text for name in names):
            return []
        return [function.definition for function in parse(text).functions]

    def loops(self, text: str) -> list[Loop]:
        from viewer.languages.c.edits import loop_nodes

        found = loop_nodes(text)
        return [Loop(each.start_point[0] + 1, each.end_point[0] + 1, each.start_point[1]) for each in found]

    def with_first_statements(self, text: str, kernel: Kernel, statements: str) -> str | None:
        from viewer.languages.c.edits import functions_of
        from viewer.languages.c.syntax import Span, parse

        starts = [function.body.start_byte + 1 for function in functions_of(kernel, text)]
        edits = {Span(start, start): f" {' '.join(statements.splitlines())} " for start in starts}
        return parse(text).replaced(edits) if edits else None

    def with_attribute(self, text: str, kernel: Kernel, name: str, new: str) -> str | None:
        """The text with `name(…)` before the kernel's body replaced; None if it is not there."""
        from viewer.languages.c.edits import functions_of
        from viewer.languages.c.syntax import parse

        syntax = parse(text)
        found = (syntax.call_in(each, name) for function in functions_of(kernel, text) for each in function.decorations)
        edits = {each: new for each in found if each}
        return syntax.replaced(edits) if edits else None

    def with_declaration(self, text: str, kernel: Kernel, snippet: str) -> str | None:
        from viewer.languages.c.edits import with_declaration

        name = snippet.removeprefix("__attribute__((").partition("(")[0]
        rivals = _EXCLUSIVE if name in _EXCLUSIVE else (name,)
        return with_declaration(text, kernel, snippet.partition(" /*")[0], rivals)

    def with_unroll(self, text: str, index: int, factor: int, is_in_a_string: bool) -> str | None:
        from viewer.languages.c.edits import with_unroll

        hint = self.unroll_attribute.format(factor) if is_in_a_string and self.unroll_attribute else None
        return with_unroll(text, index, factor, hint)

    def with_restrict(self, text: str, kernel: Kernel) -> str | None:
        from viewer.languages.c.edits import with_restrict

        return with_restrict(text, kernel, self.restrict_word)

    def with_value(self, text: str, kernel: Kernel, name: str, value: str) -> str | None:
        from viewer.languages.c.edits import with_value

        return with_value(text, kernel, name, value)

    def with_template_arguments(self, text: str, kernel: Kernel, written: str, values: Mapping[int, str]) -> str | None:
        from viewer.languages.c.edits import with_template_arguments

        return with_template_arguments(text, kernel, written, values)

    def constants(self, texts: Mapping[Path, str], kernel: Kernel, defines: Mapping[str, str]) -> "Constants":
        from viewer.languages.c.constants import Constants

        return Constants(texts, kernel, defines)

    def fixes_group_size(self, text: str, kernel: Kernel) -> bool:
        """It asserts the size, bounds it by its own constants, or works out its indexes without asking for it."""
        from viewer.languages.c.edits import functions_of
        from viewer.languages.c.syntax import Span, parse

        if (function := next(iter(functions_of(kernel, text)), None)) is None:
            return False
        start = min([function.node.start_byte, *(each.start for each in function.decorations)])
        code = code_only(parse(text).text(Span(start, function.node.end_byte)))
        if re.search(rf"\bassert\s*\([^;]*(?:==\s*(?:{_SIZE})|(?:{_SIZE})[\w.()]*\s*==)", code):
            return True
        is_bounded = kernel.group_size == kernel.max_group_size and _NAMED_BOUND.search(code) is not None
        has_own_indexes = all(re.search(each, code) for each in ("blockIdx|get_group_id", "threadIdx|get_local_id"))
        return (is_bounded or has_own_indexes) and not re.search(f"{_SIZE}|get_global_id", code)

    def parameters(self, texts: Sequence[str], kernel: Kernel) -> list[Parameter] | None:
        from viewer.languages.c.edits import parameters

        return parameters(texts, kernel)
