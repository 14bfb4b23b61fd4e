"""The instances of templates that the user asks for."""

import re
from collections.abc import Sequence

from viewer.compilers.compilation import Inputs
from viewer.compilers.request import BuildRequest
from viewer.model.errors import InputError

_INSTANCE = re.compile(r"\s*(?:void\s+)?((?:\w+::)*)(\w+)\s*(<[^;#\"\\\n]*>)\s*(?:\(.*\))?\s*")


def with_instances(
    requests: Sequence[BuildRequest], instances: Sequence[Sequence[str]]
) -> tuple[list[BuildRequest], set[str]]:
    """Each instance goes to the units that define its template. Also returns those that went nowhere."""
    changed, unused = [], {each for own in instances for each in own}
    for request, own in zip(requests, instances, strict=True):
        if own:
            inputs = Inputs.of(request)
            named = {each: name for each in own if (name := _qualified(request, inputs, each))}
            unused -= named.keys()
            if named:
                request = request.with_text(request.language.with_instances(inputs.text, list(named.values())))
        changed.append(request)
    return changed, unused


def _qualified(request: BuildRequest, inputs: Inputs, instance: str) -> str | None:
    """With the namespaces that the user left out. None if the unit has no such template."""
    found = _INSTANCE.fullmatch(instance)
    if found is None:
        raise InputError(
            f"an instance is a template's name with its arguments, such as bump<float,2>, not '{instance[:80]}'"
        )
    scope, name, arguments = found.groups()
    texts = inputs.texts(request.path).values()
    for definition in (each for text in texts if name in text for each in request.language.definitions(text, [name])):
        if definition.names[-1] == name and definition.is_template:
            return f"{scope}{name}{arguments}" if scope else "::".join(definition.names) + arguments
    return None
