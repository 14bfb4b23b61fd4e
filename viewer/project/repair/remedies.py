"""Finding what a failed build lacks elsewhere in its project: a header, a macro's value, or a file to put first."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePosixPath

from viewer.compilers.commands.command import Place
from viewer.compilers.commands.flags import Flag
from viewer.compilers.compilation import Inputs
from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.install.offers import Offer
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, BuildRequest, Diagnostic
from viewer.languages.c.conditions import depends_on_the_gpu, is_only_tested, switches_around, tested_around
from viewer.languages.c.directives import directives, included_names
from viewer.languages.c.host_pruning import defined_names
from viewer.languages.c.lexing import code_only
from viewer.languages.c.names import macros_in
from viewer.languages.recognition import HEADER_SUFFIXES, language_in, unwrapped
from viewer.model.kernels.notes import INSTANCE_FAILED, Note
from viewer.model.wording import listed
from viewer.project.builds.descriptions import Builds
from viewer.project.builds.hosts.macro_values import Values, macro_values
from viewer.project.files.includers import nearest_headers
from viewer.project.files.tree import Tree
from viewer.project.repair.library_headers import include_flags, offer_of
from viewer.project.repair.questions import FOR_ANOTHER_GPU, Choice, Question, ask_for_values
from viewer.project.repair.steps import AddedFlags, DroppedInstance, IncludedFirst, Repair, with_repairs
from viewer.storage.folders import resource

NO_KERNEL = ""  # the key of the question about a build that gave none
_MOST_CHOICES = 6
_MOST_NAMES = 30
_NEWER_STANDARD = re.compile(
    r"#\s*include\s*<(?:span|concepts|bit|ranges|numbers|format|source_location)>|\b(?:consteval|concept|requires)\s|\[[&=]?\]\s*<\w|\[[&=][^]\n]*\]\s*<\w"
)
_HALVES = "cl_khr_fp16"
_NEEDS_HALVES = re.compile(rf"requires {_HALVES}|of type '(?:__\w+ )?half' is not allowed")
_CANNOT_OPEN = re.compile(r'(?:cannot|could not) open source file "([^"]+)"')
_HOSTS_OWN = re.compile(r"#\s*include\s*<")  # a language without host code has no system headers


@dataclass
class Remedies:
    """Each method returns the repairs to try next, if any. What it cannot decide goes into `questions`."""

    tree: Tree
    provide: Callable[[Offer], object] | None  # installs a small set of headers
    questions: dict[str, Question] = field(default_factory=dict)  # by the header or name
    _tried: set[str] = field(default_factory=set)

    def _is_new(self, key: str) -> bool:
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    def _stated(self, request: BuildRequest) -> dict[Flag, Place]:
        return Builds(request.unit.descriptions, self.tree).stated(real_path(request.path).parent)

    def _stated_folders(self, request: BuildRequest) -> set[Path]:
        folders = ((flag.value or "", place) for flag, place in self._stated(request).items() if flag.option == "-I")
        return {Path(os.path.realpath(place.path.parent / name)) for name, place in folders if "\0" not in name}

    def _values(self, request: BuildRequest, name: str, options_only: bool) -> Values:
        """An option of a host comes before one of a build file, and both come before a host's own constant."""
        source = real_path(request.path)
        own = (
            (flag.value or "", place)
            for flag, place in self._stated(request).items()
            if flag.option == "-D" and flag.macro == name
        )
        stated = {(value.partition("=")[2] or None) if "=" in value else "1": place.path for value, place in own}
        passed = macro_values(self.tree, source, name, options_only=True) or stated
        return passed if passed or options_only else macro_values(self.tree, source, name)

    def for_headers(self, made: Build) -> list[Repair]:
        repairs: list[Repair] = []
        for name in filter(self._is_new, missing_headers(made)):
            found = self._with_library(made, name)
            repairs += self._with_folder(with_repairs(made.request, repairs), name) if found is None else found
        return repairs

    def _with_library(self, made: Build, name: str) -> list[Repair] | None:
        """None unless an installed set of headers has the name."""
        offer = offer_of(name, made.toolchain)
        if offer is None or not offer.comes_with:
            return None
        if self.provide and not offer.installed:
            self.provide(offer)
        if not offer.installed:
            self.questions[name] = Question(f"Fetch {name} with `occupancy-viewer doctor --install {offer.id}`.")
            return None
        return [AddedFlags(include_flags(offer))] if self._is_new(offer.id) else []

    def _with_folder(self, request: BuildRequest, name: str) -> list[Repair]:
        source = real_path(request.path)
        includers = (path for path, data in Inputs.of(request).includes.contents.items() if name.encode() in data)
        includer = source if name in included_names(source_text(request)) else next(includers, source)
        headers = nearest_headers(self.tree, includer, name) or nearest_headers(self.tree, source, name)
        folders = {folder: path for path in headers if (folder := _folder_for(path, name))}
        if len(folders) > 1 and (named := self._stated_folders(request).intersection(folders)):
            folders = {folder: path for folder, path in folders.items() if folder in named}
        if len({self.tree.text(path) for path in folders.values()}) > 1:
            choices = tuple(Choice(f"-I {self.tree.shown(each)}", (f"-I{each}",)) for each in folders)[:_MOST_CHOICES]
            options = listed([each.label for each in choices], "or")
            self.questions[name] = Question(f"The project has several files named {name}. Give {options}.", choices)
            return []
        for folder, path in folders.items():
            note = Note("header-found", "{header} was found as {path}.", header=name, path=self.tree.shown(path))
            return [AddedFlags(("-idirafter", str(folder)), note)] if self._is_new(str(folder)) else []
        return []

    def for_flags(self, made: Build) -> list[Repair]:
        flags = list(filter(self._is_new, made.suggested_flags))
        return [_needed(flags)] if flags else []

    def for_standard(self, made: Build) -> list[Repair]:
        """A guess from the text. The caller keeps it only if it cures an error."""
        inputs = Inputs.of(made.request)
        if (
            not made.request.language.host_only_call
            or inputs.flags.has("-std", "--std")
            or not self._is_new("standard")
        ):
            return []
        texts = inputs.texts(made.request.path).values()
        return [_needed(["-std=c++20"])] if any(_NEWER_STANDARD.search(code_only(text)) for text in texts) else []

    def for_halves(self, made: Build, errors: Sequence[Diagnostic]) -> list[Repair]:
        if not (any(_NEEDS_HALVES.search(each.message) for each in errors) and self._is_new(_HALVES)):
            return []
        note = Note("extension-enabled", "The source needs {extension}, which was turned on.", extension=_HALVES)
        header = resource("compilers", "include", "with_halves.h")
        return [AddedFlags(("-include", str(header)), note, first=True)]

    def for_names(self, made: Build, errors: Sequence[Diagnostic], options_only: bool) -> list[Repair]:
        request, repairs = made.request, list[Repair]()
        names = _undeclared(errors)
        own = dict(macros_in(made.source)) if names else {}
        for name in names:
            if name in self.questions or not self._is_new(f"value of {name}, {options_only}"):
                continue
            values = self._values(request, name, options_only)
            if len(values) == 1 and None not in values:
                ((value, host),) = values.items()
                repairs.append(self._with_macro(name, value, host))
            elif name in own:
                continue  # the source's own, in a branch that is off
            elif values or (name.isupper() and not options_only):
                self.questions[name] = self._macro_question(name, values)
        return repairs

    def _with_macro(self, name: str, value: str | None, host: Path) -> Repair:
        text = "{macro} was set to {value}, as in {file}. Give another value with -D."
        note = Note("macro-found", text, macro=name, value=value or "", file=self.tree.shown(host))
        return AddedFlags([f"-D{name}={value}"], note)

    def _macro_question(self, name: str, values: Values) -> Question:
        choices = _defining([f"{name}={value}" for value in values if value])
        host = self.tree.shown(next(iter(values.values()))) if values else ""
        if not choices:
            return ask_for_values([name], host)
        options = listed([each.label for each in choices], "or")
        return Question(f"{name} is set in {host}, but not to one fixed value. Give {options}.", choices)

    def for_error_directives(self, made: Build, errors: Sequence[Diagnostic]) -> list[Repair]:
        """An #error that asks for one of the macros which the conditions around it test."""
        for error in (each for each in errors if each.line and each.path in (made.request.path, *made.dependencies)):
            lines = source_text(made.request, error.path).split("\n")[: error.line]
            if not any(each.word == "error" for each in directives(lines[-1])) or not self._is_new(error.place):
                continue
            names = tested_around(lines)[:_MOST_CHOICES]
            passed = [(name, *each) for name in names for each in self._values(made.request, name, True).items()]
            if len(passed) == 1 and passed[0][1]:
                return [self._with_macro(*passed[0])]
            if question := self._error_question(lines, names, {value: host for _, value, host in passed}):
                self.questions[error.place] = question
        return []

    def _error_question(self, lines: list[str], names: list[str], values: Values) -> Question | None:
        """For the #error in the last line. `values` are those that the project passes for the names."""
        if not names:
            return FOR_ANOTHER_GPU if depends_on_the_gpu(lines) else None
        if len(names) == 1 and any(value != "1" for value in values):
            return self._macro_question(names[0], values)
        code = code_only("\n".join(lines[:-1]))
        if not all(is_only_tested(name, code) for name in names):
            return ask_for_values(names)
        choices = _defining(names)
        return Question(f"Give {listed([each.label for each in choices], 'or')}.", choices)

    def for_instances(self, made: Build, errors: Sequence[Diagnostic]) -> list[Repair]:
        """One that does not fit this unit's template may be meant for another of that name."""
        request, lines, repairs = made.request, made.source.split("\n"), list[Repair]()
        for error in errors:
            is_here = error.path == request.path and error.line and error.line <= len(lines)
            if error.line and is_here and (instance := request.language.instance_in(lines[error.line - 1])):
                text = "The instance {instance} was not built: {cause}."
                note = Note(INSTANCE_FAILED, text, instance=instance, cause=error.message)
                self.questions[NO_KERNEL] = Question(str(note))
                lines[error.line - 1] = ""
                repairs.append(DroppedInstance(instance, note))
        return repairs

    def for_switches(self, made: Build, may_set: bool) -> list[Repair]:
        """Every kernel of the file lies within #ifdef NAME, and nothing defines that."""
        inputs, lines = Inputs.of(made.request), made.source.split("\n")
        kernels = [each for each in made.request.language.definitions(made.source, ()) if each.is_kernel]
        if not kernels:
            return []
        code = "\n".join(map(code_only, inputs.texts(made.request.path).values()))
        switches = set.intersection(*(switches_around(lines[: each.line]) for each in kernels))
        names = sorted(switches - {name for name, _ in macros_in(code)} - {flag.macro for flag in inputs.flags.macros})
        # A name that starts with _ is the compiler's or the system's, unless a build file passes it.
        passed = {each.macro for each in self._stated(made.request) if each.option == "-D"}
        if not (names := [name for name in names if not name.startswith("_") or name in passed]):
            if all(depends_on_the_gpu(lines[: each.line]) for each in kernels):
                self.questions[NO_KERNEL] = FOR_ANOTHER_GPU
            return []
        flags = tuple(f"-D{name}" for name in names)
        if may_set and all(is_only_tested(name, code) for name in names):
            text = "Built with {flags}, as the file has no kernel otherwise."
            return [AddedFlags(flags, Note("switch-set", text, flags=" ".join(flags)))]
        sentence = f"Its kernels are compiled only if {listed(names)} is set. Give it with -D {names[0]}=VALUE."
        self.questions[NO_KERNEL] = Question(sentence)
        return []

    def for_definitions(self, made: Build, errors: Sequence[Diagnostic]) -> list[Repair]:
        """A file that others put before this one, found by a name that only it defines."""
        for name in _undeclared(errors):
            if name in self.questions or not self._is_new(f"definition of {name}"):
                continue
            found = self._definers(made, name)
            if len(found) == 1:
                (path,) = found
                sentence = "{file} was included first, as it is the only file nearby that defines {name}."
                note = Note("definition-found", sentence, file=self.tree.shown(path), name=name)
                return [IncludedFirst(path, note)]
            if paths := list(found)[:_MOST_CHOICES]:
                choices = tuple(Choice(f"-include {self.tree.shown(each)}", ("-include", str(each))) for each in paths)
                files = listed([self.tree.shown(each) for each in paths])
                sentence = f'{name} is defined in {files}. Include one of them with --flags "-include FILE".'
                self.questions[name] = Question(sentence, choices)
                return []
        return []

    def _definers(self, made: Build, name: str) -> dict[Path, str]:
        """The nearest files that define the name and hold no kernel, with their programs."""
        source, word = real_path(made.request.path), re.compile(rf"\b{name}\b")
        language = made.request.unit.language
        suffixes = HEADER_SUFFIXES if language.host_only_call else (*language.suffixes, ".clh", ".h")
        for ring in self.tree.matching(source.parent, suffixes, lambda text: name in text and word.search(text)):
            offered = {
                path: _offered(self.tree.text(path)) for path in ring if path not in (source, *made.dependencies)
            }
            if found := {
                path: text
                for path, (text, names) in offered.items()
                if name in names and not (_HOSTS_OWN.search(text) and not language.host_only_call)
            }:
                return found
        return {}


