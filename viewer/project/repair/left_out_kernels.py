"""Building a unit without the kernels that need what this GPU or this machine lacks, so that the others are shown."""

import re
from pathlib import Path

from viewer.compilers.inputs.source_text import texts_of
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, Diagnostic
from viewer.languages.c.device_bodies import Body, device_bodies, emptied
from viewer.languages.c.directives import included_names
from viewer.project.repair.omissions import blamed, own_headers
from viewer.project.repair.steps import LeftOutKernels, OmittedHostCode, Repair

_IN_ASSEMBLY = re.compile(r"\basm\b|inline assembly|invalid instruction")


def foreign_headers(made: Build) -> list[str]:
    """The missing ones that belong to another vendor's GPUs."""
    request = made.request
    own = request.unit.language.own_headers if request.language is not request.unit.language else None
    return [each for each in (*request.unit.empty_headers, *made.missing_headers) if own and own.match(each)]


def without_failing_kernels(made: Build) -> list[Repair]:
    """Only for code that was written for another GPU, or that lacks a header: any other error is the user's to mend."""
    request = made.request
    if request.language is request.unit.language and not request.unit.empty_headers:
        return []
    texts = texts_of(request, own_headers(made))
    failing: dict[tuple[Path, Body], str] = {}
    broken_heads: set[tuple[Path, Body]] = set()
    for error in (each for each in blamed(made) if each.line and real_path(each.path) in texts):
        text = texts[path := real_path(error.path)]
        for body in device_bodies(text):
            first, opening, last = (text.count("\n", 0, at) + 1 for at in (body.head, body.start, body.end))
            if first <= (error.line or 0) <= last and (cause := _cause(made, text, error)):
                failing.setdefault((path, body), cause)
                broken_heads.update([(path, body)] if (error.line or 0) <= opening < last else [])
    changed: dict[Path, str] = {}
    for path, body in sorted(failing, reverse=True):
        text = changed.get(path, texts[path])
        # Another function is deleted, so that the compiler names its callers next.
        start, new = (body.head, "") if (path, body) in broken_heads else (body.start - 1, "= delete;")
        new = "{}" if new and body.is_kernel else new
        changed[path] = text[:start] + new + emptied(text, body._replace(start=start)) + text[body.end + 1 :]
    if all(text == texts[path] for path, text in changed.items()):
        return []
    causes = {body.name: cause for (_, body), cause in failing.items() if body.is_kernel}
    return [OmittedHostCode(changed), LeftOutKernels(tuple(causes.items()))]


def _cause(made: Build, text: str, error: Diagnostic) -> str | None:
    """To follow the kernel's name."""
    request, included = made.request, included_names(text)
    vendor = request.unit.language.vendor
    if foreign := [each for each in foreign_headers(made) if each in included]:
        return f"is for {vendor} only: {error.path.name} includes {foreign[0]}"
    if request.language is not request.unit.language and request.device:
        if _IN_ASSEMBLY.search(error.message):
            return f"is for {vendor} only: it has inline assembly at {error.path.name}:{error.line}"
        return f"does not build for {request.device.label}: {error.path.name}:{error.line}: {error.message}"
    missing = [each for each in request.unit.empty_headers if each in included]
    if missing and (error.undeclared or "namespace" in error.message):
        return f"does not build without {missing[0]}. Give that header's folder with -I"
    return None
