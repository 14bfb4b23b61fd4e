"""Which description gives a file its commands: the build itself, its files, or the host that builds the kernel."""

import threading
from dataclasses import replace
from pathlib import Path

from viewer.compilers.commands.command import Command, Recorded
from viewer.compilers.install.offers import MissingCompilerError
from viewer.languages.base import Language
from viewer.languages.recognition import PYTHON_SUFFIXES
from viewer.model.consent import Consent
from viewer.model.errors import InputError
from viewer.project.builds.asking import BuildRun, asked, build_run, can_run
from viewer.project.builds.descriptions import Builds, Description
from viewer.project.builds.hosts.opencl import host_command
from viewer.project.builds.hosts.python import file_commands

MOST_COMMANDS = 16  # for one file


class CommandFinder:
    def __init__(self, builds: Builds, consent: Consent, cancel: threading.Event | None) -> None:
        self.builds, self._consent, self._cancel = builds, consent, cancel
        self.runnable: dict[Path, Description] = {}  # the builds that could tell their commands
        self.runs: dict[Path, BuildRun] = {}  # those of them that were weighed against the user's consent
        self.gaps: list[str] = []

    def of_program(self, path: Path, language: Language, is_embedded: bool) -> list[Command]:
        """At least one. A host's own flags are not those of the program in its strings."""
        if not language.has_preprocessor:
            return self.builds.recorded(path)[:1] or [Command()]
        if self.builds.sources.only_databases:
            return [Command() if is_embedded else _as_in_older_releases(self.of_file(path)[0])]
        find = self._built_with_its_host if language.host_only_call else self._built_by_its_host
        distinct = list(dict.fromkeys(find(path, is_embedded)))
        if len(distinct) > MOST_COMMANDS:
            self.gaps.append(
                f"{path} is compiled in {len(distinct):,} ways, and only the first {MOST_COMMANDS} were built."
            )
        return distinct[:MOST_COMMANDS] or [Command()]

    def _built_with_its_host(self, path: Path, is_embedded: bool) -> list[Command]:
        """As CUDA and HIP are, unless Python builds them as it runs."""
        if is_embedded:  # PyTorch's load_inline is the only description that lists a file for its strings
            return [each for each in self.of_file(path) if each.basis] if path.suffix in PYTHON_SUFFIXES else []
        found = self.of_file(path)
        return found if any(each.basis for each in found) else file_commands(self.builds.tree, path) or found

    def _built_by_its_host(self, path: Path, is_embedded: bool) -> list[Command]:
        """As OpenCL is, unless a compiler is told to build it beforehand."""
        listed = [] if is_embedded else self.of_file(path)
        beforehand = [each for each in listed if each.dialect or each.basis == "database"]
        return beforehand or [host_command(self.builds.tree, path)]

    def of_file(self, path: Path) -> list[Command]:
        """At least one. From the build itself, if the user allows that."""
        commands, root = self.builds.commands_for(path), self.builds.tree.root
        if root is None or self.builds.sources.only_databases or self.builds.recorded(path):
            return commands
        runnable = [each for each in self.builds.near(path.parent) if can_run(each)]
        own = [each for each in runnable if each.path == commands[0].description]
        if not own and not commands[0].basis:  # any of them may turn out to list it
            own = runnable
        if own:
            self._ask_if_allowed(own[0], root)
        return self.builds.commands_for(path)

    def _ask_if_allowed(self, description: Description, root: Path) -> None:
        self.runnable[description.path] = description
        if description.path in self.runs or not (self._consent.any_build or self._consent.builds):
            return
        self.runs[description.path] = run = build_run(description, root, self._cancel)
        if not self._consent.any_build and run.digest not in self._consent.builds:
            return
        try:
            database = asked(run, self.builds.generated_by(description), self._cancel)
        except MissingCompilerError:
            raise
        except InputError as error:
            self.gaps.append(f"{str(error).rstrip('.')}. The flags were read from its files instead.")
            return
        sources = self.builds.sources
        self.builds.sources = sources._replace(databases=(*sources.databases, Recorded(database, run.basis, run.path)))


def _as_in_older_releases(command: Command) -> Command:
    """For a baseline of theirs. They knew no dialects, and no features of a target."""
    return replace(command, dialect=None, targets=tuple(each.partition(":")[0] for each in command.targets))
