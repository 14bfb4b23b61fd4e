"""A Makefile: the commands that its default goal would run, and those of its other goals."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from viewer.compilers.commands.command import Place
from viewer.project.builds.kinds.make.statements import Makefile, Rule
from viewer.project.builds.kinds.make.variables import Variable, stem_of
from viewer.project.builds.reading import Entry, Kind, Reading, absolute
from viewer.project.builds.shell_lines import SOURCE, commands_in, compiled_by
from viewer.project.files.tree import Tree

NAMES = ("GNUmakefile", "makefile", "Makefile")
_GENERATED = "CMAKE generated file"
_UNUSUAL_GOAL = re.compile(r"debug|dbg|emu|prof|clean|ptx|cubin|sass|asm|dep", re.IGNORECASE)
_BUILT_IN_RULES = [
    (target, f"%.{suffix}", f"$({compiler}) $({flags}) $(CPPFLAGS) -c $<")
    for target in ("%.o", "%")
    for suffix, compiler, flags in (("c", "CC", "CFLAGS"), ("cpp", "CXX", "CXXFLAGS"), ("cc", "CXX", "CXXFLAGS"))
]
_LONGEST_CHAIN = 2


class _Run:
    """One make, in one folder."""

    def __init__(self, reading: Reading, path: Path, folder: Path, given: dict[str, Variable], depth: int) -> None:
        self.reading, self.folder, self.depth = reading, folder, depth
        self.file = file = Makefile(reading, folder, given)
        file.read(path)
        self.variables, self.done, self.is_default = file.variables, set[str](), True
        self.folders = ["", *file.search_folders, *re.split(r"[:\s]+", self.variables.value("VPATH").strip())]
        built_in = (Rule(target, [need], [(recipe, Place(path))]) for target, need, recipe in _BUILT_IN_RULES)
        self.patterns = [each for each in (*file.patterns, *built_in) if each.recipe]

    def make(self, goals: list[str], is_default: bool) -> None:
        self.is_default = is_default
        first = (each for each in self.file.rules if not each.startswith(".") or "/" in each)
        for goal in goals or self.variables.value(".DEFAULT_GOAL").split() or [next(first, "")]:
            self._make(goal, self.depth)

    def _make(self, target: str, depth: int) -> None:
        if target in self.done:
            return
        self.done.add(target)
        self.reading.step(depth=depth)
        rules = self.file.rules.get(target, [])
        rule = next((each for each in reversed(rules) if each.recipe), None) or self._implicit(target, _LONGEST_CHAIN)
        needs = list(dict.fromkeys(need for each in (*filter(None, [rule]), *rules) for need in each.needs))
        outer = self.variables.values
        fitting = (name for name in self.file.own_variables if stem_of(name, target) is not None)
        if own := [each for name in fitting for each in self.file.own_variables[name]]:
            self.variables.values = outer.new_child()  # which its prerequisites inherit
            for assignment in own:
                self.variables.assign(*assignment)
        for need in needs:
            self._make(need, depth + 1)
        if rule:
            self._run(target, rule, [each if each in self.file.rules else self._found(each) or each for each in needs])
        self.variables.values = outer

    def _found(self, name: str) -> str | None:
        places = (f"{each}/{name}" if each else name for each in dict.fromkeys(self.folders))
        return next((each for each in places if os.path.exists(absolute(self.folder, each))), None)  # noqa: PTH110

    def _implicit(self, target: str, chain: int) -> Rule | None:
        """Of those whose prerequisites can be had, the one with the shortest stem."""
        folder, slash, name = target.rpartition("/")
        fitting = []
        for rule in self.patterns:
            start, word = ("", target) if "/" in rule.target else (folder + slash, name)
            if (stem := stem_of(rule.target, word)) and not (rule.target == "%" and "." in name):
                needs = [start + each.replace("%", stem, 1) if "%" in each else each for each in rule.needs]
                fitting.append(Rule(target, needs, rule.recipe, start + stem))
        self.reading.step(len(fitting))

        def can_be_had(need: str) -> bool:
            return need in self.file.rules or bool(self._found(need) or (chain > 1 and self._implicit(need, chain - 1)))

        return next(
            (r for r in sorted(fitting, key=lambda each: len(each.stem)) if all(map(can_be_had, r.needs))), None
        )

    def _run(self, target: str, rule: Rule, needs: list[str]) -> None:
        if target.endswith((".h", ".hpp", ".cuh", ".inc")):
            self.reading.generated.add(target)
        automatic = {"@": target, "<": "".join(needs[:1]), "*": rule.stem} | dict.fromkeys("^+?", " ".join(needs))
        for line, place in rule.recipe:
            for row in self.variables.under(automatic, line).split("\n"):
                for words, folder in commands_in(row.lstrip("@-+ \t"), self.folder):
                    if words[0] in ("make", "gmake"):
                        self._recurse(words[1:], folder)
                    elif sources := compiled_by(words):
                        entry = Entry(_without_files(words, sources), folder, place, self.is_default)
                        for source in sources:
                            self.reading.add(source, entry)

    def _recurse(self, words: list[str], folder: Path) -> None:
        exported, goals, names = self.file.exported, list[str](), list(NAMES)
        given = {
            name: Variable(
                self.variables.value(name), True, each.origin if each.origin == "command line" else "environment"
            )
            for name, each in list(self.variables.values.items())
            if (name in exported or "*" in exported or each.origin == "command line")
            and name not in ("CURDIR", "MAKEFILE_LIST")
        }
        remaining = iter(words)
        for word in remaining:
            if word.startswith("-C"):
                folder = Path(absolute(folder, word[2:] or next(remaining, "")))
            elif word.startswith("-f"):
                names = [word[2:] or next(remaining, "")]
            elif "=" in word and not word.startswith("-"):
                given[word.partition("=")[0]] = Variable(word.partition("=")[2], False, "command line")
            elif not word.startswith("-") and not word.isdecimal():
                goals.append(word)
        path = _as_spelled([folder / each for each in names if self.reading.exists(folder / each)])
        # The other goals that call make are mostly those that clean up or install.
        if path and (self.is_default or folder == self.folder) and self.depth < 8:
            _Run(self.reading, path, folder, given, self.depth + 1).make(goals, self.is_default)


def _without_files(words: list[str], sources: list[str]) -> tuple[str, ...]:
    """So that the commands of a thousand files are one."""
    own = set(sources)
    return tuple(
        "out" if before == "-o" else word for before, word in zip(("", *words), words, strict=False) if word not in own
    )


def _as_spelled(found: list[Path]) -> Path | None:
    """Where case does not count, a Makefile answers to makefile too. Its own spelling is the one to show."""
    spelled = (each for each in found if not found[1:] or each.name in (own.name for own in each.parent.iterdir()))
    return next(chain(spelled, found), None)


def _find(folder: Path, _tree: Tree) -> Iterator[Path]:
    for home in (folder, folder / "build"):
        if path := _as_spelled([home / each for each in NAMES if (home / each).is_file()]):
            yield path


def _read(reading: Reading) -> None:
    if _GENERATED in reading.text(reading.path)[:200]:
        return
    run = _Run(reading, reading.path, reading.path.parent, {}, 0)
    run.make([], is_default=True)
    for name, variable in list(run.variables.values.items()):
        if "-D" in variable.value and "$" in variable.value and "$(eval" not in variable.value:
            reading.note_flags(run.variables.value(name), Place(reading.path))
    others = [each for each in run.file.rules if not each.startswith(".") and not _UNUSUAL_GOAL.search(each)]
    # A rule such as `%: %.cu` builds any file that is named as the goal.
    for rule in (each for each in run.file.patterns if each.recipe and not _UNUSUAL_GOAL.search(each.target)):
        for need in (each for each in rule.needs[:1] if "%" in each and SOURCE.fullmatch(each)):
            stems = (stem_of(need, each) for each in reading.matching(run.folder, need.replace("%", "*")))
            others += [rule.target.replace("%", stem) for stem in stems if stem]
    run.make(others or [""], is_default=False)


KIND = Kind("make", _find, _read)
