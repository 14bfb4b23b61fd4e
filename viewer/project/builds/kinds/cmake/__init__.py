"""A CMake project, as `cmake -DCMAKE_BUILD_TYPE=Release` with no other option would configure it."""

import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from viewer.project.builds.kinds.cmake import values
from viewer.project.builds.kinds.cmake.conditions import is_true
from viewer.project.builds.kinds.cmake.language import Interpreter, items
from viewer.project.builds.kinds.cmake.targets import LISTS, Directory, Properties, Target, Targets, append, shell_words
from viewer.project.builds.reading import Kind, Reading, absolute, is_unknown, unknown
from viewer.project.files.tree import Tree

NAME = "CMakeLists.txt"
_CONFIGURATIONS = {
    "RELEASE": "-O3 -DNDEBUG",
    "RELWITHDEBINFO": "-O2 -g -DNDEBUG",
    "MINSIZEREL": "-O1 -DNDEBUG",
    "DEBUG": "-g",
}
_FROM_VARIABLES = (
    *("CUDA_STANDARD", "HIP_STANDARD", "CXX_STANDARD", "CUDA_ARCHITECTURES", "HIP_ARCHITECTURES"),
    *("CUDA_SEPARABLE_COMPILATION", "INTERPROCEDURAL_OPTIMIZATION"),
)
_BUILD_FOLDERS = ("CMAKE_BINARY_DIR", "PROJECT_BINARY_DIR", "CMAKE_CURRENT_BINARY_DIR")
# Each with its usual compiler, and then the variables that are true on it.
_SYSTEMS = {
    "Windows": ("MSVC", "WIN32", "MSVC"),
    "Darwin": ("AppleClang", "UNIX", "APPLE"),
    "Linux": ("GNU", "UNIX", "LINUX", "CMAKE_COMPILER_IS_GNUCXX"),
}
_TARGET_MAKERS = re.compile(r"(?:(cuda|hip)_|python\d?_)?add_(?:executable|library)|\w+_add_module|(cuda)_compile\w*")
_TARGET_LISTS = {f"target_{each.lower()}": each for each in (*LISTS, "SOURCES", "LINK_LIBRARIES", "COMPILE_FEATURES")}
_PREFIXES = {"PRIVATE": ("",), "INTERFACE": ("INTERFACE_",), "PUBLIC": ("", "INTERFACE_")}  # of a target's lists
_SETS_NOTHING = re.compile(
    r"message|install|add_test|add_custom_\w+|add_dependencies|mark_as_advanced|source_group|cmake_(?:policy|minimum_required)|set_tests_properties"
)


def _start(home: Path) -> dict[str, str]:
    """The variables that CMake itself sets."""
    system = platform.system()
    found = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SOURCE_DIR": home.as_posix(),
        "CMAKE_VERSION": "4.0.0",
        "CMAKE_SYSTEM_NAME": system,
        "CMAKE_SYSTEM_PROCESSOR": platform.machine(),
        "CMAKE_SIZEOF_VOID_P": "8",
    }
    host, *signs = _SYSTEMS.get(system, _SYSTEMS["Linux"])
    found |= dict.fromkeys(signs, "1")
    found |= dict.fromkeys(_BUILD_FOLDERS, unknown("build folder"))
    for language, vendor in (("C", host), ("CXX", host), ("CUDA", "NVIDIA"), ("HIP", "Clang")):
        found[f"CMAKE_{language}_COMPILER_ID"] = vendor
        found |= {name: unknown(name) for name in (f"CMAKE_{language}_COMPILER", f"CMAKE_{language}_COMPILER_VERSION")}
    return found


