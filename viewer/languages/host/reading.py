"""Following a whole unit to its launches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from viewer.languages.base import LaunchSite
from viewer.languages.c.expansion import TooMuch
from viewer.languages.c.syntax import Function as Defined
from viewer.languages.c.syntax import ancestors, declared_name, expression_of, node_text, parts
from viewer.languages.host import c_types
from viewer.languages.host.calls import Returned
from viewer.languages.host.expressions import Change, constructed, field
from viewer.languages.host.frame import Frame
from viewer.languages.host.macros import Preprocessor
from viewer.languages.host.program import Program, Shared, parameters
from viewer.languages.host.runtimes import RUNTIME_CALLS, Launches
from viewer.languages.host.sites import sites_of
from viewer.languages.host.statements import Statements
from viewer.languages.host.values import (
    OPERATIONS,
    OPTION,
    UNKNOWN,
    UNSET,
    Number,
    Parts,
    Value,
    computed,
    mapped,
    merged,
)

MOST_STEPS = 200_000
_DEEPEST_CALL = 12
_LONGEST_HELPER = 2_000  # bytes of a function that is followed for its result alone


class Exposed(NamedTuple):
    """What another unit could call or set, and so change a launch."""

    functions: set[tuple[str, Path]]  # each with its file
    variables: set[str]
    has_main: bool


def launch_sites(unit: Preprocessor, outside: Callable[[Exposed], Iterable[str]]) -> tuple[LaunchSite, ...] | None:
    """None for code past a limit. `outside` gives the names that another unit uses."""
    with suppress(TooMuch, RecursionError):
        program = _program(unit.text, tuple(unit.rows), unit.may_lack_macros)
        return _sites(program, frozenset(outside(_exposed(program))))
    return None


_program = lru_cache(maxsize=32)(Program)


@lru_cache(maxsize=32)
def _sites(program: Program, used_outside: frozenset[str]) -> tuple[LaunchSite, ...] | None:
    with suppress(TooMuch, RecursionError):
        return tuple(sites_of(program, _Reading(program, used_outside).launches()))
    return None


def _exposed(program: Program) -> Exposed:
    leading = program.leading_to(RUNTIME_CALLS)
    words = set().union(*(program.words[each] for each in leading))
    launchers = (each for each in leading if each.definition.parameters and not _is_static(each))
    return Exposed(
        functions={(each.definition.names[-1], program.row(each.node).path) for each in launchers},
        variables={name for name in words for each in program.shared.get(name, ()) if not each.is_constant},
        has_main="main" in program.functions,
    )


def _is_static(function: Defined) -> bool:
    return len(function.definition.names) == 1 and any(node_text(each) == "static" for each in function.node.children)


def decided(condition: str) -> bool | None:
    """That of an #if, with its macros replaced."""
    if condition.strip().isdecimal():
        return bool(int(condition))
    with suppress(TooMuch, RecursionError):
        value = _Run(_Reading(Program("", ())), ()).value(expression_of(condition))
        return bool(value.value) if isinstance(value, Number) else None
    return None


class _Reading:
    """A variable that functions share has one value for the whole run: what all its writers agree on."""

    def __init__(self, program: Program, used_outside: frozenset[str] = frozenset()) -> None:
        self.program, self.steps, self._used_outside = program, 0, used_outside
        self.leading = program.leading_to(RUNTIME_CALLS)
        self.seen = Launches()
        self.variables: dict[str, Value] = {}
        self._constants: dict[Shared, Value] = {}
        self._returned: dict[tuple[Defined, str], Returned | None] = {}
        self._running: list[Defined] = []

    def launches(self) -> Launches:
        words = set().union(*(self.program.words[each] for each in self.leading))
        names = sorted(name for name in words & self.program.shared.keys() if self._is_followed(name))
        self.variables = dict.fromkeys(names, UNSET)
        for name in names:
            for each in self.program.shared[name]:
                self.variables[name] = merged(self.variables[name], self.initial(each))
        writers = [each for each, used in self.program.words.items() if not used.isdisjoint(names)]
        self._settle(writers)
        self.variables = {name: mapped(value, _as_set) for name, value in self.variables.items()}
        self._settle(writers)
        self.seen, self._returned = Launches(), {}
        for function in self._entries():
            self.run(function)
        return self.seen

    def _is_followed(self, name: str) -> bool:
        def can_matter(each: Shared) -> bool:
            kind = self.program.type_named(each.declared.type)
            return c_types.is_number(kind) or kind in (*c_types.DIMENSION_TYPES, *c_types.HANDLE_TYPES, "char*")

        if name in self._used_outside:
            return False
        return all(each.is_ours and not each.is_constant and can_matter(each) for each in self.program.shared[name])

    def _settle(self, writers: Sequence[Defined]) -> None:
        before = None
        while before != self.variables:
            before, self._returned = dict(self.variables), {}
            for function in writers:
                self.run(function)

    def _entries(self) -> Iterator[Defined]:
        """The functions that something outside may call."""
        functions = sorted(self.leading, key=lambda each: each.node.start_byte)
        named = {each: [other for other in functions if self._names(each, other)] for each in functions}
        inner = {other for each in functions for other in named[each]}
        covered: set[Defined] = set()
        # Functions that only name each other come last.
        for function in sorted(functions, key=lambda each: each in inner):
            *scope, name = function.definition.names
            has_other_callers = scope[-1:] == [name] or name in self.program.named_outside or name in self._used_outside
            if function in covered and not has_other_callers:
                continue
            if not (_is_static(function) and self.program.mentions(name) < 2):
                yield function
            pending = [function]
            while pending:
                covered.add(each := pending.pop())
                pending += (other for other in named[each] if other not in covered)

    def _names(self, caller: Defined, callee: Defined) -> bool:
        return caller is not callee and callee.definition.names[-1] in self.program.words[caller]

    def initial(self, shared: Shared) -> Value:
        if shared not in self._constants:
            self._constants[shared] = UNKNOWN  # for one that depends on itself
            declared, node = shared.declared, shared.declared.value
            run = _Run(self, shared.scope, {} if node is None else _unknown_template(node))
            value = run.initial_value(declared) if node or not declared.is_const else Number(0)
            if not shared.is_ours or (declared.is_const and not node and shared.offset is None):
                value = UNKNOWN
            offset = shared.offset
            self._constants[shared] = computed(OPERATIONS["+"], value, Number(offset)) if offset else value
        return self._constants[shared]

    def run(
        self, function: Defined, arguments: Sequence[Value] | None = None, template: Sequence[Value] = ()
    ) -> Returned | None:
        """Without arguments, as anything may call it."""
        key = function, repr((arguments, template))
        if key in self._returned:
            return self._returned[key]
        if arguments is not None and (function in self._running or len(self._running) >= _DEEPEST_CALL):
            self.run(function)
            return None
        self._returned[key] = None
        self._running.append(function)
        run = _Run(self, function.definition.names[:-1], _unknown_template(function.node))
        self._returned[key] = run.call(function, arguments, template)
        self._running.pop()
        return self._returned[key]


