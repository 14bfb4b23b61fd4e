"""What the user asks for when opening something."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from viewer.model.build_options import BuildOptions
from viewer.model.consent import NO_CONSENT, Consent
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.launches import NamedLaunch, launches_naming, with_launch, with_override_noted
from viewer.model.occupancy.what_if import on_devices, with_wave_choices
from viewer.readers.numbers import parse_group_size


@dataclass(frozen=True, kw_only=True)
class OpenOptions:
    devices: tuple[Device, ...] = ()
    group_size: int | None = None
    dynamic_lds: int | None = None
    lds_per_thread: int | None = None
    launches: tuple[NamedLaunch, ...] = ()  # they come before the three above
    kernel: str | None = None
    with_sources: bool = False  # compile the sources in a folder of profiles too
    consent: Consent = NO_CONSENT
    build: BuildOptions = field(default_factory=BuildOptions)

    def applied_to(self, kernels: Sequence[Kernel]) -> list[Kernel]:
        """The kernels on the chosen devices, with the given launch."""
        placed = on_devices(kernels, self.devices) if self.devices else kernels
        if self.build.wave_size or self.build.mode:
            placed = [with_wave_choices(kernel, self.build.wave_size, self.build.mode) for kernel in placed]
        if not self.launches and self.group_size is self.dynamic_lds is self.lds_per_thread is None:
            return list(placed)
        return [with_override_noted(kernel, each) for kernel in placed for each in self._launched(kernel)]

    def _launched(self, kernel: Kernel) -> list[Kernel]:
        own = launches_naming(kernel, self.launches) if self.launches else []
        if not own:
            return [with_launch(kernel, self.group_size, self.dynamic_lds, self.lds_per_thread)]
        return [
            with_launch(kernel, each.group_size, self.dynamic_lds, self.lds_per_thread)
            if each.dynamic_lds is None
            else with_launch(kernel, each.group_size, each.dynamic_lds)
            for each in own
        ]

    def unused_launches(self, kernels: Sequence[Kernel]) -> list[str]:
        """A warning for each that names no kernel."""
        used = {each for kernel in kernels for each in launches_naming(kernel, self.launches)} if self.launches else ()
        return [
            f"No kernel is named {each.kernel}, so its launch was not used."
            for each in self.launches
            if each not in used
        ]


def parse_launch(kernel: str, text: str) -> NamedLaunch:
    """From SIZE or SIZE,DYNAMIC_LDS."""
    size, comma, lds = (part.strip() for part in text.partition(","))
    if not kernel.strip() or (comma and not (lds.isascii() and lds.isdecimal() and len(lds) < 10)):
        shown = f"{kernel}={text}"[:80].strip("=")
        raise InputError(f"a launch is KERNEL=SIZE or KERNEL=SIZE,DYNAMIC_LDS, as in blur=16x16,8192, not '{shown}'")
    return NamedLaunch(kernel.strip(), parse_group_size(size), int(lds) if comma else None)


def is_named(kernel: Kernel, text: str) -> bool:
    """The rule of --kernel."""
    return text in kernel.name or text in (kernel.symbol or "")


def named(kernels: Sequence[Kernel], text: str | None) -> tuple[Kernel, ...]:
    return tuple(kernel for kernel in kernels if not text or is_named(kernel, text))


def no_such_kernel(where: str, text: str | None) -> InputError:
    return InputError(f"{where}: no kernel's name contains '{text}'")
