"""Parsing C-like source with tree-sitter. Positions count bytes of UTF-8."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

from viewer.languages.base import Definition

# The grammar knows few of these, and loses its place at the others. They are blanked, and remembered.
_DECORATION = re.compile(
    rb"\b(?:(?P<call>__(?:attribute|launch_bounds|maxnreg|cluster_dims|block_size|align)__|__declspec)\s*\("
    rb"|(?:__(?:kernel|global|local|constant|private|read_only|write_only|read_write)"
    rb"|__(?:global|device|host|shared|constant|managed|forceinline|noinline|grid_constant)__)\b"
    rb"|(?:kernel|global|local|constant)(?=\s+[A-Za-z_]\w*[\s*]))"
)
# A project's own macro for launch bounds: between a template's head and __global__, or before the kernel's name.
_MACRO_CALL = rb"([A-Z][A-Z\d_]*\s*\((?:[^()]|\([^()]{0,200}\)){0,200}\))"
_MACRO_BEFORE = re.compile(rb">\s*%s\s*(?:(?:static|inline)\s+)*\Z" % _MACRO_CALL)
_MACRO_AFTER = re.compile(rb"\s+(?:(?:static|inline|void)\s+)*%s(?=\s*(?!__|noexcept|requires)\w*[a-z])" % _MACRO_CALL)
# One that defines functions and needs no semicolon. After a few of these, the grammar loses the rest of the file.
_LONE_MACRO = re.compile(rb"(?<=[^\\]\n)([A-Z][A-Z\d_]*)\([^;{}\n]+\)(?=[ \t\r]*\n\s*(?:[A-Z]{2}|/[/*]|#))")
_LINE_DIRECTIVE = re.compile(rb"^#line (\d{1,9})\n", re.MULTILINE)
_PARENTHESIS = re.compile(rb"[()]")
_LONGEST_DECORATION = 2000
_KERNEL_MARK = re.compile(rb"__global__|(?:__)?kernel|__attribute__\s*\(\s*\(\s*global\b.*", re.DOTALL)
_NOT_A_LINE_END = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_NAMES = (
    "identifier",
    "field_identifier",
    "type_identifier",
    "qualified_identifier",
    "operator_name",
    "template_function",
)
_BETWEEN_DECLARATIONS = b";{}"
CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
CONDITIONALS = ("preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif", "preproc_elifdef")


class Span(NamedTuple):
    start: int
    end: int


class Lines:
    """Line numbers as the compiler counts them, after any #line directives."""

    def __init__(self, data: bytes) -> None:
        self._rows, self._lines, at = [0], [1], 0
        for found in _LINE_DIRECTIVE.finditer(data):
            self._rows.append(self._rows[-1] + data.count(b"\n", at, found.end()))
            self._lines.append(int(found[1]))
            at = found.end()

    def at(self, row: int) -> int:
        index = bisect_right(self._rows, row) - 1
        return self._lines[index] + row - self._rows[index]


class Function(NamedTuple):
    definition: Definition
    node: Node
    body: Node
    decorations: tuple[Span, ...]  # those before its body


class Syntax(NamedTuple):
    data: bytes  # the text itself
    root: Node  # of the text with its decorations blanked
    functions: tuple[Function, ...]

    def text(self, part: Node | Span) -> str:
        start, end = part if isinstance(part, Span) else part.byte_range
        return self.data[start:end].decode(errors="surrogateescape")

    def call_in(self, decoration: Span, name: str) -> Span | None:
        """Where `name(…)` stands in a decoration."""
        found = re.compile(rb"\b%s\s*\(" % name.encode()).search(self.data, *decoration)
        return Span(found.start(), _closing(self.data, found.end()) or decoration.end) if found else None

    def replaced(self, edits: dict[Span, str]) -> str:
        """The text with these parts replaced. Their line ends stay."""
        pieces, at = [], 0
        for (start, end), new in sorted(edits.items()):
            pieces += [
                self.data[at:start],
                as_bytes(new),
                b"\n" * (self.data.count(b"\n", start, end) - new.count("\n")),
            ]
            at = end
        return b"".join((*pieces, self.data[at:])).decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def node_text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


@cache
def _grammar() -> Language:
    return Language(tree_sitter_cuda.language())


@lru_cache(maxsize=32)
def parse(text: str) -> Syntax:
    return syntax_of(text)


def expression_of(text: str) -> Node | None:
    """None unless the text is one whole expression."""
    root = Parser(_grammar()).parse(as_bytes(f"int _ = ({text});")).root_node
    return None if root.has_error else next(descendants(root, "parenthesized_expression")).named_child(0)


def syntax_of(text: str) -> Syntax:
    data = as_bytes(text)
    decorations, plain = list(_decorations(data)), bytearray(data)
    for start, end in decorations:
        plain[start:end] = data[start:end].translate(_NOT_A_LINE_END)
    root = Parser(_grammar()).parse(bytes(plain)).root_node
    if root.has_error and (ended := _LONE_MACRO.sub(_as_a_statement, plain)) != plain:
        root = Parser(_grammar()).parse(bytes(ended)).root_node
    return Syntax(data, root, tuple(_functions(root, data, decorations)))


def _as_a_statement(macro: re.Match[bytes]) -> bytes:
    return (macro[1] + b"()").ljust(len(macro[0]) - 1) + b";"


