"""Which names a launch's size may depend on, by words alone. It errs towards too many."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from tree_sitter import Node

from viewer.languages.c.device_bodies import without_bodies
from viewer.languages.c.lexing import code_only
from viewer.languages.c.names import macros_in, reached_from, words_in
from viewer.languages.c.syntax import (
    LOOPS,
    Function,
    Span,
    ancestors,
    declared_name,
    descendants,
    function_around,
    name_parts,
    node_text,
    parameter_list,
    parse,
    parts,
)

# Where the block and the dynamic LDS stand among the arguments.
_SIZES_AT = (("KernelGGL", (2, 3)), ("KernelEx", (0,)), ("Kernel", (2, 4)))
_LAUNCH_CALL = re.compile(r"(?:cuda|hip)\w*Launch\w*Kernel\w*")
_WRITES = {
    "init_declarator": "declarator",
    "assignment_expression": "left",
    "update_expression": "argument",
    "for_range_loop": "declarator",
}
_DECLARATIONS = ("declaration", "parameter_declaration", "optional_parameter_declaration", "field_declaration")
_AXES = {"x", "y", "z"}
_ALWAYS_INLINE = "__attribute__((always_inline)) "
_NEVER_INLINE = "__attribute__((noinline)) "
_DEEPEST = 3
Edges = dict[str, set[str]]


def _words(node: Node | None) -> set[str]:
    return words_in(code_only(node_text(node)))


def _words_of(nodes: Iterable[Node | None]) -> set[str]:
    return set().union(*map(_words, nodes))


def _callee(call: Node) -> str:
    function = call.child_by_field_name("function")
    return name_parts(function and (function.child_by_field_name("field") or function))[0][-1]


def _sizing(call: Node, launchers: Collection[str] = ()) -> list[Node]:
    """The arguments that size its launch. Empty for another call."""
    arguments = parts(call.child_by_field_name("arguments"))
    if chevrons := next((each for each in call.children if each.type == "kernel_call_syntax"), None):
        return parts(chevrons)[1:3]
    if _LAUNCH_CALL.fullmatch(name := _callee(call)):
        indexes = next(each for word, each in _SIZES_AT if word in name)
        return [arguments[index] for index in indexes if index < len(arguments)]
    return arguments if name in launchers else []


def _launched(call: Node) -> list[Node]:
    """What names its kernel. Empty for another call."""
    if _LAUNCH_CALL.fullmatch(name := _callee(call)):
        return parts(call.child_by_field_name("arguments"))[name.endswith(("Ex", "ExC")) :][:1]
    return parts(call)[:1] if _sizing(call) else []


def _conditions(node: Node) -> set[str]:
    tests = (
        each.child_by_field_name("name" if each.type == "preproc_ifdef" else "condition") for each in ancestors(node)
    )
    return _words_of(tests)


def _written(node: Node) -> Iterator[tuple[str, Node]]:
    """Each name that gets a value, with what gives it. The grammar takes `dim3 block(n);` for a function."""
    for each in descendants(node, *_WRITES, "field_initializer", "function_declarator"):
        if each.type == "function_declarator" and not _is_a_local(each):
            continue
        target = each.child_by_field_name(_WRITES[each.type]) if each.type in _WRITES else parts(each)[0]
        names = {declared_name(target)}
        if target and target.type in ("structured_binding_declarator", "call_expression"):  # as std::tie is
            names = _words(target)
        elif target:
            names |= set(map(node_text, descendants(target, "field_identifier"))) - _AXES
        yield from ((name, each.child_by_field_name("right") or each) for name in names - {""})


def _is_a_local(declarator: Node) -> bool:
    kinds = [each.type for each in ancestors(declarator.parent)]
    return kinds[0] == "declaration" and "compound_statement" in kinds


def _edges(node: Node) -> Edges:
    edges: Edges = defaultdict(set)
    for name, each in _written(node):
        edges[name] |= _words(each) | _conditions(each)
    return edges


def _head(declaration: Node) -> str:
    return re.split(r"[=({]", node_text(declaration))[0]


def _is_constant(declaration: Node) -> bool:
    of_a_template = declaration.parent is not None and declaration.parent.type == "template_parameter_list"
    return of_a_template or bool(words_in(_head(declaration)) & {"const", "constexpr"})


def _can_alias(declaration: Node) -> bool:
    signs = "*&" if declaration.type == "declaration" else "*&["
    return any(sign in _head(declaration) for sign in signs) and not _is_constant(declaration)


def _lent(value: Node, is_bound: bool) -> set[str]:
    """The variables that can be changed through a value. A bound one is taken by a pointer or a reference."""
    addresses = (each for each in descendants(value, "pointer_expression") if node_text(each).startswith("&"))
    names = [*addresses, *([value] if is_bound and value.type != "call_expression" else ())]
    return set(map(declared_name, names)) - {""}


def _parameters(function: Node) -> dict[str, Node]:
    listed = parts(parameter_list(function))
    return {declared_name(each.child_by_field_name("declarator")): each for each in listed}


def _sizing_names(function: Function, launchers: Collection[str]) -> set[str]:
    """Those that its launches get their sizes from, within its body."""
    calls = descendants(function.body, "call_expression")
    words = _words_of(each for call in calls for each in _sizing(call, launchers))
    return reached_from(words, _edges(function.body)) if words else words


def sized_by_callers(texts: Mapping[Path, str], known: Collection[str] = ()) -> set[str]:
    """The functions whose arguments size a launch: their own, or that of one of these or of `known`."""
    functions = [each for text in texts.values() for each in parse(text).functions]
    own_types = {name for text in texts.values() for name in re.findall(r"\b(?:struct|class)\s+(\w+)\s*\{", text)}
    plain = re.compile(r"\b(?:dim3|u?int\w*|size_t|unsigned|long|short|bool|auto)\b")
    found = set(known)
    for _ in range(_DEEPEST):
        for function in (each for each in functions if each.definition.names[-1] not in found):
            words = _sizing_names(function, found)
            kinds = (node_text(each) for name, each in _parameters(function.node).items() if name in words)
            if any((plain.search(each) and "*" not in each) or words_in(each) & own_types for each in kinds):
                found.add(function.definition.names[-1])
    return found - {"main"}


def called_in(texts: Iterable[str]) -> set[str]:
    return {_callee(each) for text in texts for each in descendants(parse(text).root, "call_expression")}


def made_plain(text: str, launchers: Collection[str]) -> str:
    """So that the optimiser sees each caller's arguments, and what a helper returns. Lines keep their numbers."""
    syntax, edits, sizing = parse(text), dict[Span, str](), set[str]()
    for function in syntax.functions:
        if words := _sizing_names(function, launchers):
            sizing |= words
            for keyword in _set_once(function, words):
                edits[Span(*keyword.byte_range)] = "" if "const" in _words(keyword.parent) else "const"
    for function in syntax.functions:
        name, start = function.definition.names[-1], Span(function.node.start_byte, function.node.start_byte)
        if name in launchers or (name in sizing and name not in _words(function.body)):
            edits[start] = _ALWAYS_INLINE
        elif _chooses_its_kernel(function):  # which is one of those that it names, and not those of its caller
            edits[start] = _NEVER_INLINE
    return syntax.replaced(edits)