def _needed(flags: Sequence[str]) -> Repair:
    return AddedFlags(flags, Note("flags-added", "The source needs {flags}, which was added.", flags=" ".join(flags)))


def _defining(macros: Sequence[str]) -> tuple[Choice, ...]:
    return tuple(Choice(f"-D{each}", (f"-D{each}",)) for each in macros[:_MOST_CHOICES])


def missing_headers(made: Build) -> tuple[str, ...]:
    """A compiler that lists no dependencies names just the first, in its message."""
    named = (_CANNOT_OPEN.match(each.message) for each in made.diagnostics if each.severity == "error")
    return made.missing_headers or tuple(found[1] for found in named if found)


def _undeclared(errors: Sequence[Diagnostic]) -> list[str]:
    return list(dict.fromkeys(each.undeclared for each in errors if each.undeclared))[:_MOST_NAMES]


@lru_cache(maxsize=512)
def _offered(text: str) -> tuple[str, set[str]]:
    """A file's program, and the names that it defines for others."""
    program = unwrapped(text) or text
    return program, set() if language_in(program) else defined_names(program)


def _folder_for(header: Path, name: str) -> Path | None:
    """The include folder in which the name leads to the header."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    ups = sum(part == ".." for part in parts)
    folder = header.parents[len(parts) - ups - 1]
    for _ in range(ups):
        folder = next((each for each in sorted(folder.iterdir()) if each.is_dir()), folder)
    return folder if (folder / name).is_file() else None
