"""The bodies of functions that only a GPU runs, found quickly and without parsing.

A text without them has the same host code. It compiles sooner, and stays the same while a kernel is edited.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from viewer.languages.c.directives import Directive, directives
from viewer.languages.c.lexing import blank, code_only

_MARK = re.compile(r"\b__(?:global|device)__\b")
_SIGN = re.compile(r"[(){};=#]")
_HOST_MAY_NEED = re.compile(r"(?i:host|consteval|constexpr)|\b(?:auto|decltype)\b")
_ENDS_A_HEAD = re.compile(r"\)[\s&]*(?:(?:const|noexcept)\s*)*\Z")
_DECORATION = re.compile(r"__\w+__|[A-Z][A-Z\d_]*|noexcept|alignas|decltype|sizeof")
_LONGEST_HEAD = 20_000


class Body(NamedTuple):
    head: int  # where its declaration starts
    start: int  # after its opening brace
    end: int  # at its closing brace
    name: str
    is_kernel: bool
    kept: str  # the directives in it that bear on the rest of the text


class Shortened(NamedTuple):
    text: str
    lines: Sequence[int]  # for each of its lines, the one in the whole text


@lru_cache(maxsize=256)
def device_bodies(text: str) -> tuple[Body, ...]:
    if not _MARK.search(text):
        return ()
    code = code_only(text)
    own = list(directives(code))
    plain = _with_blank_directives(code, own)
    found, at = [], 0
    while mark := _MARK.search(plain, at):
        floor = max(at, mark.start() - _LONGEST_HEAD)
        head = max(floor, *(plain.rfind(sign, floor, mark.start()) + 1 for sign in ";{}#"))
        head += len(plain[head : mark.start()]) - len(plain[head : mark.start()].lstrip())
        at = _head_end(plain, mark.end())
        words, is_kernel = plain[head : at - 1], "__global__" in plain[head:at]
        is_a_lambda = plain[head : mark.start()].rstrip().endswith(("]", ")")) and not is_kernel
        if plain[at - 1 : at] != "{" or is_a_lambda or not _ENDS_A_HEAD.search(words[-200:]):
            continue
        end, inner = _body_end(plain, at, own)
        if end is None:
            break
        if is_kernel or not _HOST_MAY_NEED.search(words):
            found.append(Body(head, at, end, name_in(words), is_kernel, _lasting(text, inner)))
        at = end
    return tuple(found)


def _with_blank_directives(code: str, own: Sequence[Directive]) -> str:
    """Each leaves a # at its start."""
    pieces, at = [], 0
    for each in own:
        pieces += [code[at : each.start], "#", blank(code[each.start + 1 : each.end])]
        at = each.end
    return "".join((*pieces, code[at:]))


def _head_end(plain: str, at: int) -> int:
    depth = 0
    for sign in _SIGN.finditer(plain, at, at + _LONGEST_HEAD):
        depth += (sign[0] == "(") - (sign[0] == ")")
        if depth < 0 or (depth == 0 and sign[0] in "{};="):
            return sign.end()
    return min(len(plain), at + _LONGEST_HEAD)


def _body_end(plain: str, start: int, own: Sequence[Directive]) -> tuple[int | None, list[Directive]]:
    """Each branch of an #if starts at the same depth. None where one ends the body, or started before it."""
    depth, around, inner = 1, list[int](), list[Directive]()
    for sign in re.compile(r"[{}#]").finditer(plain, start):
        if sign[0] != "#":
            depth += 1 if sign[0] == "{" else -1
            if depth == 0:
                return None if around else sign.start(), inner
            continue
        index = bisect_left(own, sign.start(), key=lambda each: each.start)
        if index == len(own):
            break
        inner.append(directive := own[index])
        if directive.opens_branches:
            around.append(depth)
        elif directive.is_conditional and not around:
            break
        elif directive.word == "endif":
            around.pop()
        elif directive.starts_a_branch:
            depth = around[-1]
    return None, inner


def _lasting(text: str, inner: Sequence[Directive]) -> str:
    kept = [each for each in inner if each.is_conditional or each.word in ("define", "undef")]
    if all(each.is_conditional for each in kept):
        return ""
    return "".join(f"\n{text[each.start : each.end]}" for each in kept) + "\n"


def _pieces(text: str, bodies: Sequence[Body]) -> Iterator[tuple[str, Body | None]]:
    starts = (0, *(each.end for each in bodies))
    for start, body in zip(starts, (*bodies, None), strict=True):
        yield text[start : body.start if body else None], body


def without_bodies(text: str, bodies: Sequence[Body] | None = None) -> Shortened:
    """By default, without all of them."""
    kept, lines, line = [], [1], 1
    for piece, body in _pieces(text, device_bodies(text) if bodies is None else bodies):
        lines += range(line + 1, line + 1 + piece.count("\n"))
        line += piece.count("\n")
        kept.append(piece)
        if body:
            kept.append(body.kept)
            line += text.count("\n", body.start, body.end)
            lines += [line] * body.kept.count("\n")
            # What follows the body keeps a line of its own.
            if "\n" in text[body.start : body.end]:
                kept.append("\n")
                lines.append(line)
    return Shortened("".join(kept), lines)


def name_in(head: str) -> str:
    calls = re.findall(r"(\w+)\s*(?:<[^()]*>\s*)?\(", _MARK.split(head)[-1])
    return next((each for each in calls if not _DECORATION.fullmatch(each)), "".join(calls[-1:]))


def emptied(text: str, body: Body) -> str:
    """What takes the place of a body, with as many lines."""
    return body.kept + "\n" * (text.count("\n", body.start, body.end) - body.kept.count("\n"))