def _chooses_its_kernel(function: Function) -> bool:
    named = {word for call in descendants(function.body, "call_expression") for word in _words_of(_launched(call))}
    values = [value for name, value in _written(function.body) if name in named] if named else []
    return len(values) > 1 or any(any(descendants(each, "conditional_expression")) for each in values)


def _set_once(function: Function, names: Collection[str]) -> Iterator[Node]:
    """The keyword of each `static` that its first call does not decide. As a `const`, no write can slip by."""
    writes = Counter(name for name, _ in _written(function.body))
    for each in descendants(function.body, "declaration"):
        keyword, (first, *others) = each.children[0], each.children_by_field_name("declarator") or [each]
        name, value = node_text(first.child_by_field_name("declarator")), first.child_by_field_name("value")
        is_fixed = name in names and writes[name] == 1 and not others and "constexpr" not in _words(each)
        if node_text(keyword) == "static" and is_fixed and value and not _takes_variables(value):
            yield keyword


def _takes_variables(value: Node) -> bool:
    function = [each for each in ancestors(value) if each.type == "function_definition"][-1:]
    declared = (each for node in function for each in descendants(node, *_DECLARATIONS))
    variables = {name for each in declared if "constexpr" not in _words(each) for name in _declared(each)}
    return not variables.isdisjoint(_words(value))


