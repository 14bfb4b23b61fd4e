"""A preprocessed unit's functions, types and shared variables, by name."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from viewer.languages.c.lexing import code_only
from viewer.languages.c.names import words_in
from viewer.languages.c.syntax import (
    CLASSES,
    Function,
    ancestors,
    declared_name,
    node_text,
    parameter_list,
    parts,
    syntax_of,
)
from viewer.languages.host.c_types import spelling
from viewer.languages.host.macros import Row

_ADDRESS = re.compile(r"&\s*(?:\w+(?:::|\.))*(\w+)")
_HOLDERS = ("translation_unit", "declaration_list", "field_declaration_list", "linkage_specification", "ERROR")
_DEEPEST_ALIAS = 10


class Declared(NamedTuple):
    """One name of a declaration or a parameter."""

    name: str
    type: str  # as written; it ends in * for a pointer
    value: Node | None
    is_const: bool
    is_array: bool = False
    is_reference: bool = False


class Shared(NamedTuple):
    """A variable outside functions, a member, or an enumerator."""

    declared: Declared
    scope: tuple[str, ...]
    is_ours: bool = True  # False where code that is not in this unit may set it
    offset: int | None = None  # for an enumerator, from the last one with a value

    @property
    def is_constant(self) -> bool:
        return self.declared.is_const and (self.declared.value is not None or self.offset is not None)


class Prototype(NamedTuple):
    names: tuple[str, ...]
    node: Node


def declarations(node: Node) -> Iterator[Declared]:
    """The value of `dim3 block(N, M)`, which parses as a function, is its parameter list."""
    base = node_text(node.child_by_field_name("type"))
    words = {node_text(each) for each in node.children if each.type == "type_qualifier"}
    for outer in node.children_by_field_name("declarator"):
        after = outer.next_named_sibling
        value = after if after and after in node.children_by_field_name("default_value") else None
        kinds, inner = [], outer if outer.named_child_count else None
        while inner and inner.type.endswith("declarator"):
            kinds.append(inner.type)
            value = value or inner.child_by_field_name("value") or inner.child_by_field_name("parameters")
            inner = inner.child_by_field_name("declarator") or next(iter(parts(inner)), None)
        yield Declared(
            declared_name(outer),
            base + "*" * kinds.count("pointer_declarator"),
            value,
            not words.isdisjoint(("const", "constexpr")),
            "array_declarator" in kinds,
            "reference_declarator" in kinds,
        )


def parameters(function: Node) -> list[Declared]:
    listed = parts(parameter_list(function))
    unnamed = Declared("", "", None, is_const=True)
    return [next(declarations(each), unnamed) for each in listed if node_text(each) != "void"]


class Program:
    def __init__(self, text: str, rows: Sequence[Row], lacks_headers: bool = False) -> None:
        self._text, self.rows, self.lacks_headers, syntax = text, rows, lacks_headers, syntax_of(text)
        self.functions: dict[str, list[Function]] = {}
        self.prototypes: dict[str, list[Prototype]] = {}
        self.shared: dict[str, list[Shared]] = {}
        self.aliases: dict[str, set[str]] = {}
        self.classes: set[str] = set()
        self.named_outside: set[str] = set()  # of any function: in a table, say, or an explicit instantiation
        self._pointed_at: set[str] = set()
        self.words = {each: words_in(node_text(each.node)) for each in syntax.functions}
        for function in syntax.functions:
            self.functions.setdefault(function.definition.names[-1], []).append(function)
        self._add(syntax.root, ())
        self._disown()

    def row(self, node: Node) -> Row:
        return self.rows[min(node.start_point[0], len(self.rows) - 1)]

    def is_certain(self, node: Node) -> bool:
        return not self.rows or self.row(node).is_certain

    def _add(self, node: Node, scope: tuple[str, ...]) -> None:
        body = node.child_by_field_name("body")
        if node.type in (*_HOLDERS, "template_declaration"):
            for child in parts(node):
                self._add(child, scope)
        elif node.type in ("namespace_definition", *CLASSES) and body:
            names = node_text(node.child_by_field_name("name")).partition("<")[0].split("::")
            self.classes.update(names[-1:] if node.type in CLASSES else ())
            self._add(body, (*scope, *filter(None, names)))
        elif node.type == "template_instantiation":
            self.named_outside.update(words_in(node_text(node)))
        elif node.type == "enum_specifier" and body:
            self._add_enumerators(node, body, scope)
        elif node.type in ("type_definition", "alias_declaration"):
            is_fixed = self.is_certain(node) and all(each.type != "template_declaration" for each in ancestors(node))
            for name, meaning in aliases_in(node):
                self.aliases.setdefault(name, set()).add(meaning if is_fixed else "?")
        if node.type in ("declaration", "field_declaration", "type_definition"):
            if inner := node.child_by_field_name("type"):
                self._add(inner, scope)
            for each in declarations(node) if node.type != "type_definition" else ():
                if each.value and each.value.type == "parameter_list" and each.type != "dim3":
                    self.prototypes.setdefault(each.name, []).append(Prototype((*scope, each.name), node))
                else:
                    self.named_outside.update(words_in(node_text(each.value)))
                    self._pointed_at.update(_ADDRESS.findall(node_text(each.value)))
                    self.shared.setdefault(each.name, []).append(Shared(each, scope, self._is_ours(node, each, scope)))

    def _disown(self) -> None:
        """The variables that a table points at, and the members of a class with methods in another unit."""
        declared = (each for listed in self.prototypes.values() for each in listed)
        writers = (each for each in declared if self._is_elsewhere(each) and _may_write(each.node))
        open_classes = {each.names[:-1] for each in writers if not self._is_left_over(each)}
        for name, listed in self.shared.items():
            for index, each in enumerate(listed):
                is_open = each.scope in open_classes and bool(each.scope) and each.scope[-1] in self.classes
                if (is_open or name in self._pointed_at) and not each.is_constant:
                    listed[index] = each._replace(is_ours=False)

    def _is_left_over(self, method: Prototype) -> bool:
        """Whether this is a program that declares the method and never names it again."""
        is_unused = method.names[1:] and "main" in self.functions and self.mentions(method.names[-1]) < 2
        return bool(is_unused) and "virtual" not in node_text(method.node)

    def _is_elsewhere(self, prototype: Prototype) -> bool:
        """Whether this unit lacks its definition."""
        own = (
            each
            for each in self.functions.get(prototype.names[-1], ())
            if ends_with(each.definition.names[-2:], prototype.names[-2:])
        )
        return self._signature(prototype.node) not in [self._signature(each.node) for each in own]

    def _signature(self, function: Node) -> list[tuple[str, int]]:
        """Each parameter's type, and how many pointers lead to it. A prototype need not name them."""
        listed = parts(parameter_list(function))
        return [
            (
                self.type_named(node_text(each.child_by_field_name("type"))).rpartition("::")[2],
                len(re.findall(r"[*[]", node_text(each.child_by_field_name("declarator")))),
            )
            for each in listed
            if node_text(each) != "void"
        ]

    def has_overload_elsewhere(self, name: str, count: int) -> bool:
        declared = self.prototypes.get(name, ())
        return any(_takes(each.node, count) and self._is_elsewhere(each) for each in declared)

    def _is_ours(self, node: Node, declared: Declared, scope: tuple[str, ...]) -> bool:
        words = {node_text(each) for each in node.children if each.type == "storage_class_specifier"}
        if node.type != "field_declaration":
            return "extern" not in words
        # Without a constructor here, a member may get its value from a list in braces, or in another unit.
        return ("static" in words and declared.is_const) or (bool(scope) and scope[-1] in self.functions)

    def _add_enumerators(self, node: Node, body: Node, scope: tuple[str, ...]) -> None:
        name = node_text(node.child_by_field_name("name"))
        self.aliases.setdefault(name, set()).add("int")
        value, offset, is_certain = None, -1, True
        for member in parts(body):
            own = member.child_by_field_name("value")
            value, offset = (own, 0) if own else (value, offset + 1)
            is_certain &= self.is_certain(member)
            declared = Declared(node_text(member.child_by_field_name("name")), "int", value, is_const=True)
            inner = (*scope, name) if name else scope
            self.shared.setdefault(declared.name, []).append(Shared(declared, inner, is_certain, offset))

    def type_named(self, text: str) -> str:
        name = spelling(text)
        for _ in range(_DEEPEST_ALIAS):
            if len(meanings := self.aliases.get(name, ())) != 1 or name in self.classes:
                break
            name = spelling(*meanings)
        return name

    def visible(self, names: tuple[str, ...], scope: tuple[str, ...]) -> list[Shared]:
        """The innermost. Where none is in scope, a using-directive or a base class may bring any of them."""
        found = [each for each in self.shared.get(names[-1], ()) if ends_with(each.scope, names[:-1])]
        depths = [depth_in(scope, each.scope[: len(each.scope) - len(names) + 1]) for each in found]
        is_in_a_method = bool(scope) and any(each.scope for each in found) and max(depths) == 0
        return found if is_in_a_method else [each for each, n in zip(found, depths, strict=True) if n == max(depths)]

    def has_function(self, name: str) -> bool:
        return name in self.functions or name in self.prototypes

    def callees(self, names: tuple[str, ...], count: int, is_method: bool) -> list[Function]:
        def fits(function: Function) -> bool:
            own = function.definition.names
            return _takes(function.node, count) and ends_with(own, names) and (len(own) > 1 or not is_method)

        return list(filter(fits, self.functions.get(names[-1], ())))

    def mentions(self, name: str) -> int:
        return len(re.findall(rf"\b{re.escape(name)}\b", self._text))

    def leading_to(self, signs: Collection[str]) -> set[Function]:
        """The functions that use one of these words or hold a launch, and those that name such a function."""
        found = {each for each, words in self.words.items() if not words.isdisjoint(signs) or _launches(each)}
        new = found
        while new:
            names = {each.definition.names[-1] for each in new}
            new = {each for each, words in self.words.items() if each not in found and not words.isdisjoint(names)}
            found = found | new
        return found


def _takes(function: Node, count: int) -> bool:
    listed = parameters(function)
    return sum(each.value is None for each in listed) <= count <= len(listed)


def _may_write(method: Node) -> bool:
    return not re.search(r"~|\)\s*const\b|=\s*(?:delete|default)", node_text(method))


def _launches(function: Function) -> bool:
    return "<<<" in code_only(text) if "<<<" in (text := node_text(function.body)) else False


def aliases_in(node: Node) -> Iterator[tuple[str, str]]:
    if node.type == "alias_declaration":
        yield node_text(node.child_by_field_name("name")), node_text(node.child_by_field_name("type"))
    else:
        yield from ((each.name, "?" if each.is_array else each.type) for each in declarations(node))


def ends_with(names: Sequence[str], tail: Sequence[str]) -> bool:
    return not tail or tuple(names[-len(tail) :]) == tuple(tail)


def depth_in(scope: Sequence[str], outer: Sequence[str]) -> int:
    """How many names of the scope `outer` spans; -1 if it does not enclose it."""
    return len(outer) if tuple(scope[: len(outer)]) == tuple(outer) else -1
