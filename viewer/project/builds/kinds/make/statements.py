"""A Makefile's lines: its assignments, conditions, includes and rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from viewer.compilers.commands.command import Place
from viewer.model.errors import InputError
from viewer.project.builds.kinds.make.variables import Variable, Variables, outside_references, split_arguments, stem_of
from viewer.project.builds.reading import Reading, absolute, is_unknown

_CONDITION = re.compile(r"(else\b\s*)?(?:(ifn?(?:eq|def))(?![\w-])\s*(.*))?", re.DOTALL)
_PREFIXES = re.compile(r"((?:(?:override|export|private)\s+)*)(.*)", re.DOTALL)
_SUFFIX_RULE = re.compile(r"(\.[a-z+]+)(\.[a-z_]+)?")
Assignment = tuple[str, str, str]


@dataclass
class Rule:
    target: str
    needs: list[str]
    recipe: list[tuple[str, Place]] = field(default_factory=list)
    stem: str = ""


def _lines(text: str) -> Iterator[tuple[int, str]]:
    number = 1
    for row in re.split(r"(?<!\\)\n", text):
        yield number, re.sub(r"[ \t]*\\\n[ \t]*", " ", row) if "\n" in row else row
        number += row.count("\n") + 1


def _assignment(text: str) -> Assignment | None:
    for at, sign in outside_references(text):
        if sign == "=":
            name = text[:at].rstrip(":?+!")
            return name.strip(), text[len(name) : at + 1], text[at + 1 :].lstrip()
        if sign == ":" and not text[at:].lstrip(":").startswith("="):
            return None
    return None


class Makefile:
    def __init__(self, reading: Reading, folder: Path, given: dict[str, Variable]) -> None:
        self.reading, self.folder = reading, folder
        self.variables = Variables(reading, folder, lambda text: self._read_lines(text, self._place, is_fixed=True))
        self.variables.values.update(given)
        self.rules: dict[str, list[Rule]] = {}
        self.patterns: list[Rule] = []
        self.own_variables: dict[str, list[Assignment]] = {}  # by target or pattern
        self.exported: set[str] = set()
        self.search_folders: list[str] = []
        self._open: list[Rule] = []  # those that a recipe line would belong to
        self._place, self._depth = Place(reading.path), 0

    def read(self, path: Path) -> None:
        self.variables.assign("MAKEFILE_LIST", "+=", str(path))
        self._read_lines(self.reading.text(path), Place(path))

    def _read_lines(self, text: str, start: Place, is_fixed: bool = False) -> None:
        self._depth += 1
        branches: list[bool | None] = []  # None once a branch has been taken, or inside one that is not
        lines = _lines(text)
        for number, row in lines:
            self._place = start if is_fixed else Place(start.path, number)
            self.reading.step(depth=self._depth)
            if row.startswith("\t") and self._open:
                self.reading.note_flags(row, self._place)
                for rule in self._open if all(branches) else ():
                    rule.recipe.append((row[1:], self._place))
                continue
            row = re.split(r"(?<!\\)#", row, maxsplit=1)[0].replace("\\#", "#").lstrip()
            if not row or self._is_conditional(row.rstrip(), branches):
                continue
            self.reading.note_flags(row, self._place)
            if re.match(r"(?:(?:override|export)\s+)*define\s+[^\s=:]", row):
                self._define(row, lines, all(branches))
            elif all(branches):
                self._statement(row)
        if branches:
            raise InputError(f"{start.path}: an if has no endif")
        self._depth -= 1

    def _is_conditional(self, row: str, branches: list[bool | None]) -> bool:
        found = _CONDITION.fullmatch(row)
        if not found and row.split()[0] != "endif":
            return False
        if not branches and not (found and not found[1]):
            raise InputError(f"{self._place.path}:{self._place.line}: this {row.split()[0]} has no if")
        if found is None:
            branches.pop()
        elif not found[1]:
            branches.append(self._holds(found[2], found[3]) if all(branches) else None)
        elif branches[-1] is False:
            branches[-1] = not found[2] or self._holds(found[2], found[3])
        else:
            branches[-1] = None
        return True

    def _holds(self, word: str, rest: str) -> bool:
        if word.endswith("def"):
            name = self.variables.expand(rest).strip()
            # It counts as defined even if what it refers to is empty.
            sides = [self.variables.value(name) or self.variables.values.get(name, Variable("")).value, ""]
        else:
            sides = (
                split_arguments(rest[1 : rest.rfind(")")], 2)
                if rest[:1] == "("
                else re.findall(r"""["'](.*?)["']""", rest)
            )
            sides = [self.variables.expand(each).strip() for each in (*sides, "", "")[:2]]
        if is_unknown(question := "=".join(sides)):
            is_equal = self.reading.guess.decide(question, False)
        else:
            is_equal = sides[0] == sides[1]
        return is_equal == (word in ("ifeq", "ifndef"))

    def _define(self, row: str, lines: Iterator[tuple[int, str]], is_live: bool) -> None:
        body, depth = [], 1
        for _, each in lines:
            word = "".join(each.split()[:1])
            if not (depth := depth + (word == "define") - (word == "endef")):
                break
            body.append(each)
        rest = row.partition("define")[2].strip()
        name, operator, _ = _assignment(rest) or (rest, "=", "")
        self.reading.note_flags("\n".join(body), self._place)
        if is_live:
            origin = "override" if row.startswith("override") else "file"
            self.variables.assign(self.variables.expand(name), operator, "\n".join(body), origin)

    def _statement(self, row: str) -> None:
        prefixes, rest = _PREFIXES.findall(row)[0]
        word, expand = "".join(rest.split()[:1]), self.variables.expand
        if assignment := _assignment(rest):
            self._open, name = [], expand(assignment[0])
            self.variables.assign(name, *assignment[1:], "override" if "override" in prefixes else "file")
            self.exported.update([name] if "export" in prefixes else ())
        elif "export" in prefixes or word == "export":
            self.exported.update(expand(rest).split() if prefixes else ["*"])
        elif word in ("include", "-include", "sinclude"):
            for name in expand(rest[len(word) :]).split():
                self._include(name, is_needed=word == "include")
        elif word == "undefine":
            self.variables.values.pop(expand(rest[len(word) :]).strip(), None)
        elif word == "vpath":
            self.search_folders += re.split(r"[:\s]+", expand(rest).strip())[2:]
        else:
            self._rule(rest)

    def _include(self, name: str, is_needed: bool) -> None:
        if name.endswith((".d", ".dep", ".depend")):  # a compiler's list of headers
            return
        found = [] if is_unknown(name) else self.reading.matching(self.folder, name)
        for each in found:
            self.read(Path(absolute(self.folder, each)))
        if is_needed and not found:
            self.reading.missing.append(name)

    def _rule(self, row: str) -> None:
        colon = next((at for at, sign in outside_references(row) if sign == ":"), None)
        if colon is None:
            if ":" in (row := self.variables.expand(row)) and "$" not in row.partition(":")[0]:
                self._read_lines(row, self._place, is_fixed=True)
            return
        targets = [each.removeprefix("./") for each in self.variables.expand(row[:colon]).split()]
        rest, self._open = row[colon:].lstrip(":"), []
        if assignment := _assignment(_PREFIXES.findall(rest.partition(";")[0].strip())[0][1]):
            for target in targets:
                self.own_variables.setdefault(target, []).append(assignment)
            return
        rest, _, first_line = rest.partition(";")
        pattern, _, listed = self.variables.expand(rest).rpartition(":")
        needs = [each.removeprefix("./") for each in listed.partition("|")[0].split()]
        recipe = [(first_line, self._place)] if first_line.strip() else []
        self._open = [self._added(target, needs, pattern.strip(), list(recipe)) for target in targets] or [Rule("", [])]

    def _added(self, target: str, needs: list[str], pattern: str, recipe: list[tuple[str, Place]]) -> Rule:
        self.reading.step(size=10 * len(needs))
        if (suffixes := _SUFFIX_RULE.fullmatch(target)) and not needs:
            target, needs = f"%{suffixes[2] or ''}", [f"%{suffixes[1]}"]
        stem = stem_of(pattern.removeprefix("./"), target) or "" if pattern else ""
        rule = Rule(target, [each.replace("%", stem, 1) for each in needs] if pattern else needs, recipe, stem)
        if "%" in target:
            self.patterns.append(rule)
        else:
            self.rules.setdefault(target, []).append(rule)
        return rule