def _declared(declaration: Node) -> set[str]:
    return set(map(declared_name, declaration.children_by_field_name("declarator"))) - {""}


class Flow:
    """What each name may get its value from. `f()` stands for whether f is called, and `C{}` for any object of C."""

    def __init__(self, texts: Mapping[Path, str]) -> None:
        self._texts, self._edges = texts, defaultdict[str, set[str]](set)
        self._functions = defaultdict[str, list[Node]](list)
        for syntax in map(parse, texts.values()):
            for function in syntax.functions:
                self._functions[function.definition.names[-1]].append(function.node)
            for each in descendants(syntax.root, "init_declarator"):
                if (value := each.child_by_field_name("value")) and value.type == "lambda_expression":
                    self._functions[declared_name(each)].append(value)
        for text in texts.values():
            self._add_text(text)
        for name, nodes in self._functions.items():
            for node in nodes:
                self._add_function(name, node)

    def _add_text(self, text: str) -> None:
        root = parse(text).root
        for name, words in (*_edges(root).items(), *((name, words_in(body)) for name, body in macros_in(text))):
            self._edges[name] |= words
        for each in descendants(root, "preproc_def", "preproc_function_def"):
            self._edges[node_text(each.child_by_field_name("name"))] |= _conditions(each)
        for field in (each for each in descendants(root, "field_declaration") if not _is_constant(each)):
            owners = [node_text(each.child_by_field_name("name")) for each in ancestors(field.parent)]
            for name in _declared(field) - self._functions.keys():
                self._edges[name] |= {"this", *(f"{each}{{}}" for each in owners if each)}
        for each in descendants(root, "assignment_expression"):
            self._lend(parts(each)[-1], declared_name(parts(each)[0]), is_bound=False)
        for each in descendants(root, "call_expression"):
            self._add_call(_callee(each), parts(each.child_by_field_name("arguments")), each)
        for declaration in descendants(root, "declaration"):
            kind = name_parts(declaration.child_by_field_name("type"))[0][-1]
            self._edges[f"{kind}{{}}"] |= set() if _is_constant(declaration) else _declared(declaration)
            for each in declaration.children_by_field_name("declarator"):
                value = each.child_by_field_name("value") or each.child_by_field_name("parameters")
                self._add_call(kind, parts(value), each)  # a constructor
                if value:
                    self._lend(value, declared_name(each), _can_alias(declaration))

    def _lend(self, value: Node, to: str, is_bound: bool) -> None:
        for name in _lent(value, is_bound):
            self._edges[name].add(to)

    def _add_call(self, name: str, arguments: list[Node], call: Node) -> None:
        for function in self._functions.get(name, ()):
            self._edges[f"{name}()"] |= _conditions(call)
            for (parameter, declaration), argument in zip(_parameters(function).items(), arguments, strict=False):
                self._edges[parameter] |= _words(argument)
                if not _is_constant(declaration):
                    self._lend(argument, parameter, _can_alias(declaration))

    def _add_function(self, name: str, function: Node) -> None:
        for each in descendants(function, "return_statement"):
            self._edges[name] |= _words(each) | _conditions(each)
        own = set().union(*map(_declared, descendants(function, *_DECLARATIONS)))
        callees = {f"{_callee(each)}()" for each in descendants(function, "call_expression")}
        for word in {written for written, _ in _written(function)} - own | _parameters(function).keys() | callees:
            self._edges[word].add(f"{name}()")

    def _picked(self, path: Path, line: int, pick: Callable[[Node], list[Node]]) -> list[Node]:
        """Whole statements where a macro hides the launch."""
        statements = _statements_at(self._texts[path], line - 1) if path in self._texts else []
        calls = (call for each in statements for call in descendants(each, "call_expression"))
        return [each for call in calls for each in pick(call)] or statements

    def may_launch(self, path: Path, line: int, kernel: str) -> bool:
        """Many launchers have a variable named `kernel`, so a function's own variables are followed within it."""
        for node in self._picked(path, line, _launched):
            local = _edges(function_around(node) or node)
            if kernel in reached_from(reached_from(_words(node), local) - local.keys(), self._edges):
                return True
        return False


