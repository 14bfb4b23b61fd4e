"""Opening the two sides of a comparison, so that each is built and filtered like the other."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.model.comparing.pairing import pair_kernels
from viewer.model.errors import NoDeviceError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.launches import launched
from viewer.model.kernels.names import bare_name
from viewer.model.kernels.session import SOURCE_KIND, Session
from viewer.sessions.baselines import inherited_from, under, was_filtered
from viewer.sessions.inputs import Input, read_input
from viewer.sessions.options import OpenOptions, is_named, named, no_such_kernel
from viewer.sessions.pipeline import Compile, open_paths

if TYPE_CHECKING:
    from viewer.sessions.compiled import Compiled
    from viewer.sessions.sources import CompileOptions


def open_sides(before: Path, after: Path, options: OpenOptions, compile: Compile) -> tuple[Session, Session]:
    """Without --device, a source is compiled for the GPUs of the other side. --kernel need match on one side only."""
    unfiltered = replace(options, kernel=None)
    known = {path: read_input(path, options) for path in (before, after)}
    if any(each.session is None or any(k.source_path for k in each.session.kernels) for each in known.values()):
        # Against a build, a folder stands for its sources and not for a profile that lies there.
        known |= {path: Input(has_sources=True) for path, each in known.items() if each.has_sources}
    swapped = known[before].session is None and known[after].session is not None
    try:
        first = open_paths([after if swapped else before], unfiltered, compile=compile, known=known)
    except NoDeviceError:
        first, swapped = open_paths([after], unfiltered, compile=compile, known=known), True
    devices = tuple(dict.fromkeys(kernel.device for kernel in first.kernels if kernel.device))
    # Two sources are built with the same options already. A stored report brings those that it was made with.
    stored = inherited_from(() if first.kind == SOURCE_KIND else first.kernels)
    other = before if swapped else after
    if known[other].is_compiled(options):
        is_what_if = any(each.what_if_from for each in first.kernels)
        own = stored.options.for_another_device() if is_what_if else stored.options
        unfiltered = replace(unfiltered, build=under(options.build, own))

    def compile_alike(path: Path, options: OpenOptions, how: "CompileOptions") -> "Compiled":
        return compile(path, options, replace(how, fallback_devices=devices, inherited=stored))

    second = open_paths([other], unfiltered, compile=compile_alike, known=known)
    names = {bare_name(each.name) for each in first.kernels}
    fresh = (each if bare_name(each.name) in names else launched(each, stored.launch) for each in second.kernels)
    second = replace(second, kernels=tuple(fresh))
    old, new = (second, first) if swapped else (first, second)
    if wanted := options.kernel or stored.kernel:
        new = replace(new, kernels=named(new.kernels, wanted), filtered_out=_filtered_out(old, new, wanted))
        old = replace(old, kernels=named(old.kernels, wanted))
        if not old.kernels and not new.kernels:
            raise no_such_kernel(f"{before} and {after}", wanted)
    if was_filtered(new.kernels):
        new = replace(new, filtered_out=None)
    return old, new


def _filtered_out(old: Session, new: Session, wanted: str) -> tuple[Kernel, ...]:
    """The later side's kernels outside the filter, apart from those that the earlier side has too."""
    before, after = ([each for each in side.kernels if not is_named(each, wanted)] for side in (old, new))
    return tuple(pair.after for pair in pair_kernels(before, after) if pair.after and not pair.before)