def _decorations(data: bytes) -> Iterator[Span]:
    """Outside comments and directives, a word such as `global` followed by a type can be nothing else."""
    at = 0
    while found := _DECORATION.search(data, at):
        at = (_closing(data, found.end()) if found["call"] else None) or found.end()
        before = data[max(0, found.start() - 200) : found.start()].rpartition(b"\n")[2]
        is_code = b"//" not in before and not before.lstrip().startswith(b"#")
        if is_code and found[0] == b"__global__":
            spans = _with_macros_around(data, Span(*found.span()))
            yield from spans
            at = spans[-1].end
        elif is_code and (at > found.end() or not found["call"]):
            yield Span(found.start(), at)


def _with_macros_around(data: bytes, mark: Span) -> list[Span]:
    before = _MACRO_BEFORE.search(data, max(0, mark.start - 300), mark.start)
    macros = (Span(*found.span(1)) for found in (before, _MACRO_AFTER.match(data, mark.end)) if found)
    return sorted((mark, *macros))


def _closing(data: bytes, start: int) -> int | None:
    depth = 1
    for found in _PARENTHESIS.finditer(data, start, start + _LONGEST_DECORATION):
        depth += 1 if found[0] == b"(" else -1
        if depth == 0:
            return found.end()
    return None


def _functions(root: Node, data: bytes, decorations: list[Span]) -> Iterator[Function]:
    pending: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    previous_end, lines = 0, Lines(data)
    while pending:
        node, scope = pending.pop()
        if node.type == "function_definition" and (body := node.child_by_field_name("body")):
            head = Span(_head_start(data, node, previous_end), body.start_byte)
            own = decorations[bisect_left(decorations, (head.start,)) : bisect_left(decorations, (head.end,))]
            if definition := _definition(node, scope, any(_KERNEL_MARK.fullmatch(data, *each) for each in own), lines):
                yield Function(definition, node, body, tuple(own))
            previous_end = body.start_byte
            # After a brace that an #if left open, the rest of the file counts as this function's body.
            if not body.has_error:
                continue
        elif node.type in ("namespace_definition", "class_specifier", "struct_specifier"):
            scope = (*scope, *filter(None, node_text(node.child_by_field_name("name")).partition("<")[0].split("::")))
        pending += ((child, scope) for child in reversed(node.named_children) if child.child_count > 1)


def _head_start(data: bytes, node: Node, floor: int) -> int:
    """Blanked words before a function's type lie outside its node."""
    floor = max(floor, node.start_byte - _LONGEST_DECORATION)
    return max(floor, *(data.rfind(sign, floor, node.start_byte) + 1 for sign in _BETWEEN_DECLARATIONS))


def descendants(node: Node, *types: str) -> Iterator[Node]:
    """The node and all below it that have one of these types, in the order of the text."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in types:
            yield node
        pending += reversed(node.named_children)


def ancestors(node: Node | None) -> Iterator[Node]:
    """From the node itself outwards."""
    while node:
        yield node
        node = node.parent


def function_around(node: Node | None) -> Node | None:
    return next((each for each in ancestors(node) if each.type == "function_definition"), None)


def declared_name(declarator: Node | None) -> str:
    while declarator and declarator.type not in _NAMES:
        declarator = declarator.child_by_field_name("declarator") or next(iter(parts(declarator)), None)
    return name_parts(declarator)[0][-1]


def function_declarator(node: Node) -> Node | None:
    declarator = node.child_by_field_name("declarator")
    while declarator and declarator.type != "function_declarator":
        declarator = declarator.child_by_field_name("declarator") or next(reversed(parts(declarator)), None)
    return declarator


def parameter_list(function: Node) -> Node | None:
    """Of a definition, a prototype or a lambda."""
    is_a_lambda = function.type == "lambda_expression"
    declarator = function.child_by_field_name("declarator") if is_a_lambda else function_declarator(function)
    return declarator and declarator.child_by_field_name("parameters")


def name_parts(node: Node | None) -> tuple[tuple[str, ...], Node | None]:
    """A name such as a::b<1> as its words and its template argument list."""
    names: list[str] = []
    while node and node.type == "qualified_identifier":
        names += filter(None, [node_text(node.child_by_field_name("scope")).partition("<")[0]])
        node = node.child_by_field_name("name")
    if node and node.type in ("template_function", "template_type", "template_method"):
        return (*names, node_text(node.child_by_field_name("name"))), node.child_by_field_name("arguments")
    return (*names, node_text(node)), None


def _definition(node: Node, scope: tuple[str, ...], is_kernel: bool, lines: Lines) -> Definition | None:
    declarator = function_declarator(node)
    name = declarator and declarator.child_by_field_name("declarator")
    if declarator is None or name is None:
        return None
    names, arguments = name_parts(name)
    parameters = [node_text(each) for each in parts(declarator.child_by_field_name("parameters"))]
    template = node.parent if node.parent and node.parent.type == "template_declaration" else None
    return Definition(
        names=(*scope, *names),
        line=lines.at(name.start_point[0]),
        is_kernel=is_kernel,
        is_template=template is not None,
        template_parameters=tuple(map(node_text, parts(template and template.child_by_field_name("parameters")))),
        parameters=tuple(each for each in parameters if each != "void"),
        specialised_for=tuple(map(node_text, parts(arguments))) if arguments else None,
        is_in_a_template=any(each.type == "template_declaration" for each in ancestors((template or node).parent)),
    )