class Doubts(Flow):
    """For a unit that was built without some host code or headers, which might have set a launch's size."""

    def __init__(
        self,
        whole: Mapping[Path, str],
        built: Mapping[Path, str],
        macros: Collection[str] | None,
        unsettled: Collection[str],
    ) -> None:
        """`macros` are those that the flags define, or None if no header is missing. The build may set `unsettled`."""
        super().__init__(whole)
        self._doubted, self._variables, self._macros = set(unsettled), {"this"}, defaultdict[str, set[str]](set)
        for text in whole.values():
            for name, body in macros_in(text):
                self._macros[name] |= words_in(body)
            for each in descendants(parse(text).root, *_DECLARATIONS):
                self._variables |= set() if _is_constant(each) else _declared(each)
        for path, text in whole.items():
            rows = enumerate(zip(text.split("\n"), built[path].split("\n"), strict=False))
            of_the_host = set(without_bodies(text).lines)
            self._doubt(text, [row for row, (old, new) in rows if old != new and row + 1 in of_the_host])
            for function in parse(text).functions if macros is not None else ():
                tests = descendants(function.body, "preproc_if", "preproc_ifdef")
                words = set().union(*(_conditions(parts(test)[0]) for test in tests))
                self._doubted |= set(filter(str.isupper, words)) - self._macros.keys() - set(macros or ())

    def _doubt(self, text: str, rows: list[int]) -> None:
        lines = code_only(text).split("\n")
        for row in rows:
            words = reached_from(words_in(lines[row]), self._macros)
            self._doubted |= words & self._variables | {f"{each}()" for each in words}
            for statement in _statements_at(text, row):
                self._doubted.update(name for name, _ in _written(statement))
                if any(descendants(statement, "return_statement")):
                    around = list(ancestors(statement))
                    self._doubted.update(name for name, nodes in self._functions.items() if set(nodes) & set(around))
                if any(descendants(statement, "break_statement", "continue_statement")):
                    loops = (each for each in ancestors(statement) if each.type in LOOPS)
                    self._doubted.update(name for each in loops for name, _ in _written(each))

    def bear_on(self, path: Path, line: int) -> bool:
        sizes = self._picked(path, line, _sizing)
        return not sizes or not self._doubted.isdisjoint(reached_from(_words_of(sizes), self._edges))


def _statements_at(text: str, row: int) -> list[Node]:
    """The statements and declarations that start on a line, and the smallest that reaches into it."""
    found, around = list[Node](), list[Node]()
    pending = [parse(text).root]
    while pending:
        node = pending.pop()
        if node.type.endswith(("statement", "declaration")) and node.type != "compound_statement":
            (found if node.start_point[0] == row else around).append(node)
        pending += (each for each in node.named_children if each.start_point[0] <= row <= each.end_point[0])
    return found + [each for each in around[-1:] if not found or not any(descendants(each, "compound_statement"))]
