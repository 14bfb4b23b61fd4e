"""The launches that Python code states: a source's own, or those of the hosts that name its file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from viewer.compilers.inputs.source_text import file_text
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, flags_of
from viewer.languages.base import LaunchSite
from viewer.languages.python_hosts.reading import read_host
from viewer.languages.python_hosts.runtimes import Launch
from viewer.languages.recognition import PYTHON_SUFFIXES, programs_in
from viewer.project.builds.hosts.python import python_hosts
from viewer.project.files.tree import Tree


def python_sites(made: Build, tree: Tree) -> Iterator[LaunchSite]:
    request, source = made.request, real_path(made.request.path)
    if source.suffix.lower() not in PYTHON_SUFFIXES:
        for host in python_hosts(tree, source):
            launches = read_host(request.buffers.get(host) or tree.text(host)).launches
            yield from _sites(made, host, _of_files(launches))
        return
    text = request.buffers.get(source) or file_text(source)
    launches = read_host(text).launches
    if request.language.is_launched_in_its_file:
        yield from _sites(made, source, [each for each in launches if each.kernel.module is None])
        return
    programs = programs_in(source, text)[request.unit.program :]
    if not (module := programs[0].module if programs else None):
        yield from _sites(made, source, _of_files(launches))
        return
    own = [each for each in launches if each.kernel.module == module]
    defined = {flag.macro: (flag.value or "").partition("=")[2] for flag in flags_of(request).macros}
    if any(defined.get(name) != value for name, value in programs[0].macros.items()):  # the launch may use it too
        own = [each._replace(group_size=None, dynamic_lds=each.dynamic_lds and None) for each in own]
    yield from _sites(made, source, own)


def _of_files(launches: Sequence[Launch]) -> list[Launch]:
    """Those of kernels whose text is not in a string that was followed."""
    return [each for each in launches if each.kernel.module and not each.kernel.module.code]


def _sites(made: Build, host: Path, launches: Sequence[Launch]) -> Iterator[LaunchSite]:
    """What one caller leaves open is open for the whole place."""
    places: dict[tuple[int, str], list[Launch]] = {}
    for each in dict.fromkeys(launches):
        places.setdefault((each.line, each.kernel.name), []).append(each)
    for (line, name), same in places.items():
        plain, _, arguments = name.partition("<")
        written = tuple(int(e) if e.strip().isdecimal() else e.strip() for e in arguments[:-1].split(",") if e)
        has_size = all(each.group_size for each in same)
        has_lds = all(each.dynamic_lds is not None and _has_every_local(made, each) for each in same)
        for each in same:
            size, lds = each.group_size if has_size else None, each.dynamic_lds if has_lds else None
            yield LaunchSite(host, line, tuple(plain.strip().split("::")), (), written, None, size, lds)


def _has_every_local(made: Build, launch: Launch) -> bool:
    """An argument that was not followed may be a local one."""
    kernel = next((each for each in made.kernels if each.name == launch.kernel.name), None)
    if launch.local_count is None or kernel is None:
        return True
    parameters = made.request.language.parameters([made.source], kernel)
    return parameters is not None and launch.local_count == sum("local" in each.qualifiers for each in parameters)
