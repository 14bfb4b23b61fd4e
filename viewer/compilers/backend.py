"""What the rest of the program asks of a compiler."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from viewer.compilers.cache.steps import Step, StepResult
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install.offers import Offer
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.listing import Line, Listing, plain_listing
from viewer.compilers.request import Build, BuildRequest, Part
from viewer.compilers.settings import Setting
from viewer.languages.base import Language
from viewer.model.consent import Consent
from viewer.model.errors import InputError, NoKernelError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel
from viewer.readers.input_file import InputFile
from viewer.readers.registry import read_file

USE_THE_CALCULATOR = "type its numbers into the calculator (`calc`)"


class PrivateArray(NamedTuple):
    """The name and place are None where the compiler gives none. Arrays that share a slot each have its size."""

    name: str | None
    size: int
    path: Path | None
    line: int | None


class ScratchSplit(NamedTuple):
    """Bytes per thread. `other_bytes` is alignment, and the frames of called functions."""

    total: int
    array_bytes: int
    spill_bytes: int
    other_bytes: int
    arrays: tuple[PrivateArray, ...] = ()


class Probe(Protocol):
    """A successful build, for a closer look."""

    build: Build
    toolchain: Toolchain

    def run(self, name: str, step: Step, *flags: str) -> StepResult:
        """The step on the build's inputs with more flags, cached under the name. Raises InputError if it fails."""


@contextmanager
def reading_output(source: Path) -> Iterator[None]:
    """What a reader has against the binary of this source becomes a CompileError."""
    try:
        yield
    except InputError as error:
        raise CompileError(f"the compiler's output {str(error).removeprefix(f'{source}: ')}") from error


class Backend(ABC):
    languages: tuple[Language, ...]
    isa: str | None  # None for whatever the machine's own GPUs run
    caps_single_kernels = True
    crash_hint = ""
    spills_to_lds: re.Pattern[str] | None = None  # a statement that asks for spills which no compiler's count shows
    unfit_signs: tuple[str, ...] = ()  # in a log: another toolchain may do better

    def under(self, consent: Consent) -> "Backend":
        """With the programs that the user has named among its toolchains."""
        return self

    def takes_flag(self, flag: str, device: Device | None) -> Sequence[str] | None:
        """The arguments for a flag from a project's files, as option=value. None unless it is known to load no code."""
        return None

    def settings(self, language: Language) -> Sequence[Setting]:
        """What a search for more waves tries, the likeliest first. One that a version rejects is skipped."""
        return ()

    def option_flags(self, request: BuildRequest) -> list[str]:
        """What gives another compiler of this kind the request's cap, wave size and mode. Raises InputError."""
        options, device = request.options, request.device
        flags = ["-mwavefrontsize64"] if options.wave_size == 64 and device and len(device.wave_sizes) > 1 else []
        flags += ["-mcumode"] if options.mode == "cu" and device and device.cus_per_unit > 1 else []
        if not (options.max_registers and device and device.family.takes_cap):
            return flags
        if options.capped_kernel or not (flag := request.language.cap_flag(device)):
            raise InputError(
                f"{request.path}: no flag passes this register cap on to a benchmark, which would time another build. "
                "Write the cap into the source, or leave it out."
            )
        return [*flags, f"{flag}={min(options.max_registers, device.max_registers)}"]

    def suggested_flags(self, log: str) -> list[str]:
        """Those that a failed build's log asks for, and that only let more code through."""
        return []

    def takes(self, language: Language, device: Device | None) -> bool:
        return language in self.languages and (
            self.isa is None or (device is not None and device.family.isa == self.isa)
        )

    def brings_its_device(self, toolchain_id: str) -> bool:
        """Whether the toolchain needs no GPU to be named."""
        return False

    def installed(self) -> Iterable[Toolchain]:
        """What `doctor` lists for this back end."""
        return ()

    @abstractmethod
    def toolchains(self, language: Language, device: Device | None) -> Iterable[Toolchain]:
        """Those that are here and can do the job, best first."""

    def lack(self, device: Device) -> Offer | str | None:
        """Where there is no toolchain: what to install, or why nothing can be."""
        return None

    def parts(self, work: Compilation) -> list[Part]:
        """For a tiled language, whose every build is of one part. Raises ProcessError."""
        return []

    @abstractmethod
    def compile(self, work: Compilation) -> bytes:
        """What `kernels` reads. Raises CompileError. A list of headers goes into DEPENDENCY_FILE."""

    def links(self, work: Compilation) -> bool:
        """Whether the flags ask for device code that is linked later. Then the next three are needed too."""
        return False

    def binary_is_relocatable(self, work: Compilation) -> bool:
        return False

    def relocatable(self, work: Compilation) -> bytes:
        """What `link` takes. Raises CompileError."""
        return self.compile(work)

    def link(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        """What `kernels` reads. Raises CompileError."""
        raise CompileError("this compiler has no linker")

    def kernels(self, work: Compilation, binary: bytes) -> list[Kernel]:
        """By the reader that a dropped binary gets. Raises CompileError."""
        path, device = work.request.path, work.device
        kernels: Sequence[Kernel] = ()
        with reading_output(path), suppress(NoKernelError):
            kernels = read_file(InputFile(path, binary)).kernels
        for each in kernels:
            if work.flags.others and each.target not in (None, device.target, self.target(work)):
                raise CompileError(f"the extra flags built it for {each.target}, not for {device.label}")
        return [replace(each, device=device, unknown_device=None) for each in kernels]

    def target(self, work: Compilation) -> str:
        """What is really built for the request's GPU."""
        return work.device.target

    def reads_host_code(self, language: Language) -> bool:
        """Then the next two are needed too."""
        return False

    def host_object(self, work: Compilation) -> bytes:
        """The host's code, with the marks of `launch_marks.h`, before its last optimisation. Raises CompileError."""
        raise CompileError("this compiler takes no host code")

    def host_assembly(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        """Of those objects, optimised together. Raises CompileError."""
        raise CompileError("this compiler takes no host code")

    def failure_hint(self, work: Compilation) -> str | None:
        return None

    def has_declared_bound(self, kernel: Kernel) -> bool:
        return kernel.group_size_basis != "default" or bool(kernel.max_group_size)

    def listing(self, probe: Probe, kernel: Kernel) -> Listing:
        """By default, a binary that is text."""
        text = probe.build.binary.rstrip(b"\0")
        if b"\0" in text:
            raise InputError(f"{probe.build.request.path}: no tool here can list the code of {probe.toolchain.label}")
        return plain_listing(text.decode(errors="replace"))

    def earlier_code(self, probe: Probe, kernel: Kernel) -> list[Line]:
        """What its listing is `made_from`."""
        return []

    def instruction_counts(self, probe: Probe) -> dict[str, int]:
        """By symbol, where the binary's reader cannot count them."""
        return {}

    def preprocess(self, work: Compilation) -> bytes:
        """The source as the device's compiler sees it. Raises CompileError."""
        raise CompileError("this compiler does not show its preprocessor's output")

    def scratch_split(self, probe: Probe, kernel: Kernel) -> ScratchSplit | None:
        """For a kernel that has scratch. None where the compiler cannot tell."""
        return None
