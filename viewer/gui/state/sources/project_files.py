"""The files that a project's builds depend on."""

from pathlib import Path

from viewer.compilers.paths import real_path
from viewer.project.files.roots import settings_places
from viewer.sessions.compiled import Compiled


def files_of(compiled: Compiled) -> list[Path]:
    """The sources, then the headers and hosts that go with them."""
    hosts = (compiled.project.root / each.launch_path for each in compiled.session.kernels if each.launch_path)
    others = sorted({*hosts, *(path for each in compiled.builds for path in each.dependencies)})
    return list(dict.fromkeys((*(real_path(each.request.path) for each in compiled.builds), *others)))


def watched_files(opened: Path, last: Compiled | None) -> list[Path]:
    """Those whose change calls for a new build. Some may not exist yet."""
    folder = real_path(opened) if opened.is_dir() else real_path(opened).parent
    paths = list(settings_places(folder))
    if last:
        consulted = {path for each in last.builds for path in each.consulted}
        paths += (*last.project.settings.paths, *files_of(last), *consulted, *last.project.build_files)
    return paths
