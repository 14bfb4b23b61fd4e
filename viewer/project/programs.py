"""The requests that build one file: one for each program in it, and for each command of that program."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from viewer.compilers.commands.flags import FOLDER_OPTIONS, Flag
from viewer.compilers.inputs.source_text import file_text
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest, CompileUnit
from viewer.languages import language_by_suffix
from viewer.languages.base import Language
from viewer.languages.c.directives import included_names
from viewer.languages.recognition import PYTHON_SUFFIXES, Program, language_in, programs_in, unwrapped
from viewer.model.build_options import BuildOptions, targets_in
from viewer.model.kernels.notes import Note
from viewer.model.wording import listed
from viewer.project.builds.finding import CommandFinder
from viewer.project.builds.hosts.python import module_command
from viewer.project.builds.settings import Settings
from viewer.project.files.includers import fragments_before, is_header, nearest_headers
from viewer.project.files.tree import Tree


@dataclass
class Programs:
    settings: Settings
    root: Path
    tree: Tree
    options: BuildOptions
    texts: Mapping[Path, str]  # unsaved buffers, by real path
    commands: CommandFinder
    targets: list[str] = field(default_factory=list)  # that the commands so far build for

    def requests_for(self, path: Path, stated: Language | None = None) -> list[BuildRequest]:
        """Empty for a file without a kernel. Raises InputError."""
        text, requests = self._text(path), []
        for index, program in enumerate(self._found_in(path, text, stated)):
            for request in self._requests(path, index, program):
                is_a_fragment = program.text is not None and unwrapped(text)
                requests.append(self._joined(request) if is_a_fragment else request)
        return requests

    def _text(self, path: Path) -> str:
        return self.texts[real] if (real := real_path(path)) in self.texts else file_text(path)

    def _found_in(self, path: Path, text: str, stated: Language | None) -> list[Program]:
        real = real_path(path)
        stated = stated or self.settings.language_for(real, None)
        programs = programs_in(path, text, stated)
        if stated or language_by_suffix(path) or any(each.text is not None for each in programs):
            return programs
        if programs:  # its compiler knows the language better than its text shows it
            return [Program(self.settings.language_for(real, self.commands.of_file(real)[0]) or programs[0].language)]
        language = self._through_headers(real, text)
        return [Program(language)] if language else []

    def _through_headers(self, path: Path, text: str) -> Language | None:
        """For a file with no kernel of its own, but with a header that has one."""
        if is_header(path) or path.suffix.lower() in (*PYTHON_SUFFIXES, ".c"):
            return None
        headers = (each for name in included_names(text) for each in nearest_headers(self.tree, path, name)[:1])
        found = (language_in(f"{self.tree.text(header)}\n{text}") for header in headers)
        return next((each for each in found if each and each.host_only_call), None)

    def _requests(self, path: Path, index: int, program: Program) -> Iterator[BuildRequest]:
        real, (language, embedded, module, macros) = real_path(path), program
        own_flags = self.settings.flags_for(real)
        cap = None if self.options.max_registers else self.settings.value_for(real, "max_registers")
        options = replace(self.options, max_registers=cap) if cap else self.options
        arguments = self.settings.arguments_for(real) if language.takes_option("arguments") else ()
        if module:
            commands = [module_command(real, module, macros)]
        else:
            commands = self.commands.of_program(real, language, is_embedded=embedded is not None)
        if module and module.instances and embedded is not None:
            embedded = language.with_instances(embedded, module.instances)
        for variant, command in enumerate(commands):
            flags = (*command.flags, *own_flags)
            if not language.takes_option("flags"):  # those are meant for the project's C++
                flags = tuple(each for each in flags if each.option in FOLDER_OPTIONS)
            self.targets += command.targets
            unit = CompileUnit(
                path,
                language,
                self.root,
                replace(command, flags=flags, targets=(*targets_in(self.settings.device_names), *command.targets)),
                self.commands.builds.sources,
                own_flags,
                projects_options=("max_registers",) if cap else (),
                program=index,
                variant=variant,
                arguments=arguments,
            )
            request = BuildRequest(unit, None, options, self.texts, self.texts)
            yield request if embedded is None else request.with_text(embedded)

    def _joined(self, request: BuildRequest) -> BuildRequest:
        host, fragments = fragments_before(self.tree, real_path(request.path))
        if host is None or not fragments:
            return request
        for path in fragments:
            request = request.with_text(unwrapped(text := self._text(path)) or text, path)
        names = listed([each.name for each in fragments])
        note = Note(
            "fragments-joined", "Built after {files}, as {host} joins them.", files=names, host=self.tree.shown(host)
        )
        return request.with_unit_flags([Flag("-include", str(each)) for each in fragments], note)
