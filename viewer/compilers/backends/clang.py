"""Running clang, and building OpenCL C with it, for whichever GPU."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from viewer.compilers.backend import USE_THE_CALCULATOR
from viewer.compilers.commands.flags import Flag, arguments
from viewer.compilers.compilation import DEPENDENCY_FILE, Compilation, CompileError, Inputs
from viewer.compilers.install import clangs
from viewer.compilers.install.offers import Offer, offers
from viewer.model.gpus.device import Device
from viewer.model.kernels.notes import PRINTF_REMOVED, Note

QUIET = ("-fno-crash-diagnostics", "-fno-color-diagnostics", "-ferror-limit=500")
# Without this, each OpenCL kernel leaves a dead copy of its body, and a false warning about local memory.
INTERNALIZE = ("-mllvm", "-amdgpu-internalize-symbols")
# OpenCL drivers are built on older versions of clang, which only warn of these.
_LENIENT = ("-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion")
_OUTPUT = "output"
_DRIVERS_VERSIONS = {"amdgcn": 200, "nvptx": 300}
# What -MD stands for. The driver does not pass that on to a build for the device alone.
_LIST_HEADERS = [
    part for each in ("-dependency-file", DEPENDENCY_FILE, "-MT", "_", "-sys-header-deps") for part in ("-Xclang", each)
]
_AS_BITCODE = ("-Xclang", "-emit-llvm-bc", "-Xclang", "-disable-llvm-passes")  # which would drop uncalled functions
_NO_PRINTF = "#define printf(...) __no_printf()\nstatic inline int __no_printf(void) { return 0; }\n"
_COMMENT_OR_PRINTF = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)|\b(printf)\s*\(", re.DOTALL)


def run_clang(
    work: Compilation,
    shown: Sequence[str],
    unshown: Sequence[str],
    entry: str,
    macros: list[Flag],
    last: Sequence[str] = (),
) -> bytes:
    assert work.toolchain.program
    work.own_flags, listed = list(shown), work.stage.folder / DEPENDENCY_FILE
    flags = [each for each in work.flags.others if not each.startswith("-cl-nv-")]  # a host's, for NVIDIA's driver
    preprocessor = arguments((*macros, *work.stage.search_flags(work.flags)))
    command: list[str | Path] = [work.toolchain.program, *shown, *unshown, *QUIET, *preprocessor, *flags]
    command += [*last, *_LIST_HEADERS]
    listed.unlink(missing_ok=True)
    try:
        work.run([*command, entry, "-o", _OUTPUT])
    except CompileError:
        if not listed.exists():  # it stopped at a missing header; this names them all
            work.output_of([*command, "-E", "-Xclang", "-MG", entry, "-o", "unused"])
        raise
    is_text = "-E" in command or ("-S" in command and "-emit-obj" not in command)
    return work.read_text(_OUTPUT) if is_text else work.read(_OUTPUT)


def compile_opencl(
    work: Compilation, shown: Sequence[str], unshown: Sequence[str], prelude: str = "", generic: Sequence[str] = ()
) -> bytes:
    """As version 1.2, like a driver, unless the flags name another or only 2.0 takes the source.

    The flags in `generic` are added for the versions that have generic pointers.
    """
    if _calls_printf(work):
        prelude += _NO_PRINTF
        text = "Calls to printf were removed, as only a driver can link them. The real build may need more registers."
        work.notes.append(Note(PRINTF_REMOVED, text))
    entry = work.entry(".cl", prelude)
    unshown = [*_linked_units(work, shown, unshown, generic), *unshown]

    def compile_as(version: str, *flags: str) -> bytes:
        more = () if re.fullmatch(r"(?i)CL(1\.\d)?", version) else generic
        return run_clang(
            work,
            ["-x", "cl", *flags, *shown, "-O3"],
            [*unshown, *more, *_LENIENT, *_drivers_macros(work)],
            entry,
            work.flags.macros,
        )

    if named := [flag for flag in work.flags.others if flag.startswith("-cl-std=")]:
        return compile_as(named[-1].partition("=")[2])
    try:
        return compile_as("CL1.2", "-cl-std=CL1.2")
    except CompileError:
        first_log, first_errors, work.log = work.log, _errors(work), ""
    try:
        binary = compile_as("CL2.0", "-cl-std=CL2.0")
    except CompileError:
        if not 0 < _errors(work) < first_errors:
            work.log = first_log
        raise
    work.notes.append(Note("opencl-2", "The source is not valid OpenCL C 1.2, so it was built with -cl-std=CL2.0."))
    return binary


def _linked_units(work: Compilation, shown: Sequence[str], unshown: Sequence[str], generic: Sequence[str]) -> list[str]:
    """The flags that bring in what the unit calls from those that its host linked it with."""
    flags, request = [], work.request
    for index, each in enumerate(request.unit.linked):
        each = replace(each, device=request.device, options=request.options, texts=request.texts)
        other, work.is_repeatable = Compilation(each, work.toolchain, Inputs.of(each), work.cancel), False
        with other.staged():
            try:
                code = compile_opencl(other, shown, [*unshown, *_AS_BITCODE], generic=generic)
            except CompileError:
                work.log += other.log
                raise
        flags += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", work.stage.write(f"linked{index}.bc", code)]
    return flags * len(request.unit.linked)  # each pass takes only what is called so far


def _drivers_macros(work: Compilation) -> list[str]:
    """Those that a driver defines, and clang does not."""
    if work.request.unit.descriptions.only_databases:
        return []
    return [f"-D__OPENCL_VERSION__={_DRIVERS_VERSIONS.get(work.device.family.isa, 110)}", "-D__IMAGE_SUPPORT__=1"]


def _calls_printf(work: Compilation) -> bool:
    return any(b"printf" in each and any(_COMMENT_OR_PRINTF.findall(each)) for each in work.inputs.contents)


def _errors(work: Compilation) -> int:
    return sum(each.severity == "error" for each in work.diagnostics())


def compile_with_libclc(
    work: Compilation, shown: Sequence[str], unshown: Sequence[str], library: str, *more: Path
) -> bytes:
    assert work.toolchain.device_libraries
    text = "This is an estimate: {vendor}'s OpenCL driver has its own compiler, and we use clang with libclc."
    work.notes.append(Note("estimate", text, vendor=work.device.family.vendor))
    paths = (work.toolchain.device_libraries / library, *more)
    links = [part for path in paths for part in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(path))]
    return compile_opencl(work, shown, ["-nogpulib", *links, *unshown])


def missing_clang() -> Offer | None:
    return next((offer for offer in offers("amd")[:1] if not offer.installed), None)


def libclc_lack(llvm_target: str, device: Device) -> Offer | str | None:
    if any(clangs.with_libclc(llvm_target)):
        return None
    libclc, major = clangs.libclc(), next((each.version.partition(".")[0] for each in offers("amd")), "")
    if libclc and libclc.version.startswith(f"{major}."):
        return missing_clang()
    return (
        f"OpenCL C for {device.label} needs that GPU's own driver, or libclc {major} for an estimate "
        f"(Debian's package is libclc-{major}); install one, or {USE_THE_CALCULATOR}"
    )


def opencl_attribute(attribute: str) -> str:
    """A prelude that puts the attribute on every kernel."""
    return f"#define __kernel __kernel __attribute__(({attribute}))\n#define kernel __kernel\n"
