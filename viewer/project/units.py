"""The compile units of a file, a folder or a compile database."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from viewer.compilers.commands.command import Descriptions
from viewer.compilers.inputs.source_text import file_text
from viewer.compilers.install.offers import MissingCompilerError
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest
from viewer.languages import find_language, language_by_suffix, languages
from viewer.languages.base import Language
from viewer.languages.c.directives import included_names
from viewer.languages.recognition import PYTHON_SUFFIXES, may_hold_kernels, programs_in
from viewer.model.build_options import BuildOptions
from viewer.model.consent import NO_CONSENT, Consent
from viewer.model.errors import InputError, NoKernelError
from viewer.model.kernels.names import bare_name
from viewer.model.wording import listed
from viewer.project.builds.asking import BuildRun
from viewer.project.builds.database import is_database
from viewer.project.builds.descriptions import Builds, Description
from viewer.project.builds.finding import CommandFinder
from viewer.project.builds.settings import Settings
from viewer.project.files.includers import c_suffixes, including_sources, is_header, nearest_headers
from viewer.project.files.roots import DATABASE, VISUAL_STUDIO_SUFFIX, marked_root, search_root
from viewer.project.files.tree import MOST_SEARCHED, Tree, listed_files, with_suffixes
from viewer.project.instances import with_instances
from viewer.project.programs import Programs
from viewer.readers.input_file import InputFile
from viewer.storage.project_file import PROJECT_FILE, as_list

MOST_UNITS = 2_000
MOST_INCLUDERS = 4


@dataclass(frozen=True)
class Project:
    """Its requests have no device yet."""

    path: Path  # what was opened
    root: Path  # what its kernels' paths start at
    tree: Tree
    settings: Settings
    requests: tuple[BuildRequest, ...]
    is_one_file: bool
    requests_for: Callable[[Path, Language], list[BuildRequest]]  # for any other of its files
    build_files: tuple[Path, ...] = ()  # and the folders that they list
    runnable: tuple[Description, ...] = ()  # the builds that could tell their commands
    runs: tuple[BuildRun, ...] = ()  # those of them that were weighed against the user's consent
    targets: tuple[str, ...] = ()  # that its commands build for
    header_alone: tuple[BuildRequest, ...] = ()  # for a header that the requests include, should they fail
    warnings: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # what the project has or names, and is not among the requests


def source_candidates(folder: Path, cancel: threading.Event | None = None) -> list[str]:
    return with_suffixes(listed_files(folder, cancel), (*c_suffixes(), *PYTHON_SUFFIXES))


def is_project_file(path: Path) -> bool:
    if path.name in (DATABASE, PROJECT_FILE) or path.suffix.lower() == VISUAL_STUDIO_SUFFIX:
        return True
    return path.suffix == ".json" and path.is_file() and is_database(InputFile(path))


def holds_sources(path: Path, language: str | None) -> bool:
    """For a file or folder that no reader took, or a folder of profiles."""
    tree = Tree(None)
    with suppress(OSError, InputError):
        if not path.is_dir():
            return path.is_file() and bool(language or is_project_file(path) or programs_in(path, file_text(path)))
        candidates = source_candidates(path)
        return (
            any(map(language_by_suffix, map(Path, candidates)))
            or any(
                may_hold_kernels(text := _whole_text(tree, each)) and programs_in(each, text)
                for each in map(Path, candidates[:MOST_SEARCHED])
            )
            or (path / DATABASE).is_file()
        )
    return False


def _whole_text(tree: Tree, path: Path) -> str:
    """A file that is too large for the tree's searches may still hold kernels. Raises InputError."""
    return tree.text(path) or (file_text(path) if path in tree.too_large else "")


