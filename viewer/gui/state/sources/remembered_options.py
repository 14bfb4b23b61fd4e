"""Each source file's options, remembered for next time."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from viewer.gui.settings import file_key, remember, remembered_list, remembered_text
from viewer.model.build_options import BuildOptions
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.sessions.options import OpenOptions
from viewer.sessions.sources import DeviceWantedError
from viewer.sessions.workspaces import restored_options, stored_options
from viewer.storage.devices import catalog
from viewer.storage.workspace import StoredOptions

_LAST_GPUS, _MOST_GPUS = "gpus", 10


def remembered_options(path: Path, given: OpenOptions | None) -> OpenOptions:
    """The options that this file had last time, under any that were given now."""
    options = OpenOptions()
    with suppress(msgspec.DecodeError):
        options = restored_options(msgspec.json.decode(remembered_text(file_key(path)), type=StoredOptions))

    def differences(values: Any, defaults: Any) -> dict[str, Any]:
        names = [name for name in defaults.__dataclass_fields__ if name != "build"]
        return {name: getattr(values, name) for name in names if getattr(values, name) != getattr(defaults, name)}

    given = given or OpenOptions()
    if given.devices and given.devices != options.devices:
        options = replace(options, build=options.build.for_another_device())
    build_options = replace(options.build, **differences(given.build, BuildOptions()))
    return replace(options, build=build_options, **differences(given, OpenOptions()))


def remember_options(path: Path, options: OpenOptions) -> None:
    key, stored = file_key(path), msgspec.json.encode(stored_options(options)).decode()
    if remembered_text(key) != stored:
        remember(key, stored)
    last = remembered_list(_LAST_GPUS)
    names = list(dict.fromkeys((*(each.product or each.target for each in options.devices), *last)))[:_MOST_GPUS]
    if names != last:
        remember(_LAST_GPUS, names)


def last_gpu_for(error: InputError) -> Device | None:
    """For a project that names none: the last that was built for, among those that take its code as it is written."""
    languages = error.languages if isinstance(error, DeviceWantedError) else ()
    devices = filter(None, map(catalog().get, remembered_list(_LAST_GPUS)))
    return next((gpu for gpu in devices if any(each.runs_on(gpu) and each.on(gpu) is each for each in languages)), None)
