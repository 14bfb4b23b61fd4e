"""Evaluating expressions in a frame. Calls are left to a subclass."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node

from viewer.languages.c.syntax import descendants, expression_of, function_around, name_parts, node_text, parts
from viewer.languages.host import c_types
from viewer.languages.host.frame import Frame
from viewer.languages.host.program import Declared
from viewer.languages.host.values import (
    OPERATIONS,
    OPTION,
    UNKNOWN,
    UNSET,
    Function,
    Number,
    Parts,
    Text,
    Type,
    Value,
    as_default,
    computed,
    dimensions,
    literal,
    merged,
    whole,
)

NAMES = ("identifier", "qualified_identifier", "template_function")
_CONSTANTS = {"true": Number(1), "false": Number(0), "null": Number(0), "nullptr": Number(0)}
_SIDE_EFFECT = re.compile(r"\+\+|--|[^=!<>]=[^=]")
_IS_SAME = re.compile(r"(?:std::)?is_same(?:_v)?\s*<([\w ]+),([\w ]+)>(?:::value)?")
_ADDS_AN_OPTION = re.compile(r"(?i)\badd_?(?:options?|argument)\s*\(")
_OPTIONS = ("argc", "argv", "optarg")
_WORD_OPERATORS = {"and": "&&", "or": "||", "not": "!"}

Change = Callable[[Value], Value]


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def operator_of(node: Node) -> str:
    text = node_text(field(node, "operator"))
    return _WORD_OPERATORS.get(text, text)


def uncast(node: Node) -> Node:
    while inner := (
        field(node, "value")
        if node.type == "cast_expression" and "*" in node_text(field(node, "type"))
        else node.type == "parenthesized_expression" and next(iter(parts(node)), None)
    ):
        node = inner
    return node


class Expressions(ABC):
    def __init__(self, frame: Frame) -> None:
        self.frame, self.program = frame, frame.program

    @abstractmethod
    def step(self) -> None:
        """Counts the work. Raises TooMuch."""

    @abstractmethod
    def shared_value(self, names: tuple[str, ...], is_global: bool = False) -> Value: ...

    @abstractmethod
    def change_shared(self, name: str, change: Change) -> None: ...

    @abstractmethod
    def mention(self, name: str) -> None:
        """A function is used as a value, so anything may call it."""

    def value(self, node: Node | None) -> Value:
        if node is None:
            return UNKNOWN
        self.step()
        evaluate = getattr(self, f"_{node.type}", self._anything)
        value: Value = _CONSTANTS.get(node.type) or evaluate(node)
        return value if self.program.is_certain(node) else UNKNOWN

    def _anything(self, node: Node) -> Value:
        for each in parts(node):
            self.value(each)
        return UNKNOWN

    def _ERROR(self, node: Node) -> Value:
        for each in descendants(node, "identifier", "type_identifier"):
            self.change_variable(node_text(each), lambda _: UNKNOWN)
        return UNKNOWN

    def _number_literal(self, node: Node) -> Value:
        return literal(node_text(node))

    def _string_literal(self, node: Node) -> Value:
        return Text(node_text(node)[1:-1])

    def _parenthesized_expression(self, node: Node) -> Value:
        values = [self.value(each) for each in parts(node)]
        return values[-1] if values and not node.has_error else UNKNOWN

    _comma_expression = _parenthesized_expression

    def _identifier(self, node: Node) -> Value:
        names, arguments = name_parts(node)
        is_global = node_text(node).startswith("::")
        if (same := self._same_types(node)) is not None:
            return same
        if names[1:] and self.frame.find(names[0]):  # a member of a template's parameter or of an alias
            names = (*self.frame.type_named(names[0]).split("::"), *names[1:])
        if len(names) == 1 and not is_global and (variable := self.frame.find(names[0])):
            value = self.frame[variable]
            # Once it is stored, code may weigh a number from an option against a limit, which is then no default.
            return UNKNOWN if value is OPTION and c_types.is_number(variable.type) and names[0] != "argc" else value
        if self.program.has_function(names[-1]) and names[-1] not in self.program.shared:
            self.mention(names[-1])
            return Function(names, tuple(map(self.template_argument, parts(arguments))), self.frame.scope)
        if names[-1] in _OPTIONS:
            return OPTION
        return UNKNOWN if "<" in node_text(node) else self.shared_value(names, is_global)

    _qualified_identifier = _template_function = _identifier

    def _same_types(self, node: Node) -> Value | None:
        """None for anything but std::is_same."""
        found = _IS_SAME.fullmatch(node_text(node))
        if found is None:
            return None
        first, second = map(self.frame.type_named, found.groups())
        is_plain = "const" not in found[0] and c_types.has_one_spelling(first) and c_types.has_one_spelling(second)
        return Number(int(first == second)) if is_plain else UNKNOWN

    def template_argument(self, node: Node) -> Value:
        """The parser takes any plain name for a type."""
        if node.type != "type_descriptor":
            return self.value(node)
        names = tuple(node_text(node).replace(" ", "").split("::"))
        if variable := self.frame.find(node_text(node)):
            return self.frame[variable]
        if names[-1] in self.program.shared:
            return self.shared_value(names)
        return Type(self.frame.type_named(node_text(node))) if self.program.is_certain(node) else UNKNOWN

    def _binary_expression(self, node: Node) -> Value:
        operator, left, right = operator_of(node), self.value(field(node, "left")), field(node, "right")
        if node.has_error:
            return self._ERROR(node)
        if isinstance(left, Parts):  # arithmetic on an array gives a pointer into it
            self.escape(field(node, "left"))
        if operator in ("&&", "||"):
            return self._logical(operator, left, right)
        if operator == ">>" and right and not isinstance(left, Number):  # a stream
            self.change(right, lambda old: merged(old, OPTION) if left is OPTION else UNKNOWN)
            return left if left is OPTION else UNKNOWN
        return computed(OPERATIONS.get(operator), left, self.value(right))

    def _logical(self, operator: str, left: Value, right: Node | None) -> Value:
        settled = Number(int(operator == "||"))
        if computed(bool, left) == settled:
            return settled
        values: list[Value] = []
        self.frame.either(lambda: values.append(self.value(right)), lambda: None)
        return settled if computed(bool, values[0]) == settled else computed(OPERATIONS[operator], left, values[0])

    def _unary_expression(self, node: Node) -> Value:
        return computed(OPERATIONS.get(f"unary {operator_of(node)}"), self.value(field(node, "argument")))

    def _conditional_expression(self, node: Node) -> Value:
        condition = self.value(field(node, "condition"))
        yes, no = field(node, "consequence"), field(node, "alternative")
        if isinstance(condition, Number):
            chosen = self.value(yes if condition.value else no)
            return as_default(chosen) if condition.is_default else chosen
        values: list[Value] = []
        self.frame.either(lambda: values.append(self.value(yes)), lambda: values.append(self.value(no)))
        return merged(*values)

    def _cast_expression(self, node: Node) -> Value:
        kind = self.frame.type_named(node_text(field(node, "type")))
        return c_types.converted(self.value(field(node, "value")), kind)

    _compound_literal_expression = _cast_expression

    def _initializer_list(self, node: Node) -> Value:
        values = [self.value(each) for each in parts(node)]
        is_plain = not node.has_error and all(each.type != "initializer_pair" for each in parts(node))
        return Parts(dict(enumerate(values))) if is_plain else UNKNOWN

    _argument_list = _initializer_list

    def _sizeof_expression(self, node: Node) -> Value:
        text = node_text(node).removeprefix("sizeof").strip("() \n")
        named = re.fullmatch(r"(\*?)\s*(\w+)\s*(\[\w+\])?", text)
        variable = named and self.frame.find(named[2])
        if not named or not variable or isinstance(self.frame[variable], Type):
            return self._size_of(self.frame.type_named(text))
        if variable.is_array:
            return UNKNOWN
        pointee = self.frame.type_named(variable.type.removesuffix("*"))
        return self._size_of(pointee if named[1] or named[3] else variable.type)

    def _size_of(self, kind: str) -> Value:
        return UNKNOWN if kind in self.program.classes else c_types.size_of(kind)

    def _field_expression(self, node: Node) -> Value:
        owner, name = field(node, "argument"), node_text(field(node, "field"))
        if owner and owner.type == "this":
            return self.shared_value((name,))
        value = self.value(owner)
        return _part(_part(value, 0) if operator_of(node) == "->" else value, name)

    def _subscript_expression(self, node: Node) -> Value:
        return _part(self.value(field(node, "argument")), self._index(node))

    def _index(self, node: Node) -> int | None:
        if (indices := field(node, "indices")) and _SIDE_EFFECT.search(node_text(indices)):
            self._ERROR(indices)  # it is looked at once for a load and once for a store
            return None
        values = [self.value(each) for each in parts(indices)]
        return whole(values[0]) if len(values) == 1 and values[0] != as_default(values[0]) else None

    def _pointer_expression(self, node: Node) -> Value:
        target = field(node, "argument")
        value = self.value(target)
        if operator_of(node) == "*":
            return value if isinstance(value, Function) else _part(value, 0)
        if target and target.type in NAMES and not self.frame.find(node_text(target)) and _lists_options(node):
            self.change(target, lambda old: merged(old, OPTION))
        else:
            self.escape(target)
        return value if isinstance(value, Function) else UNKNOWN

    def _assignment_expression(self, node: Node) -> Value:
        target, operator, new = field(node, "left"), operator_of(node), self.stored(field(node, "right"))
        if operator != "=":
            new = computed(OPERATIONS.get(operator[:-1]), self.value(target), new)
        self.change(target, lambda _: UNKNOWN if node.has_error else new)
        return new

    def _update_expression(self, node: Node) -> Value:
        old = self.value(target := field(node, "argument"))
        new = computed(OPERATIONS[operator_of(node)[0]], old, Number(1))
        self.change(target, lambda _: new)
        return old if node.children[0] == target else new

    def stored(self, node: Node | None) -> Value:
        """A value on its way into a variable. An array that is stored in a pointer has two names from then on."""
        variable = node and self.frame.find(node_text(uncast(node)))
        if variable and not variable.is_const and (variable.is_array or variable.type.endswith("*")):
            value = self.value(node)
            if isinstance(value, Parts):
                self.escape(node and uncast(node))
            return UNKNOWN if isinstance(value, Parts) else value
        return self.value(node)

    def initial_value(self, declared: Declared) -> Value:
        kind, node = self.frame.type_named(declared.type), declared.value
        if node is None:
            is_plain = c_types.is_number(kind) or kind.endswith("*") or kind in c_types.HANDLE_TYPES
            blank: Value = dimensions([]) if kind == "dim3" else UNSET if is_plain else UNKNOWN
            return Parts({}, blank) if declared.is_array else blank
        if node.type == "parameter_list":
            call = expression_of(f"f{node_text(node)}") if self.program.is_certain(node) else None
            return self._constructed(kind, self.value(call and field(call, "arguments")))
        if declared.is_reference and not declared.is_const:
            self.escape(node)
            return UNKNOWN
        if declared.is_reference and (variable := self.frame.find(node_text(node))) and not variable.is_const:
            return UNKNOWN
        value = self.stored(node)
        if declared.is_array and isinstance(value, Parts):
            return Parts({key: c_types.converted(each, kind) for key, each in value.known.items()})
        is_list = node.type in ("argument_list", "initializer_list")
        return self._constructed(kind, value) if is_list else c_types.converted(value, kind)

    def _constructed(self, kind: str, arguments: Value) -> Value:
        given: list[Value] = list(arguments.known.values()) if isinstance(arguments, Parts) else [UNKNOWN]
        return constructed(kind, given)

    def escape(self, node: Node | None) -> None:
        while node and node.type in ("field_expression", "subscript_expression"):
            if node.type == "field_expression":
                self.change_shared(node_text(field(node, "field")), lambda _: UNKNOWN)
            node = field(node, "argument")
        if node and (variable := self.frame.find(node_text(node))):
            self.frame.escaped |= set() if variable.is_const else {variable.key}
        elif node:
            self.change(node, lambda _: UNKNOWN)

    def change(self, node: Node | None, change: Change) -> None:
        """Stores into what the expression names."""
        if node is None:
            return
        node, owner = uncast(node), field(uncast(node), "argument")
        if not self.program.is_certain(node):
            change = _forget
        if node.type in NAMES:
            self.change_variable(name_parts(node)[0][-1], change)
        elif node.type == "field_expression":
            name = node_text(field(node, "field"))
            self.change_shared(name, change)
            inner = _in_part(name, change)
            self.change(owner, _through_pointer(inner) if operator_of(node) == "->" else inner)
        elif node.type == "subscript_expression":
            self.change(owner, _in_part(self._index(node), change))
        elif node.type == "pointer_expression" and operator_of(node) == "*":
            self.change(owner, _through_pointer(change))
        else:
            self._ERROR(node)

    def change_variable(self, name: str, change: Change) -> None:
        if variable := self.frame.find(name):
            new = change(self.frame[variable])
            self.frame[variable] = new if variable.is_array else c_types.converted(new, variable.type)
        else:
            self.change_shared(name, change)


def constructed(kind: str, arguments: list[Value]) -> Value:
    if kind in c_types.DIMENSION_TYPES:
        return dimensions(arguments)
    if kind in c_types.HANDLE_TYPES and arguments[1:] and isinstance(arguments[1], Text):
        return Function((arguments[1].value,))
    if len(arguments) == 1 and (c_types.is_number(kind) or kind == "auto" or isinstance(arguments[0], Text)):
        return c_types.converted(arguments[0], kind)
    return OPTION if OPTION in arguments else UNKNOWN


def _lists_options(node: Node) -> bool:
    """Whether it is in a function that hands variables to a parser of the command line."""
    return bool(_ADDS_AN_OPTION.search(node_text(function_around(node))))


def _forget(_: Value) -> Value:
    return UNKNOWN


def _part(value: Value, key: int | str | None) -> Value:
    if value is OPTION or value is UNSET:
        return value
    return value[key] if isinstance(value, Parts) and key is not None else UNKNOWN


def _through_pointer(change: Change) -> Change:
    """What an unknown pointer points at may have another name."""
    return lambda old: _in_part(0, change)(old) if isinstance(old, Parts) else UNKNOWN


def _in_part(key: int | str | None, change: Change) -> Change:
    def changed(old: Value) -> Value:
        owner = old if isinstance(old, Parts) else Parts({}, UNSET if old is UNSET else UNKNOWN)
        return UNKNOWN if key is None else Parts({**owner.known, key: change(owner[key])}, owner.rest)

    return changed