def find_project(
    path: Path,
    options: BuildOptions,
    texts: Mapping[Path, str] | None = None,
    cancel: threading.Event | None = None,
    root: Path | None = None,
    spare_instances: Sequence[str] = (),
    consent: Consent = NO_CONSENT,
    only_databases: bool = False,
) -> Project:
    """`texts` are unsaved buffers, by real path. Raises NoKernelError where there is nothing to compile.

    A spare instance is built unless the options or the project name another of its template.
    """
    real = path.resolve() if path.is_dir() else real_path(path)
    is_build_file = not path.is_dir() and path.suffix.lower() == VISUAL_STUDIO_SUFFIX
    is_database_file = not (path.is_dir() or is_build_file) and path.name != PROJECT_FILE and is_project_file(path)
    folder = real if path.is_dir() else real.parent
    settings = Settings(folder, real if is_database_file else None)
    stated = {bare_name(each) for each in (*options.instances, *settings.all_instances)}
    settings.team.instances += [each for each in spare_instances if bare_name(each) not in stated]
    descriptions = Descriptions(chosen=real) if is_build_file else settings.descriptions
    files = settings.databases[0].files if is_database_file else []
    if is_build_file:
        files = Builds(descriptions, Tree(None)).chosen_files()
    if present := [each.parent for each in files if each.is_file()]:
        present += [folder] if is_build_file else []
        folder = Path(os.path.commonpath([each for each in present if each.drive == present[0].drive])).resolve()
    tree = Tree(search_root(folder), cancel)
    builds = Builds(descriptions._replace(only_databases=only_databases), tree)
    root = root or marked_root(folder) or folder
    finder = _Finder(Programs(settings, root, tree, options, texts or {}, CommandFinder(builds, consent, cancel)))
    if is_database_file or is_build_file:
        return finder.project(path, finder.of_files(files, must_show_kernels=False))
    if path.is_dir() or path.name == PROJECT_FILE:
        return finder.project(path, finder.of_folder(folder, cancel))
    return finder.of_one_file(path)


