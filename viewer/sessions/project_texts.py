"""The texts of a project's files as they were built, for diffs."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from viewer.compilers.inputs.source_text import file_text
from viewer.compilers.locating import relative_to
from viewer.compilers.paths import real_path
from viewer.model.errors import InputError
from viewer.project.repair.omissions import own_headers
from viewer.sessions.compiled import Compiled

MOST_FILES = 200


def with_texts(compiled: Compiled, unsaved: Mapping[Path, str]) -> Compiled:
    """Those of its sources, hosts and build files, and then of its headers, the shallowest first."""
    root, kernels = compiled.project.root, compiled.session.kernels
    named = dict.fromkeys(each for k in kernels for each in (k.source_path, k.launch_path, k.build_path) if each)
    headers = {path for each in compiled.builds for path in own_headers(each)}
    sources = [each.request.path for each in compiled.builds] + [root / each for each in named]
    paths = dict.fromkeys(map(real_path, (*sources, *sorted(headers, key=lambda each: len(each.parts)))))
    texts = {}
    for path in list(paths)[:MOST_FILES]:
        with suppress(InputError):
            texts[relative_to(root, path)] = unsaved[path] if path in unsaved else file_text(path)
    return compiled._replace(texts=texts)
