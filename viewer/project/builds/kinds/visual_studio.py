"""A Visual Studio project, in its Release configuration."""

import re
import xml.parsers.expat
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.commands.command import Place
from viewer.compilers.commands.command_lines import split_words
from viewer.model.errors import InputError
from viewer.project.builds.reading import Entry, Kind, Reading, absolute, is_unknown, named, unknown
from viewer.project.files.roots import upwards

_TERM = re.compile(r"\s*\(*\s*'([^']*)'\s*([!=])=\s*'([^']*)'\s*\)*\s*")
_EXISTS = re.compile(r"\s*\(*\s*(!?)\s*exists\s*\(\s*'([^']*)'\s*\)+\s*", re.IGNORECASE)
_SWITCHES = {"fastmath": "--use_fast_math", "gpudebuginfo": "-G", "generaterelocatabledevicecode": "-rdc=true"}
_SWITCHES |= {"generatelineinfo": "-lineinfo", "extensiblewholeprogram": "-ewp"}
_OF_THE_MACHINE = re.compile(r"\w*(?:dir|path|root|home)\w*")
Metadata = dict[str, str]


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["_Element"]
    text: list[str]


def _parsed(path: Path, text: str) -> _Element:
    """By expat itself, since ElementTree gives no line numbers."""
    parser, open_ones = xml.parsers.expat.ParserCreate(), [_Element("", {}, 0, [], [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        open_ones[-1].children.append(element := _Element(tag.lower(), attributes, parser.CurrentLineNumber, [], []))
        open_ones.append(element)

    parser.StartElementHandler, parser.EndElementHandler = start, lambda tag: open_ones.pop()
    parser.CharacterDataHandler = lambda data: open_ones[-1].text.append(data)
    try:
        parser.Parse(re.sub(r"^\s*<\?xml.*?\?>", "", text), True)
    except xml.parsers.expat.ExpatError as error:
        raise InputError(f"{path}: is not valid XML: {error}") from error
    return open_ones[0].children[0]


class _Project:
    def __init__(self, reading: Reading) -> None:
        self.reading, self.home = reading, reading.path.parent
        listed = re.findall(r'ProjectConfiguration Include="([^|"]*)\|([^"]*)"', reading.text(reading.path))
        name, platform = min(listed, key=_rank, default=("Release", "x64"))
        self.properties = {"configuration": name, "platform": platform, "projectname": reading.path.stem}
        self.properties |= dict.fromkeys(("projectdir", "msbuildprojectdirectory"), f"{self.home}/")
        solution = next((each for each in (self.home, *self.home.parents[:2]) if any(each.glob("*.sln"))), self.home)
        self.properties["solutiondir"] = f"{solution}/"
        self.defaults: dict[str, Metadata] = {}
        self.items: list[tuple[_Element, Path]] = []

    def expanded(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            name = found[1].lower()
            is_foreign = _OF_THE_MACHINE.fullmatch(name) or not name.isidentifier()
            return self.properties.get(name, unknown(found[1]) if is_foreign else "")

        self.reading.step(size=len(text))
        return re.sub(r"\$\(([^()]*)\)", value, text).strip()

    def holds(self, element: _Element) -> bool:
        condition = self.expanded(element.attributes.get("Condition", ""))
        either = (re.split(r"(?i)\band\b", each) for each in re.split(r"(?i)\bor\b", condition))
        return not condition or any(all(map(self._term, terms)) for terms in either)

    def _term(self, text: str) -> bool:
        if (found := _TERM.fullmatch(text)) and not is_unknown(text):
            return (found[1].lower() == found[3].lower()) == (found[2] == "=")
        if (found := _EXISTS.fullmatch(text)) and not is_unknown(text):
            return self.reading.exists(self.home / _path(found[2])) != bool(found[1])
        return self.reading.guess.decide(text, False)

    def read(self, element: _Element, path: Path, depth: int) -> None:
        self.reading.step(depth=depth)
        for child in filter(self.holds, element.children):
            self.properties["msbuildthisfiledirectory"] = f"{path.parent}/"
            if child.tag == "propertygroup":
                for each in filter(self.holds, child.children):
                    if each.tag not in ("configuration", "platform"):
                        self.properties[each.tag] = self.expanded("".join(each.text))
            elif child.tag == "itemdefinitiongroup":
                for each in filter(self.holds, child.children):
                    self.defaults[each.tag] = self.metadata(each, self.defaults.get(each.tag, {}))
            elif child.tag == "itemgroup":
                self.items += [(each, path) for each in child.children if each.tag in ("cudacompile", "clcompile")]
            elif child.tag == "importgroup":
                self.read(child, path, depth + 1)
            elif child.tag == "choose":
                for each in islice(filter(self.holds, child.children), 1):
                    self.read(each, path, depth + 1)
            elif child.tag == "import":
                other = absolute(path.parent, _path(self.expanded(child.attributes.get("Project", ""))))
                self.read_if_there(Path(other), depth + 1)

    def read_if_there(self, path: Path, depth: int) -> bool:
        if is_there := not is_unknown(str(path)) and self.reading.exists(path):
            self.read(_parsed(path, self.reading.text(path)), path, depth)
        return is_there

    def metadata(self, element: _Element, earlier: Metadata) -> Metadata:
        own = dict(earlier)
        for each in filter(self.holds, element.children):
            value = self.expanded("".join(each.text))
            own[each.tag] = re.sub(r"%\((\w+)\)", lambda found: own.get(found[1].lower(), ""), value)
        return own

    def words(self, own: Metadata, is_cuda: bool) -> Iterator[str]:
        host = self.defaults.get("clcompile", {}) if is_cuda else own
        yield "nvcc" if is_cuda else "cl"
        # NVIDIA's build rules add the host's defines and folders, unless they are told not to.
        folders, defines = (
            host.get(key, "") if own.get(switch, "").lower() != "false" else ""
            for key, switch in (
                ("additionalincludedirectories", "usehostinclude"),
                ("preprocessordefinitions", "usehostdefines"),
            )
        )
        yield from (f"-I{_path(each)}" for each in _listed(f"{own.get('include', '')};{folders}"))
        yield from (f"-D{each}" for each in _listed(f"{own.get('defines', '')};{defines}"))
        yield from (flag for key, flag in _SWITCHES.items() if own.get(key, "").lower() == "true")
        if own.get("maxregcount", "0") not in ("0", ""):
            yield f"-maxrregcount={own['maxregcount']}"
        for pair in (each.partition(",") for each in _listed(own.get("codegeneration", ""))):
            yield f"-gencode=arch={pair[0]},code={pair[2]}"
        yield from split_words(own.get("additionaloptions", ""), windows=True)


def _rank(configuration: tuple[str, str]) -> tuple[bool, bool, bool]:
    name, platform = configuration
    return name != "Release", "release" not in name.lower(), platform != "x64"


def _listed(text: str) -> list[str]:
    return [each.strip().strip('"') for each in text.split(";") if each.strip()]


def _path(text: str) -> str:
    return text.replace("\\", "/")


def _read(reading: Reading) -> None:
    project = _Project(reading)
    for folder in upwards(project.home):  # MSBuild imports the nearest unasked
        if project.read_if_there(folder / "Directory.Build.props", 0):
            break
    project.read(_parsed(reading.path, reading.text(reading.path)), reading.path, 0)
    usual = {
        tag: tuple(project.words(project.defaults.get(tag, {}), tag == "cudacompile"))
        for tag in ("cudacompile", "clcompile")
    }
    for item, path in project.items:
        own = project.metadata(item, project.defaults.get(item.tag, {}))
        if project.holds(item) and own.get("excludedfrombuild", "").lower() != "true":
            words = tuple(project.words(own, item.tag == "cudacompile")) if item.children else usual[item.tag]
            entry = Entry(words, project.home, Place(path, item.line))
            for name in map(_path, _listed(project.expanded(item.attributes.get("Include", "")))):
                for source in reading.matching(project.home, name) if "*" in name else [name]:
                    reading.add(source, entry)


KIND = Kind("visual_studio", named("*.vcxproj", "*/*.vcxproj"), _read, system="win32")
