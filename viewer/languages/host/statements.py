"""Following a function's statements along every path that it can take."""

import re
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from viewer.languages.c.syntax import function_around, name_parts, node_text, parts
from viewer.languages.host.calls import Calls
from viewer.languages.host.expressions import field
from viewer.languages.host.frame import Frame, State, joined
from viewer.languages.host.program import Declared, aliases_in, declarations, parameters
from viewer.languages.host.values import (
    OPERATIONS,
    UNKNOWN,
    UNSET,
    Number,
    Type,
    Value,
    computed,
    merged,
    without_defaults,
)

_MOST_ROUNDS = 8
_ASKS_ABOUT_A_TYPE = re.compile(r"\b(?:sizeof|typeid)\b|>\s*::|_v\s*<|\bis_\w+\s*<")
_WRITTEN = re.compile(
    r"(\w+)\s*(?:\.\w+\s*|\[[^\]]*\]\s*)*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--|&|>>)\s*(\w+)"
)


class Statements(Calls):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self.result: Value = UNSET
        self._exits: dict[str, State] = {}  # the states at which a return, break or continue left

    def run_body(self, body: Node | None) -> None:
        """Leaves the frame as the caller will find it."""
        self.run(body)
        self.frame.state = joined(self.frame.state, self._exits.pop("return", None))

    def run(self, node: Node | None) -> None:
        if node is None or (self.frame.state is None and node.type != "labeled_statement"):
            return
        self.step()
        getattr(self, f"_run_{node.type}", self.value)(node)

    def _anything(self, node: Node) -> Value:
        """An expression may hold statements."""
        self._run_else_clause(node)
        return UNKNOWN

    def _run_struct_specifier(self, node: Node) -> None:
        """Its members are no variables of this function."""

    _run_class_specifier = _run_union_specifier = _run_struct_specifier

    def _run_enum_specifier(self, node: Node) -> None:
        value: Value = Number(-1)
        for member in parts(field(node, "body")):
            own = field(member, "value")
            value = self.value(own) if own else computed(OPERATIONS["+"], value, Number(1))
            value = value if self.program.is_certain(member) else UNKNOWN
            self.frame.declare(Declared(node_text(field(member, "name")), "int", None, is_const=True), value)

    def _run_compound_statement(self, node: Node) -> None:
        with self.frame.block():
            self._run_else_clause(node)

    def _run_else_clause(self, node: Node) -> None:
        for each in parts(node):
            self.run(each)

    _run_init_statement = _run_attributed_statement = _run_else_clause

    def _run_declaration(self, node: Node) -> None:
        self.run(kind if (kind := field(node, "type")) and kind.type == "enum_specifier" else None)
        is_static = any(node_text(each) == "static" for each in node.children)
        for declared in declarations(node):
            variable = self.frame.declare(declared, self.initial_value(declared))
            self.frame.escaped.discard(variable.key)
            if (is_static and not declared.is_const) or node.has_error or not self.program.is_certain(node):
                self.frame.escaped.add(variable.key)

    def _run_using_declaration(self, node: Node) -> None:
        names = name_parts(parts(node)[-1])[0]
        if "namespace" not in node_text(node) and names[-1] in self.program.shared:
            self.frame.declare(Declared(names[-1], "auto", None, is_const=True), UNKNOWN)

    def _run_type_definition(self, node: Node) -> None:
        for name, meaning in aliases_in(node):
            value = Type(self.frame.type_named(meaning)) if self.program.is_certain(node) else UNKNOWN
            self.frame.declare(Declared(name, "auto", None, is_const=True), value)

    _run_alias_declaration = _run_type_definition

    def _condition(self, node: Node | None) -> Value:
        if node is None or node.type != "condition_clause":
            return self.value(node) if node else Number(1)
        self.run(field(node, "initializer"))
        value = field(node, "value")
        if value and value.type == "declaration":
            self.frame.declare(next(declarations(value)), UNKNOWN)
        return UNKNOWN if node.has_error else self.value(value)

    def _run_if_statement(self, node: Node) -> None:
        with self.frame.block():
            condition = self._condition(field(node, "condition"))
            yes, no = (partial(self.run, field(node, name)) for name in ("consequence", "alternative"))
            if not isinstance(condition, Number):
                first = len(self.launches.seen)
                self.frame.either(yes, no)
                if _is_for_the_compiler(node):
                    self.launches.doubt_those_from(first)
            elif condition.is_default:
                self.frame.usually(*((yes, no) if condition.value else (no, yes)))
            else:
                (yes if condition.value else no)()

    def _run_switch_statement(self, node: Node) -> None:
        subject, cases = self._condition(field(node, "condition")), parts(field(node, "body"))
        labels = [self.value(label) if (label := field(each, "value")) else None for each in cases]
        is_decided = isinstance(subject, Number) and all(each is None or isinstance(each, Number) for each in labels)
        numbers = [each.value if isinstance(each, Number) else None for each in labels]
        wanted = subject.value if isinstance(subject, Number) and subject.value in numbers else None
        is_default = isinstance(subject, Number) and subject.is_default
        start, outer = self.frame.copy(), self._exits.pop("break", None)
        other = None if is_decided and not is_default else start
        other = other and {key: without_defaults(value) for key, value in other.items()} if is_default else other
        self.frame.state = None
        with self.frame.block():
            for case, number in zip(cases, numbers, strict=True):
                entry = start if is_decided and number == wanted and case.type == "case_statement" else other
                self.frame.state = joined(self.frame.state, None if entry is None else dict(entry))
                for each in parts(case)[bool(field(case, "value")) :] if case.type == "case_statement" else [case]:
                    self.run(each)
        has_default = any(each.type == "case_statement" and not field(each, "value") for each in cases)
        unmatched = None if has_default else start if wanted is None else other
        self.frame.state = joined(joined(self.frame.state, self._exits.pop("break", None)), unmatched)
        self._exits["break"] = outer

    def _loop(
        self, condition: Callable[[], Value], body: Node | None, update: Node | None = None, body_first: bool = False
    ) -> None:
        """Until another round would teach nothing new."""
        outer, left = {name: self._exits.pop(name, None) for name in ("break", "continue")}, None
        if body_first:
            self._round(body, update)
        for done in range(_MOST_ROUNDS + 1):
            start = self.frame.copy()
            holds = condition()
            if holds != Number(1):
                left = joined(left, self.frame.copy())
            if holds == Number(0):
                break
            self._round(body, update)
            self.frame.state = again = joined(start, self.frame.state)
            if again == start:
                break
            if again and done == _MOST_ROUNDS - 1:
                self.frame.state = dict.fromkeys(again, UNKNOWN)
        self.frame.state = joined(left, self._exits.pop("break", None))
        self._exits |= outer

    def _round(self, body: Node | None, update: Node | None) -> None:
        self.run(body)
        self.frame.state = joined(self.frame.state, self._exits.pop("continue", None))
        self.run(update)

    def _run_while_statement(self, node: Node) -> None:
        with self.frame.block():
            self.run(field(node, "initializer"))
            self._loop(partial(self._condition, field(node, "condition")), field(node, "body"), field(node, "update"))

    _run_for_statement = _run_while_statement

    def _run_do_statement(self, node: Node) -> None:
        self._loop(partial(self.value, field(node, "condition")), field(node, "body"), body_first=True)

    def _run_for_range_loop(self, node: Node) -> None:
        with self.frame.block():
            self.change(field(node, "right"), lambda _: UNKNOWN)
            for declared in declarations(node):
                self.frame.declare(declared, UNKNOWN)
            self._loop(lambda: UNKNOWN, field(node, "body"))

    def _run_try_statement(self, node: Node) -> None:
        before = self.frame.copy()
        self.run(field(node, "body"))
        after = self.frame.state
        for clause in (each for each in parts(node) if each.type == "catch_clause"):
            self.frame.state = before and dict(before)
            self._forget_those_written_in(node_text(field(node, "body")))
            self.run(field(clause, "body"))
            after = joined(after, self.frame.state)
        self.frame.state = after

    def _leave(self, how: str, node: Node) -> None:
        self._exits[how] = joined(self._exits.get(how), self.frame.copy())
        if self.program.is_certain(node):
            self.frame.state = None

    def _run_return_statement(self, node: Node) -> None:
        self.result = merged(self.result, self.value(next(iter(parts(node)), None)))
        self._leave("return", node)

    def _run_break_statement(self, node: Node) -> None:
        self._leave(node.type.partition("_")[0], node)

    _run_continue_statement = _run_goto_statement = _run_throw_statement = _run_break_statement

    def _run_labeled_statement(self, node: Node) -> None:
        """A goto further down may come back here."""
        self.frame.state = joined(self.frame.state, self._exits.get("goto"))
        self._forget_those_written_in(_rest_of_function(node, node.start_byte))
        for each in parts(node)[1:]:
            self.run(each)

    def _forget_those_written_in(self, text: str) -> None:
        for name in _written_in(text):
            if variable := self.frame.find(name):
                self.frame[variable] = UNKNOWN

    def _lambda_expression(self, node: Node) -> Value:
        """It may run at any later time, and any number of times."""
        if "&" in node_text(field(node, "captures")):
            for variable in filter(None, map(self.frame.find, _written_in(node_text(field(node, "body"))))):
                self.frame.escaped |= set() if variable.is_const else {variable.key}
        before, exits, result, self._exits = self.frame.copy(), self._exits, self.result, {}
        self._forget_those_written_in(_rest_of_function(node, node.end_byte))
        start = self.frame.copy() or {}
        with self.frame.block():
            for name in re.findall(r"(\w+)\s*=", node_text(field(node, "captures"))):
                self.frame.declare(Declared(name, "auto", None, is_const=True), UNKNOWN)
            for declared in parameters(node):
                self.frame.declare(declared, UNKNOWN)
            self.run_body(field(node, "body"))
        if "&" in node_text(field(node, "captures")):  # a function that it calls may write too
            after = self.frame.state or start
            self.frame.escaped |= {key for key, value in start.items() if after.get(key) != value}
        self.frame.state, self._exits, self.result = before, exits, result
        return UNKNOWN


def _is_for_the_compiler(branch: Node) -> bool:
    """Whether it is decided before the program runs, so that one of its ways is never taken."""
    is_constexpr = any(each.type == "constexpr" for each in branch.children)
    return is_constexpr or bool(_ASKS_ABOUT_A_TYPE.search(node_text(field(branch, "condition"))))


def _written_in(text: str) -> set[str]:
    return {first or second for first, second in _WRITTEN.findall(text)}


def _rest_of_function(node: Node, start: int) -> str:
    function = function_around(node) or node
    return (function.text or b"")[start - function.start_byte :].decode(errors="replace")
