"""The edits of C-like source that tuning makes. Each gives None where the text has no place for it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tree_sitter import Node

from viewer.languages.base import Parameter
from viewer.languages.c.lexing import code_only
from viewer.languages.c.syntax import (
    LOOPS,
    Function,
    Span,
    Syntax,
    ancestors,
    declared_name,
    descendants,
    expression_of,
    function_around,
    function_declarator,
    name_parts,
    node_text,
    parameter_list,
    parse,
    parts,
)
from viewer.languages.matching import best_definitions
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name

_UNROLL = r"(?:(?:no)?unroll\b|clang\s+loop\s+unroll)"
_OWN_HINT = re.compile(
    rf'(#[ \t]*pragma[ \t]+{_UNROLL}[^\n/]*?|_Pragma\s*\(\s*"{_UNROLL}[^"]*"\s*\)'
    r"|__attribute__\s*\(\(\s*opencl_unroll_hint[^;{}]*\)\))\s*(?://[^\n]*\s*)*\Z".encode()
)
_LONGEST_HINT = 400
_QUALIFIER = re.compile(r"(?:__)?(global|local|constant|private|const|volatile|restrict|(?:read|write)_only)(?:__)?")
_DEEPEST_ALIAS = 4


def functions_of(kernel: Kernel, text: str) -> list[Function]:
    functions = parse(text).functions
    best = best_definitions(kernel, [function.definition for function in functions])
    return [function for function in functions if function.definition in best]


def loop_nodes(text: str) -> list[Node]:
    return list(descendants(parse(text).root, *LOOPS))


def with_unroll(text: str, index: int, factor: int, inline_hint: str | None) -> str | None:
    """Without a hint for the loop's own line, a directive goes on a new line."""
    syntax, loops = parse(text), loop_nodes(text)
    if index >= len(loops):
        return None
    data, start, directive = syntax.data, loops[index].start_byte, f"#pragma unroll {factor}"
    if own := _OWN_HINT.search(data, max(0, start - _LONGEST_HINT), start):
        before = data[data.rfind(b"\n", 0, own.start()) + 1 : own.start()]
        if b"//" not in before:
            new = directive if own[1].startswith(b"#") else inline_hint or f'_Pragma("unroll {factor}")'
            return syntax.replaced({Span(*own.span(1)): new})
    indent = syntax.text(Span(data.rfind(b"\n", 0, start) + 1, start))
    if inline_hint or indent.strip():
        return syntax.replaced({Span(start, start): (inline_hint or f'_Pragma("unroll {factor}")') + " "})
    return syntax.replaced({Span(start, start): f"{directive}\n{indent}"})


def with_declaration(text: str, kernel: Kernel, snippet: str, rivals: Iterable[str]) -> str | None:
    """In place of the first call of a rival, or else before the kernel's name."""
    syntax, edits = parse(text), {}
    bare = re.sub(r"^__attribute__\(\((.*)\)\)$", r"\1", snippet)
    for function in functions_of(kernel, text):
        calls = (syntax.call_in(each, name) for each in function.decorations for name in rivals)
        if call := next(filter(None, calls), None):
            edits[call] = _with_own_bound(syntax.text(call), bare, kernel)
        elif declarator := function_declarator(function.node):
            edits[Span(declarator.start_byte, declarator.start_byte)] = f"{snippet} "
    return syntax.replaced(edits) if edits else None


def _with_own_bound(old: str, new: str, kernel: Kernel) -> str:
    """New launch bounds for the same size keep the user's expression for it, which serves other instances too."""
    same, call = f"__launch_bounds__({kernel.max_group_size}", expression_of(old)
    first = parts(call and call.child_by_field_name("arguments"))[:1]
    if first and old.startswith("__launch_bounds__") and new.startswith((f"{same},", f"{same})")):
        return f"__launch_bounds__({node_text(first[0])}{new.removeprefix(same)}"
    return new


def with_restrict(text: str, kernel: Kernel, word: str) -> str | None:
    syntax, edits = parse(text), {}
    for function in functions_of(kernel, text):
        for parameter in parts(parameter_list(function.node)):
            pointer = parameter.child_by_field_name("declarator")
            name = pointer and pointer.child_by_field_name("declarator")
            is_plain = pointer and pointer.type == "pointer_declarator" and name and name.type == "identifier"
            if is_plain and name and "restrict" not in syntax.text(parameter):
                edits[Span(name.start_byte, name.start_byte)] = f"{word} "
    return syntax.replaced(edits) if edits else None