def _as_set(value: Value) -> Value:
    return UNKNOWN if value is UNSET else value


def _unknown_template(node: Node) -> dict[str, Value]:
    """The parameters of the templates around it."""
    lists = (field(each, "parameters") for each in ancestors(node) if each.type == "template_declaration")
    return {_parameter_name(each): UNKNOWN for listed in lists for each in parts(listed)}


def _parameter_name(node: Node) -> str:
    declarator = field(node, "declarator")
    return declared_name(declarator) if declarator else node_text(field(node, "name") or next(iter(parts(node)), None))


class _Run(Statements):
    def __init__(self, reading: _Reading, scope: tuple[str, ...], template: dict[str, Value] | None = None) -> None:
        super().__init__(Frame(reading.program, scope, template or {}))
        self._reading, self.launches = reading, reading.seen

    def call(self, function: Defined, arguments: Sequence[Value] | None, template: Sequence[Value]) -> Returned:
        frame, holder = self.frame, function.node.parent
        own = parts(field(holder, "parameters")) if holder and holder.type == "template_declaration" else []
        if frame.state is not None and not any("..." in node_text(each) for each in own):
            frame.state |= dict(zip(map(_parameter_name, own), template, strict=False))
        variables = []
        with frame.block():
            for index, declared in enumerate(parameters(function.node)):
                if arguments is None:
                    value: Value = OPTION if declared.name in ("argc", "argv") else UNKNOWN
                else:
                    value = arguments[index] if index < len(arguments) else self.value(declared.value)
                kind = "auto" if declared.is_array else frame.type_named(declared.type)
                variables.append(frame.declare(declared, c_types.converted(value, kind)))
            self._initialise_members(function)
            self.run_body(function.body)
            kind = frame.type_named(node_text(field(function.node, "type")))
            return Returned(c_types.converted(_as_set(self.result), kind), [frame[each] for each in variables])

    def _initialise_members(self, function: Defined) -> None:
        for listed in (each for each in parts(function.node) if each.type == "field_initializer_list"):
            for name, *_, arguments in map(parts, parts(listed)):
                given, members = self.value(arguments), self.program.shared.get(node_text(name), ())
                for kind in (self.program.type_named(each.declared.type) for each in members):
                    new = constructed(kind, list(given.known.values())) if isinstance(given, Parts) else UNKNOWN
                    self.change_shared(node_text(name), lambda _, new=new: new)  # type: ignore[misc]

    def step(self) -> None:
        self._reading.steps += 1
        if self._reading.steps > MOST_STEPS:
            raise TooMuch

    def shared_value(self, names: tuple[str, ...], is_global: bool = False) -> Value:
        found = self.program.visible(names, () if is_global else self.frame.scope)
        if found and names[-1] in self._reading.variables:
            value = self._reading.variables[names[-1]]
            return UNKNOWN if value is OPTION and not found[0].declared.type.endswith("*") else value
        values = [self._reading.initial(each) if each.is_constant else UNKNOWN for each in found]
        return values[0] if values and all(each == values[0] for each in values) else UNKNOWN

    def change_shared(self, name: str, change: Change) -> None:
        variables = self._reading.variables
        if name in variables and self.frame.state is not None:
            declared = self.program.shared[name][0].declared
            kind = "auto" if declared.is_array else self.program.type_named(declared.type)
            variables[name] = merged(variables[name], c_types.converted(change(variables[name]), kind))

    def mention(self, name: str) -> None:
        self.launches.passed_around.add(name)
        for function in self.program.functions.get(name, ()):
            if function in self._reading.leading:
                self._reading.run(function)

    def follow(self, function: Defined, arguments: Sequence[Value], template: Sequence[Value]) -> Returned | None:
        is_short = function.body.end_byte - function.body.start_byte <= _LONGEST_HELPER
        can_teach = any(isinstance(each, Number | Parts) for each in arguments) or not arguments
        if function in self._reading.leading or (is_short and can_teach) or OPTION in arguments:
            return self._reading.run(function, arguments, template)
        return None