class _Finder:
    """Chooses the files to build, and gathers what there is to say about them."""

    def __init__(self, programs: Programs) -> None:
        self.programs, self.settings, self.tree = programs, programs.settings, programs.tree
        self.warnings: list[str] = []
        self.gaps: list[str] = []
        self.refusals: list[InputError] = []
        self.absent: list[Path] = []

    def project(self, path: Path, requests: list[BuildRequest], is_one_file: bool = False) -> Project:
        if not requests and self.absent:
            raise InputError(f"{path}: its files are not on this machine, such as {self.absent[0]}")
        if not requests and self.refusals:
            raise self.refusals[0]
        if not requests:
            raise NoKernelError(f"{path}: {'holds' if path.is_dir() else 'leads to'} no source with a GPU kernel")
        if len(requests) > MOST_UNITS:
            raise InputError(
                f"{path}: has {len(requests):,} files to compile, and the limit is {MOST_UNITS:,}. "
                f"Open a smaller folder, or list the sources in {PROJECT_FILE}."
            )
        asked, commands = self.programs.options.instances, self.programs.commands
        instances = [(*self.settings.instances_for(real_path(each.path)), *asked) for each in requests]
        requests, unused = with_instances(requests, instances)
        if strays := [each for each in asked if each in unused]:
            raise InputError(f"{path}: has no template kernel for the instance {strays[0]}")
        broken = (f"{each.rstrip('.')}. Its flags were not used." for each in commands.builds.problems.values())
        gaps = [*self.settings.gaps, *commands.gaps, *self.gaps]
        if absent := [each.name for each in self.absent if language_by_suffix(each)]:
            gaps.append(f"These files are not on this machine, and were left out: {listed(absent[:10])}.")
        return Project(
            path,
            self.programs.root,
            self.tree,
            self.settings,
            tuple(requests),
            is_one_file,
            self.programs.requests_for,
            build_files=tuple(commands.builds.consulted),
            runnable=tuple(commands.runnable.values()),
            runs=tuple(commands.runs.values()),
            targets=tuple(dict.fromkeys(self.programs.targets)),
            warnings=(*self.settings.warnings, *self.warnings, *broken),
            gaps=(*gaps, *(f"Left out {each}" for each in self.refusals)),
        )

    def of_one_file(self, path: Path) -> Project:
        stated = self.programs.options.language
        requests = self.programs.requests_for(path, find_language(stated) if stated else None)
        if not requests:
            raise NoKernelError(f"{path}: {_why_no_kernel(path)}")
        alone = self.project(path, requests, is_one_file=True)
        header, language = real_path(path), requests[0].unit.language
        is_in_a_string = header in requests[0].texts and header not in self.programs.texts
        if not is_header(path) or is_in_a_string or not language.host_only_call:
            return alone
        # A header means what its includers make of it: their macros, and their instances of its templates.
        found = (each for source in including_sources(self.tree, header) for each in self.programs.requests_for(source))
        includers = list(islice((each for each in found if each.unit.language.host_only_call), MOST_INCLUDERS + 1))
        if len(includers) > MOST_INCLUDERS:
            self.warnings.append(
                f"{path.name} was built in only {MOST_INCLUDERS} of the files that include it. "
                "Open their folder for the rest."
            )
        if not includers:
            return alone
        self.settings.team.instances += self.settings.instances_for(header)
        return replace(self.project(path, includers[:MOST_INCLUDERS], is_one_file=True), header_alone=alone.requests)

    def of_folder(self, folder: Path, cancel: threading.Event | None) -> list[BuildRequest]:
        paths, patterns = list(map(Path, source_candidates(folder, cancel))), as_list(self.settings.team.sources)
        if chosen := [path for path in paths if any(self.settings.names(path, each) for each in patterns)]:
            if gone := self.settings.unmatched(patterns, paths, folder):
                self.gaps.append(f"{self.settings.file} lists {listed(gone[:10])}, but there is no such source.")
            return self.of_files(chosen, must_show_kernels=False)
        if patterns:
            self.warnings.append(
                f"None of the sources that {self.settings.file} lists exists, so the whole folder was searched."
            )
        listed_there = {real_path(path) for each in self.settings.databases for path in each.files}
        built = self.of_files([path for path in paths if path in listed_there], must_show_kernels=False)
        # Where a database builds kernels, the files of their languages that it leaves out are not part of the build.
        rest = self.of_files([path for path in paths if path not in listed_there], must_show_kernels=True)
        if built:
            return built + [each for each in rest if not each.unit.language.host_only_call]
        included = self._included_by(each.path for each in rest)
        return [each for each in rest if each.path not in included or each.path in each.texts]

    def _included_by(self, sources: Iterable[Path]) -> set[Path]:
        pending = list(sources)
        found: set[Path] = set()
        while pending:
            includer = pending.pop()
            for name in included_names(self.tree.text(includer)):
                new = set(nearest_headers(self.tree, includer, name)) - found - {includer}
                pending += new
                found |= new
        return found

    def of_files(self, paths: Iterable[Path], must_show_kernels: bool) -> list[BuildRequest]:
        """One that cannot be read leaves the others."""
        requests = []
        for path in paths:
            if not path.is_file():
                self.absent.append(path)
                continue
            try:
                if not must_show_kernels or language_by_suffix(path) or may_hold_kernels(_whole_text(self.tree, path)):
                    requests += self.programs.requests_for(path)
            except MissingCompilerError:
                raise
            except InputError as error:
                self.refusals.append(error)
        return requests


def _why_no_kernel(path: Path) -> str:
    titles = listed([each.title for each in languages() if each.kernel_sign], "or")
    if path.suffix.lower() not in PYTHON_SUFFIXES:
        return f"holds no {titles} kernel. If a macro marks its kernels, name the language with --language"
    own = listed([each.kernel_word for each in languages() if path.suffix.lower() in each.script_suffixes], "or")
    cure = "open the PTX or the binary that its compiler writes"
    return f"holds no {own} kernel, and no {titles} kernel in a string. For another kind of kernel, {cure}"
