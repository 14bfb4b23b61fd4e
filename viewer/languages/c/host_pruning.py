"""Leaving out the host code that a compiler refuses, and nothing that device code could use.

A statement gives way to a call that only the host may make, so the compiler itself objects if a GPU would run it.
Launches are what instantiate templates, so a statement that goes leaves behind the instances that it names.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from viewer.languages.c.directives import directives
from viewer.languages.c.lexing import code_only
from viewer.languages.c.names import declared_names, leading_to, macros_in, outer_items, reached_from, words_in
from viewer.languages.c.syntax import (
    CLASSES,
    CONDITIONALS,
    Function,
    Span,
    Syntax,
    ancestors,
    as_bytes,
    declared_name,
    descendants,
    function_around,
    node_text,
    parse,
    parts,
)
from viewer.languages.host.c_types import is_number, spelling

_DEVICE_WORDS = frozenset({"__global__", "__device__", "__constant__", "__shared__", "__managed__"})
_LIBRARY_DEVICE_WORD = re.compile(r"[A-Z_\d]*(?:DEVICE|_HD|KERNEL|GLOBAL)(?:_(?:INLINE|FUNC\w*|FORCEINLINE))?_*")
_TYPES = (*CLASSES, "enum_specifier")
_BLOCKS = ("compound_statement", "case_statement", "else_clause")
_SCOPES = ("translation_unit", "declaration_list", "field_declaration_list")
_PLAIN_WORDS = frozenset({"std", "using", "namespace", "const", "static", "void", "int", "float", "auto", "return"})
_GONE = "/*left out*/"
_UNDEFINED = "struct occupancy_viewer_undefined"


class Omission(NamedTuple):
    path: Path
    line: int
    lost_templates: tuple[str, ...] = ()  # it called these, and their instances could not be kept


class _Edit(NamedTuple):
    span: Span
    new: str
    lost_templates: tuple[str, ...] = ()


class HostCode:
    """The user's files of one unit."""

    def __init__(self, texts: Mapping[Path, str], host_only_call: str) -> None:
        self._texts, self._call = texts, f"(void){host_only_call}"
        self._macros = [(name, words_in(body)) for text in texts.values() for name, body in macros_in(text)]
        self._marks = leading_to(_DEVICE_WORDS, self._macros)
        self._syntax = {path: parse(text) for path, text in texts.items()}
        functions = [(syntax, each) for syntax in self._syntax.values() for each in syntax.functions]
        self._device = {each.node for syntax, each in functions if self._is_marked(syntax, each)}
        self._templates = self._launching_templates(functions)
        self._used = self._names_in_device_code(functions)
        kernels = (each.definition for _, each in functions if each.definition.is_kernel)
        self._kernels_take_types = not all(_is_a_number(each) for own in kernels for each in own.template_parameters)

    def _is_marked(self, syntax: Syntax, function: Function) -> bool:
        start = min(each.start for each in (Span(function.node.start_byte, 0), *function.decorations))
        before = syntax.data[max(0, start - 200) : start].rpartition(b"\n")[2].decode(errors="replace")
        head = re.split(r"[;{}]", before)[-1] + syntax.text(Span(start, function.body.start_byte))
        words = words_in(code_only(head))
        return bool(words & self._marks) or any(map(_LIBRARY_DEVICE_WORD.fullmatch, words_in(head.partition("(")[0])))

    def _launching_templates(self, functions: list[tuple[Syntax, Function]]) -> set[str]:
        """Template kernels, and the templates that lead to them."""
        templates = [each for _, each in functions if each.definition.is_template]
        kernels = (each.definition.names[-1] for each in templates if each.definition.is_kernel)
        return leading_to(kernels, [(each.definition.names[-1], words_in(node_text(each.body))) for each in templates])

    def _names_in_device_code(self, functions: list[tuple[Syntax, Function]]) -> set[str]:
        """With all that those names are in turn defined by, short of the bodies of host functions."""
        meanings: dict[str, set[str]] = {}
        for name, words in self._macros:
            meanings.setdefault(name, set()).update(words)
        for syntax in self._syntax.values():
            for item in outer_items(syntax.root):
                for name in declared_names(item):
                    meanings.setdefault(name, set()).update(_interface_words(item))
        used = {word for _, each in functions if each.node in self._device for word in words_in(node_text(each.node))}
        for _, each in functions:
            if each.node in self._device and _is_method(each):
                used.update(each.definition.names[-2:-1])
        for syntax in self._syntax.values():
            for call in descendants(syntax.root, "template_function"):
                if node_text(call.child_by_field_name("name")) in self._templates:
                    used |= words_in(node_text(call))
        return reached_from(used, meanings) - _PLAIN_WORDS

    def is_host(self, path: Path, line: int, column: int | None = None) -> bool:
        return self._edit_at(path, line, column) is not None

    def in_host_function(self, path: Path, line: int) -> bool:
        rows = ((each, each.body.start_point[0], each.body.end_point[0]) for each in self._syntax[path].functions)
        return any(first < line - 1 < last and each.node not in self._device for each, first, last in rows)

    def without(self, places: Iterable[tuple[Path, int, int | None]]) -> tuple[dict[Path, str], list[Omission]]:
        """The texts that changed, and what went. A place in device code is passed over."""
        edits: dict[Path, list[_Edit]] = {}
        for path, line, column in places:
            if edit := self._edit_at(path, line, column):
                edits.setdefault(path, []).append(edit)
        texts, omissions = {}, []
        for path, found in edits.items():
            syntax, outermost, end = self._syntax[path], {}, 0
            for span, new, lost in sorted(found, key=lambda edit: (edit.span.start, -edit.span.end)):
                if span.start >= end:
                    outermost[span], end = _keeping_directives(syntax.text(span), new), span.end
                    omissions.append(Omission(path, syntax.data.count(b"\n", 0, span.start) + 1, lost))
            texts[path] = syntax.replaced(outermost)
        return texts, omissions

    def _edit_at(self, path: Path, line: int, column: int | None) -> _Edit | None:
        syntax = self._syntax.get(path)
        node = syntax and _node_at(syntax, line, column)
        if syntax is None or node is None:
            return None
        chain = list(ancestors(node))
        if any(each in self._device or self._is_device_lambda(syntax, each) for each in chain):
            return None
        for each in chain:
            holder = next((up for up in ancestors(each.parent) if up.type not in CONDITIONALS), None)
            if holder is None or each.type.startswith("preproc"):
                return None
            if holder.type in _SCOPES:
                return self._without_item(syntax, each, chain)
            is_branch = each in (holder.child_by_field_name(name) for name in ("consequence", "body"))
            is_statement = each.type.endswith(("statement", "declaration", "definition", "loop"))
            if is_statement and (holder.type in _BLOCKS or (is_branch and holder.type.endswith(("statement", "loop")))):
                return self._without_statement(each, chain, is_exact=column is not None)
        return None

    def _is_device_lambda(self, syntax: Syntax, node: Node) -> bool:
        body = node.child_by_field_name("body") if node.type == "lambda_expression" else None
        return body is not None and bool(words_in(syntax.text(Span(node.start_byte, body.start_byte))) & self._marks)

    def _without_statement(self, node: Node, chain: list[Node], is_exact: bool) -> _Edit | None:
        if gone := next((each for each in ancestors(node) if node_text(each).startswith("{" + _GONE)), None):
            names = tuple(words_in(node_text(gone)) & self._templates)
            return _Edit(Span(*gone.byte_range), f"{{{_GONE} {self._call};}}", names) if names else None
        condition = node.child_by_field_name("condition")
        if (
            node.type in ("if_statement", "while_statement")
            and condition in chain
            and "constexpr" not in node_text(node)[:20]
        ):
            assert condition  # It may go either way, so that the launches of both branches stay.
            return (
                _Edit(Span(*condition.byte_range), f"(({self._call}, !{self._call.removeprefix('(void)')}))")
                if self._call not in node_text(condition)
                else None
            )
        value = _replaceable_value(node, chain if is_exact else None)
        if value and not words_in(node_text(value)) & self._templates:
            return _Edit(Span(*value.byte_range), "{}")
        kept_calls, lost = self._instances_in(node)
        return _Edit(Span(*node.byte_range), f"{{{_GONE} {self._call}; {kept_calls}}}", lost)

    def _instances_in(self, node: Node) -> tuple[str, tuple[str, ...]]:
        """Statements that keep the instances which it spells out, and the templates that it calls otherwise."""
        kept, spelled = [], set()
        for named in descendants(node, "template_function"):
            if node_text(named.child_by_field_name("name")) in self._templates:
                whole = [each for each in ancestors(named) if each.end_byte == named.end_byte and _is_name(each)][-1]
                kept.append(f"(void)&{' '.join(code_only(node_text(whole)).split())};")
                spelled.add(named.start_byte)
        words = descendants(node, "identifier")
        lost = {node_text(each) for each in words if each.start_byte not in spelled} & self._templates
        return " ".join(dict.fromkeys(kept)), tuple(sorted(lost))

    def _without_item(self, syntax: Syntax, item: Node, chain: list[Node]) -> _Edit | None:
        """Something outside any function's body."""
        if words_in(code_only(syntax.text(_whole_lines(syntax, item)))) & self._marks and item.type not in CLASSES:
            return None
        function = function_around(chain[0])
        if (
            function
            and "constexpr" not in words_in(node_text(item).partition("(")[0])
            and (edit := _in_head(function, chain))
        ):
            return edit
        owners = [each for each in ancestors(item.parent) if each.type in CLASSES]
        is_function = bool(function) or any(descendants(item, "function_declarator"))
        names = declared_names(item)
        if owners and not is_function:
            if not names & self._used and (edit := _pointing_elsewhere(item)):
                return edit
            names = {node_text(owners[0].child_by_field_name("name"))}  # a member decides the layout
            if self._kernels_take_types and not any(descendants(owners[0], "function_declarator")):
                return None  # a kernel may take it as a deduced argument
        # Device code cannot call a host function, unless that is constexpr.
        if names & self._used and not (is_function and "constexpr" not in node_text(item).partition("(")[0]):
            return None
        if item.type in (*_TYPES, "namespace_definition", "linkage_specification", "ERROR") and (
            words_in(code_only(syntax.text(item))) & self._marks
        ):
            return None
        lost = tuple(sorted(words_in(node_text(item)) & self._templates))
        return _Edit(Span(*item.byte_range), "", lost) if node_text(item).strip() else None


