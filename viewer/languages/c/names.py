"""The names that a text declares and uses, and which of them lead to which. By words alone, so with some to spare."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tree_sitter import Node

from viewer.languages.c.directives import directives
from viewer.languages.c.lexing import code_only
from viewer.languages.c.syntax import CONDITIONALS, declared_name, descendants, name_parts, node_text, parts

_WORD = re.compile(r"[A-Za-z_]\w*")


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def macros_in(text: str) -> list[tuple[str, str]]:
    """Each name with all that follows it."""
    rests = (each.rest for each in directives(code_only(text)) if each.word == "define")
    return [(name[0], rest[name.end() :]) for rest in rests if (name := _WORD.match(rest))]


def reached_from(names: Iterable[str], uses: Mapping[str, set[str]]) -> set[str]:
    """The names themselves, those that they use, and so on."""
    found = set(names)
    pending = list(found)
    while pending:
        new = uses.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def leading_to(names: Iterable[str], uses: Sequence[tuple[str, set[str]]]) -> set[str]:
    """The names themselves, those that use them, and so on."""
    found = set(names)
    while more := {name for name, words in uses if words & found} - found:
        found |= more
    return found


def outer_items(root: Node) -> Iterator[Node]:
    """What is declared outside functions and classes."""
    pending = parts(root)
    while pending:
        node = pending.pop()
        if node.type in (*CONDITIONALS, "namespace_definition", "linkage_specification", "declaration_list"):
            pending += parts(node)
        else:
            yield node


def declared_names(item: Node) -> set[str]:
    if item.type == "template_declaration":
        return declared_names(parts(item)[-1])
    if item.type == "using_declaration":
        return set() if "namespace" in node_text(item) else {node_text(item).rstrip("; ").rpartition("::")[2]}
    names = {declared_name(each) for each in item.children_by_field_name("declarator")}
    for each in (item, item.child_by_field_name("type")):
        if each and (each.child_by_field_name("body") or each is item) and (name := each.child_by_field_name("name")):
            names.add(name_parts(name)[0][-1])
        if each and each.type == "enum_specifier":
            names |= {node_text(member.child_by_field_name("name")) for member in descendants(each, "enumerator")}
    return names - {""}