class _Project:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.cmake = reading, Interpreter(reading, self.obey, lambda name: name in self.targets.by_name)
        self.cmake.cache.update(_start(reading.path.parent))
        self.targets = Targets(reading, self.cmake.cache)
        self.directory = Directory(reading.path.parent, {})

    def enter(self, folder: Path) -> None:
        outer, scope = self.directory, self.cmake.scope
        self.directory = Directory(folder, dict(outer.properties))
        self.cmake.scope = scope.new_child({"CMAKE_CURRENT_SOURCE_DIR": folder.as_posix()})
        self.cmake.read(folder / NAME)
        self.directory.variables = {
            name: value for name, value in self.cmake.scope.items() if name.startswith("CMAKE_")
        }
        self.directory, self.cmake.scope = outer, scope

    def obey(self, name: str, words: list[str]) -> None:
        if _SETS_NOTHING.fullmatch(name):
            if name == "add_custom_command" and "OUTPUT" in words[:-1]:
                self.reading.generated.add(words[words.index("OUTPUT") + 1])
            return
        self.reading.note_flags(" ".join(words), self.cmake.place)
        # An argument may be empty here that is not in a real run.
        with suppress(TypeError, IndexError, ValueError, re.error):
            if name in values.COMMANDS:
                values.COMMANDS[name](self.cmake, *words)
            elif name in _TARGET_LISTS:
                self._add_to_target(_TARGET_LISTS[name], *words)
            elif maker := _TARGET_MAKERS.fullmatch(name):
                self._add_target(maker[1] or maker[2], *words)
            else:
                self._other(name, words)

    def _other(self, name: str, words: list[str]) -> None:
        cmake = self.cmake
        match name:
            case "project" | "enable_language":
                self._start_project(words[0] if name == "project" else None)
            case "add_subdirectory":
                folder = Path(absolute(self.directory.path, words[0]))
                if self.reading.exists(folder / NAME):
                    self.enter(folder)
            case "include":
                self._include(words[0])
            case "find_package":
                cmake.packages.add(words[0].upper().partition("_")[0])
                if "REQUIRED" in words:
                    cmake.scope.update({f"{each}_FOUND": "TRUE" for each in (words[0], words[0].upper())})
            case "configure_file":
                self.reading.generated.add(words[1])
            case _:
                self._with_properties(name, words)

    def _with_properties(self, name: str, words: list[str]) -> None:
        cmake, own = self.cmake, self.directory.properties
        match name:
            case "add_definitions":
                flags = shell_words(" ".join(words))
                self._define(own, "COMPILE_DEFINITIONS", [each[2:] for each in flags if each[:2] in ("-D", "/D")])
                append(own, "COMPILE_OPTIONS", [each for each in flags if each[:2] not in ("-D", "/D")])
            case "remove_definitions":
                for key, start in (("COMPILE_DEFINITIONS", "-D"), ("COMPILE_OPTIONS", "")):
                    own[key] = ";".join(each for each in items(own.get(key, "")) if start + each not in words)
            case "add_compile_definitions" | "add_compile_options" | "link_libraries":
                self._define(own, name.removeprefix("add_").upper(), words)
            case "include_directories" | "cuda_include_directories":
                here = (each.properties for each in self.targets.by_name.values() if each.directory is self.directory)
                self.reading.note_flags(" ".join(f"-I{each}" for each in self._paths(words)), cmake.place)
                for properties in (own, *here):
                    append(properties, "INCLUDE_DIRECTORIES", self._paths(words))
            case "set_target_properties" | "set_source_files_properties" | "set_directory_properties":
                at = words.index("PROPERTIES")
                for properties in self._owners(name.split("_")[1].upper(), words[:at]):
                    properties.update(zip(words[at + 1 :: 2], words[at + 2 :: 2], strict=False))
            case "set_property":
                self._set_property(words)
            case _:
                self._not_followed(words)

    def _not_followed(self, words: list[str]) -> None:
        """Such a command may answer in any variable that it is given."""
        for before, each in pairwise(("", *words)):
            if before.endswith("_VARIABLE"):
                self.cmake.scope[each] = unknown(each)
            is_new = each.isidentifier() and self.cmake.get(each) is None and each not in self.targets.by_name
            if is_new and ("_" in each or each == words[0]):
                self.cmake.cache[each] = unknown(each)

    def _start_project(self, name: str | None) -> None:
        for language in ("C", "CXX", "CUDA", "HIP"):
            for configuration, flags in _CONFIGURATIONS.items():
                self.cmake.cache.setdefault(f"CMAKE_{language}_FLAGS_{configuration}", flags)
            self.cmake.cache.setdefault(f"CMAKE_{language}_FLAGS", "")
        if name:
            here, is_top = self.directory.path.as_posix(), self.directory.path == self.reading.path.parent
            self.cmake.scope.update(PROJECT_NAME=name, PROJECT_SOURCE_DIR=here, PROJECT_IS_TOP_LEVEL=str(int(is_top)))
            self.cmake.cache[f"{name}_SOURCE_DIR"] = here
            self.cmake.cache.setdefault("CMAKE_PROJECT_NAME", name)

    def _include(self, name: str) -> None:
        modules = (f"{each}/{name}.cmake" for each in items(self.cmake.value("CMAKE_MODULE_PATH")))
        places = (Path(absolute(self.directory.path, each)) for each in (*modules, name))
        if found := next((each for each in places if self.reading.exists(each) and each.is_file()), None):
            self.cmake.read(found)
        elif name.endswith(".cmake") and not is_unknown(name):
            self.reading.missing.append(name)

    def _paths(self, words: list[str]) -> list[str]:
        named = (each for each in items(";".join(words)) if each not in ("SYSTEM", "BEFORE", "AFTER"))
        return [
            each if "$<" in each or each.endswith(">") or is_unknown(each) else absolute(self.directory.path, each)
            for each in named
        ]

    def _define(self, properties: Properties, name: str, words: list[str]) -> None:
        if name.endswith("DEFINITIONS"):
            self.reading.note_flags(" ".join(f"-D{each.removeprefix('-D')}" for each in words), self.cmake.place)
        append(properties, name, words)

    def _add_target(self, module: str | None, name: str, *words: str) -> None:
        if "ALIAS" in words[:1]:
            if real := self.targets.by_name.get(words[1]):
                self.targets.by_name[name] = real
            return
        properties = {each: value for each, value in self.directory.properties.items() if each != "COMPILE_DEFINITIONS"}
        properties |= {each: value for each in _FROM_VARIABLES if (value := self.cmake.value(f"CMAKE_{each}"))}
        at = next((n for n, each in enumerate(words) if each.endswith("OPTIONS")), len(words))
        properties["SOURCES"] = ";".join(words[:at])
        compiler = tuple(self._modules_compiler(module, words[at + 1 :])) if module else ()
        self.targets.by_name[name] = Target(self.directory, self.cmake.place, properties, compiler)

    def _modules_compiler(self, module: str, options: tuple[str, ...]) -> Iterator[str]:
        """FindCUDA and FindHIP take their flags from variables, as those are at the call."""
        value, configuration = self.cmake.value, self.cmake.value("CMAKE_BUILD_TYPE").upper()
        program, variable = {"cuda": ("nvcc", "CUDA_NVCC_FLAGS"), "hip": ("hipcc", "HIP_HIPCC_FLAGS")}[module]
        yield program
        if is_true(self.cmake.get("CUDA_PROPAGATE_HOST_FLAGS") or "ON", self.reading):
            host = shell_words(f"{value('CMAKE_CXX_FLAGS')} {value(f'CMAKE_CXX_FLAGS_{configuration}')}")
            yield from (each for each in host if each.startswith(("-D", "-U", "-I", "-std")))
        yield from shell_words(" ".join((value(variable), value(f"{variable}_{configuration}"), *options)))
        if is_true(value("CUDA_SEPARABLE_COMPILATION"), self.reading):
            yield "-rdc=true"

    def _add_to_target(self, key: str, name: str, *words: str) -> None:
        target, scope = self.targets.by_name.get(name), "PUBLIC"
        for word in words:
            if word in _PREFIXES:
                scope = word
            elif target and word != "BEFORE":
                own = self._paths([word]) if key in ("INCLUDE_DIRECTORIES", "SOURCES") else [word]
                for prefix in _PREFIXES[scope]:
                    self._define(target.properties, prefix + key, own)

    def _owners(self, kind: str, names: list[str]) -> list[Properties]:
        if kind == "SOURCE":
            return [self.targets.of_sources.setdefault(each, {}) for each in self._paths(names)]
        if kind == "TARGET":
            return [self.targets.by_name[each].properties for each in names if each in self.targets.by_name]
        return [self.directory.properties] if kind == "DIRECTORY" else []

    def _set_property(self, words: list[str]) -> None:
        at = words.index("PROPERTY")
        name, given = words[at + 1], words[at + 2 :]
        for properties in self._owners(words[0], words[1:at]):
            if "APPEND" in words[:at]:
                append(properties, name, given)
            else:
                properties[name] = (properties.get(name, "") if "APPEND_STRING" in words[:at] else "") + ";".join(given)


def _find(folder: Path, tree: Tree) -> Iterator[Path]:
    """One that starts no project is a part of one further up, if there is any."""
    is_a_part = (folder.parent / NAME).is_file() and not re.search(r"(?im)^\s*project\s*\(", tree.text(folder / NAME))
    if (folder / NAME).is_file() and not is_a_part:
        yield folder / NAME


def _read(reading: Reading) -> None:
    project = _Project(reading)
    project.enter(reading.path.parent)
    project.targets.add_entries()


KIND = Kind("cmake", _find, _read)