def _is_name(node: Node) -> bool:
    return node.type in ("template_function", "qualified_identifier")


def _is_a_number(template_parameter: str) -> bool:
    return is_number(spelling(re.sub(r"\w+\s*(?:=.*)?$", "", template_parameter, flags=re.DOTALL)))


def _is_method(function: Function) -> bool:
    is_static = any(node_text(each) == "static" for each in function.node.children)
    return not is_static and any(each.type in CLASSES for each in ancestors(function.node))


def _pointing_elsewhere(member: Node) -> _Edit | None:
    """A pointer to a type that is never defined keeps the layout, and any use of what it points at is an error."""
    kind, declarators = member.child_by_field_name("type"), member.children_by_field_name("declarator")
    if kind is None or node_text(kind) == _UNDEFINED or {each.type for each in declarators} != {"pointer_declarator"}:
        return None
    return _Edit(Span(*kind.byte_range), _UNDEFINED)


def _whole_lines(syntax: Syntax, node: Node) -> Span:
    """From the start of its first line, where blanked words may stand, to its body."""
    body = next(descendants(node, "compound_statement", "field_declaration_list", "declaration_list"), None)
    return Span(syntax.data.rfind(b"\n", 0, node.start_byte) + 1, body.start_byte if body else node.end_byte)


