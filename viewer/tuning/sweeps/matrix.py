"""One source, really compiled for many GPUs."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.arguments import part_name
from viewer.languages.base import Language
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel
from viewer.processes.pool import in_parallel
from viewer.sessions.options import OpenOptions
from viewer.sessions.pipeline import arranged
from viewer.sessions.sources import CompileOptions, compile_project

KernelsOrError = Sequence[Kernel] | InputError


class Source(NamedTuple):
    path: Path
    language: Language
    options: OpenOptions
    texts: Mapping[Path, str]


def build_for_each(
    source: Source,
    devices: Sequence[Device],
    on_built: Callable[[Device, KernelsOrError, Mapping[str, str]], None],
    cancel: threading.Event,
) -> None:
    """Reports each device as it is done, with the errors of single configurations by their names.

    One that fails, or lacks a compiler, does not stop the others.
    """

    def build_for(device: Device, stop: threading.Event) -> tuple[KernelsOrError, dict[str, str]]:
        own = source.options.build
        options = replace(source.options, devices=(device,), kernel=None)
        if device not in source.options.devices:
            options = replace(options, build=own.for_another_device())
        try:
            how = CompileOptions(source.texts, stop, seeks_fit=False)
            compiled = compile_project(source.path, options, how).usable()
        except InputError as error:
            return error, {}
        failed = (each for each in compiled.builds if each.request.unit.part and each.source)
        errors = {part_name(each.request, each.source): each.error for each in failed if each.error}
        return arranged(compiled.session.kernels, options), errors

    in_parallel(build_for, devices, cancel, lambda index, result: on_built(devices[index], *result))