def with_value(text: str, kernel: Kernel, name: str, value: str) -> str | None:
    """Of several constants, the one in the kernel's body counts, then that of the function which launches it."""
    if name not in text:
        return None
    syntax = parse(text)
    constants = (_unbraced(node) for each, node in constants_in(syntax.root) if each == name and node)
    found = [*_fixed_macros(syntax, name), *constants]
    if len(found) > 1:
        own = [function.node for function in functions_of(kernel, text)]
        callers = [each.node for each in syntax.functions if _names_the_kernel(each.body, kernel)]
        found = _inside(found, own) or _inside(found, callers) or [each for each in found if not function_around(each)]
    edits = {Span(each.start_byte, each.start_byte + _length_of_value(each)): value for each in found}
    return syntax.replaced(edits) if edits else None


def _unbraced(value: Node) -> Node:
    return parts(value)[0] if value.type == "initializer_list" and parts(value) else value


def _inside(values: list[Node], functions: list[Node]) -> list[Node]:
    return [each for each in values if any(outer in functions for outer in ancestors(each))]


def _names_the_kernel(body: Node, kernel: Kernel) -> bool:
    return bool(re.search(rf"\b{re.escape(bare_name(kernel.name))}\b", code_only(node_text(body))))


def _length_of_value(value: Node) -> int:
    """A macro's value runs to the end of its line, with any comment."""
    return len(re.split(rb"//|/\*", value.text or b"")[0].rstrip())


def _fixed_macros(syntax: Syntax, name: str) -> Iterator[Node]:
    for macro in descendants(syntax.root, "preproc_def"):
        value = macro.child_by_field_name("value")
        if value and node_text(macro.child_by_field_name("name")) == name and not _is_a_default(macro, name):
            yield value


def _is_a_default(macro: Node, name: str) -> bool:
    conditions = (
        each.child_by_field_name(field) for each in ancestors(macro.parent) for field in ("name", "condition")
    )
    return any(name in re.findall(r"\w+", node_text(each)) for each in conditions)


def constants_in(scope: Node) -> Iterator[tuple[str, Node | None]]:
    """Each name with its value, which an enumerator may lack."""
    for node in descendants(scope, "init_declarator", "field_declaration", "enumerator"):
        name = node_text(node.child_by_field_name("declarator") or node.child_by_field_name("name"))
        value = node.child_by_field_name("value") or node.child_by_field_name("default_value")
        head = node_text(node.parent if node.type == "init_declarator" else node).partition("=")[0]
        if name.isidentifier() and (node.type == "enumerator" or (value and re.search(r"\bconst(?:expr)?\b", head))):
            yield name, value


def with_template_arguments(text: str, kernel: Kernel, written: str, values: Mapping[int, str]) -> str | None:
    syntax, edits = parse(text), dict[Span, str]()
    for node in descendants(syntax.root, "template_function"):
        names, arguments = name_parts(node)
        own = parts(arguments)
        if (
            names[-1] == bare_name(kernel.name)
            and node_text(arguments).split() == written.split()
            and max(values) < len(own)
        ):
            edits |= {Span(*own[index].byte_range): value for index, value in values.items()}
    return syntax.replaced(edits) if edits else None


def parameters(texts: Sequence[str], kernel: Kernel) -> list[Parameter] | None:
    functions = functions_of(kernel, texts[0])
    if not functions or not (listed := parameter_list(functions[0].node)) or listed.has_error:
        return None
    syntax, found, start = parse(texts[0]), [], listed.start_byte + 1
    for node in parts(listed):
        # Its address space was blanked, and so lies before its node.
        words = re.findall(r"\w+|\*|\[", code_only(syntax.text(Span(start, node.end_byte))))
        start, name = node.end_byte, declared_name(node.child_by_field_name("declarator"))
        qualifiers = frozenset(each[1] for each in map(_QUALIFIER.fullmatch, words) if each)
        kind = " ".join(node_text(node.child_by_field_name("type")).split())
        if name:
            found.append(Parameter(name, _resolved(kind, texts), qualifiers, "*" in words or "[" in words))
    return found


def _resolved(kind: str, texts: Sequence[str]) -> str:
    """An alias with two meanings stays as it is."""
    for _ in range(_DEEPEST_ALIAS):
        name = re.escape(kind)
        alias = re.compile(rf"#[ \t]*define[ \t]+{name}[ \t]+([\w ]+)$|\btypedef\s+([\w ]+)\s+{name}\s*;", re.MULTILINE)
        meanings = {(each[1] or each[2]).strip() for text in texts for each in alias.finditer(code_only(text))}
        if len(meanings) != 1:
            break
        kind = meanings.pop()
    return kind