def _node_at(syntax: Syntax, line: int, column: int | None) -> Node | None:
    """Without a column, at the line's first word."""
    rows = syntax.data.split(b"\n", line)
    if len(rows) < line:
        return None
    row = as_bytes(code_only(rows[line - 1].decode(errors="surrogateescape")))
    first = len(row) - len(row.lstrip(b" \t{}"))
    at = column - 1 if column and column <= len(row) else min(first, max(0, len(row) - 1))
    return syntax.root.descendant_for_point_range((line - 1, at), (line - 1, at + 1))


def _replaceable_value(statement: Node, chain: list[Node] | None) -> Node | None:
    """A variable keeps its type, which later launches may deduce from. A constant may be a template's argument."""
    values = (each.child_by_field_name("value") for each in parts(statement) if each.type == "init_declarator")
    value = next((each for each in values if node_text(each) != "{}" and (chain is None or each in chain)), None)
    if value is None:
        return None
    head = node_text(statement)[: value.start_byte - statement.start_byte]
    is_constant = words_in(head) & {"const", "constexpr"} and "*" not in head
    return None if is_constant or re.search(r"\bauto\b|&|::", head) else value


def _in_head(function: Node, chain: list[Node]) -> _Edit | None:
    """A parameter or return type gives way to `int`, so that the body's launches and constants stay."""
    parameter = next((each for each in chain if each.type.endswith("parameter_declaration")), None)
    if parameter and parameter.parent and parameter.parent.type == "parameter_list":
        new = " ".join(("int", declared_name(parameter.child_by_field_name("declarator"))))
        new += " = 0" if parameter.child_by_field_name("default_value") else ""
        return None if node_text(parameter) == new else _Edit(Span(*parameter.byte_range), new)
    result = function.child_by_field_name("type")
    return _Edit(Span(*result.byte_range), "int") if result and result in chain and node_text(result) != "int" else None


def _interface_words(item: Node) -> Collection[str]:
    text = node_text(item)
    if "constexpr" in text:
        return words_in(text)
    for body in descendants(item, "compound_statement"):
        text = text.replace(node_text(body), "", 1)
    return words_in(text)


def _keeping_directives(old: str, new: str) -> str:
    """An #if may start inside what goes and end outside it."""
    text, row = new, 0
    for directive in (each for each in directives(old) if each.start and each.word != "pragma"):
        text += "\n" * (old.count("\n", 0, directive.start) - row) + old[directive.start : directive.end]
        row = old.count("\n", 0, directive.end)
    return text


def defined_names(text: str) -> set[str]:
    """The macros, types, constants and functions that a file defines for others."""
    syntax = parse(text)
    items = (
        each
        for each in outer_items(syntax.root)
        if each.type != "declaration" or not any(descendants(each, "function_declarator"))
    )
    return {name for name, _ in macros_in(text)}.union(*map(declared_names, items))
