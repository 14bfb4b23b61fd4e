"""CMake's targets, and the command that each of their sources gets."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from viewer.compilers.commands.command import Place
from viewer.project.builds.kinds.cmake.conditions import generated, is_true
from viewer.project.builds.kinds.cmake.language import items
from viewer.project.builds.reading import Entry, Reading, absolute
from viewer.project.builds.shell_lines import words_in

Properties = dict[str, str]
LISTS = ("COMPILE_DEFINITIONS", "INCLUDE_DIRECTORIES", "COMPILE_OPTIONS")
_LANGUAGES = {".cu": "CUDA", ".hip": "HIP", ".cpp": "CXX", ".cc": "CXX", ".cxx": "CXX", ".c": "C"}
_COMPILERS = {"CUDA": ("nvcc", "-x", "cu"), "HIP": ("clang++", "-x", "hip"), "CXX": ("c++",), "C": ("cc",)}
_IDS = {"CUDA_COMPILER_ID": "NVIDIA", "HIP_COMPILER_ID": "Clang", "CXX_COMPILER_ID": "GNU", "C_COMPILER_ID": "GNU"}


@dataclass
class Directory:
    path: Path
    properties: Properties
    variables: Mapping[str, str | None] = field(default_factory=dict)  # as they are at its end


@dataclass
class Target:
    directory: Directory
    place: Place
    properties: Properties
    own_compiler: tuple[str, ...] = ()  # where FindCUDA or FindHIP compiles its kernels, with their flags


def append(properties: Properties, name: str, values: list[str]) -> None:
    properties[name] = ";".join(filter(None, (properties.get(name), *values)))


def shell_words(text: str) -> list[str]:
    return words_in(text.replace(";", " "))


@dataclass
class Targets:
    reading: Reading
    cache: Mapping[str, str]
    by_name: dict[str, Target] = field(default_factory=dict)
    of_sources: dict[str, Properties] = field(default_factory=dict)

    def add_entries(self) -> None:
        for target in {id(each): each for each in self.by_name.values()}.values():
            shared: dict[object, Entry] = {}
            for source in self._listed(target.properties.get("SOURCES", ""), self._facts(target, "CXX")):
                path = absolute(target.directory.path, source)
                own = self.of_sources.get(path, {})
                language = own.get("LANGUAGE") or _LANGUAGES.get(posixpath.splitext(path)[1])
                if language in _COMPILERS and not is_true(own.get("HEADER_FILE_ONLY", ""), self.reading):
                    if (key := (language, *own.items())) not in shared:
                        shared[key] = Entry(
                            tuple(self._words(target, language, own)), target.directory.path, target.place
                        )
                    self.reading.add(path, shared[key])

    def _facts(self, target: Target, language: str) -> dict[str, str]:
        configuration = self._variable(target, "CMAKE_BUILD_TYPE")
        facts = {"CONFIG": configuration, "COMPILE_LANGUAGE": language}
        return _IDS | facts | {"PLATFORM_ID": self._variable(target, "CMAKE_SYSTEM_NAME")}

    def _variable(self, target: Target, name: str) -> str:
        value = target.directory.variables.get(name)
        return self.cache.get(name, "") if value is None else value

    def _listed(self, text: str, facts: Mapping[str, str]) -> list[str]:
        return items(generated(text, facts, self.reading))

    def _used(self, target: Target, facts: Mapping[str, str]) -> list[Target]:
        """The libraries whose requirements it takes on."""
        found: dict[str, Target] = {}
        waiting = self._listed(target.properties.get("LINK_LIBRARIES", ""), facts)
        for name in waiting:
            self.reading.step()
            if name not in found and (library := self.by_name.get(name)):
                found[name] = library
                waiting += self._listed(library.properties.get("INTERFACE_LINK_LIBRARIES", ""), facts)
        return list(found.values())

    def _words(self, target: Target, language: str, own: Properties) -> Iterator[str]:
        facts, properties = self._facts(target, language), target.properties
        used, configuration = self._used(target, facts), facts["CONFIG"].upper()

        def listed(name: str) -> list[str]:
            # A directory's definitions count for all its targets, and the rest only for those that come later.
            late = target.directory.properties.get(name, "") if name == "COMPILE_DEFINITIONS" else ""
            others = (each.properties.get(f"INTERFACE_{name}", "") for each in used)
            text = ";".join((late, properties.get(name, ""), *others, own.get(name, "")))
            return list(dict.fromkeys(self._listed(text, facts)))

        is_wrapped = target.own_compiler and (language in ("CUDA", "HIP") or "HIP_SOURCE_PROPERTY_FORMAT" in own)
        chosen = self._variable(target, f"CMAKE_{language}_COMPILER")
        usual, *its_flags = _COMPILERS[language]
        yield from target.own_compiler if is_wrapped else (chosen if "hipcc" in chosen else usual, *its_flags)
        yield from (f"-D{each.removeprefix('-D')}" for each in listed("COMPILE_DEFINITIONS"))
        yield from (f"-I{each}" for each in listed("INCLUDE_DIRECTORIES"))
        if is_wrapped:
            return
        for name in (f"CMAKE_{language}_FLAGS", f"CMAKE_{language}_FLAGS_{configuration}"):
            yield from shell_words(self._variable(target, name))
        if standard := properties.get(f"{language}_STANDARD"):
            yield f"-std=c++{standard}"
        elif features := [each for each in listed("COMPILE_FEATURES") if each.startswith(f"{language.lower()}_std_2")]:
            yield f"-std=c++{max(features)[-2:]}"
        for name in items(properties.get(f"{language}_ARCHITECTURES", "")):
            yield f"-arch=sm_{name.partition('-')[0]}" if name[0].isdigit() else f"-arch={name}"
        if language == "CUDA":
            switches = {"CUDA_SEPARABLE_COMPILATION": "-rdc=true", "INTERPROCEDURAL_OPTIMIZATION": "-dlto"}
            flags = [flag for name, flag in switches.items() if is_true(properties.get(name, ""), self.reading)]
            yield from flags if "-rdc=true" in flags else ()
        yield from shell_words(properties.get("COMPILE_FLAGS", ""))
        for each in listed("COMPILE_OPTIONS"):
            yield from shell_words(each.removeprefix("SHELL:")) if each.startswith("SHELL:") else [each]
        yield from shell_words(generated(own.get("COMPILE_FLAGS", ""), facts, self.reading))
