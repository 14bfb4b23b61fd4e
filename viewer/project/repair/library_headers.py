"""The headers of libraries that a source includes: those on this machine, or a set that can be installed."""

from viewer.compilers.commands.command import Command
from viewer.compilers.install import layout
from viewer.compilers.install.offers import Offer, all_offers
from viewer.compilers.install.pythons import site_packages
from viewer.project.builds.kinds.python import WITHOUT_HALF_OPERATORS
from viewer.storage.folders import resource


def offer_of(header: str, toolchain: str | None) -> Offer | None:
    """A set that comes with a compiler serves only compilers of its kind. That of the same release is best."""
    kind = (toolchain or "").replace(":", "-").partition("-")[0]
    fitting = [
        each
        for each in all_offers()
        if header.startswith(each.provides) and (each.comes_with or kind).partition("-")[0] == kind
    ]
    return max(fitting, key=lambda each: f"-{each.version.partition('.')[0]}." in (toolchain or ""), default=None)


def include_flags(offer: Offer) -> list[str]:
    return [word for folder in layout.cuda_includes_in(offer.prefix) for word in ("-idirafter", str(folder))]


def torch_flag_choices(offer: Offer, command: Command, lacks_types: bool) -> list[list[str]]:
    """Best first. With the PyTorch of a Python environment, which is never imported, or else the installed headers."""
    folders = (*(each / "torch" / "include" for each in site_packages()), offer.prefix / "include")
    found = next((each for each in folders if (each / "ATen").is_dir()), None)
    if found is None:
        return []
    own = resource("compilers", "include", "without_python")
    flags = [word for each in (own, found, found / "torch/csrc/api/include") for word in ("-isystem", str(each))]
    # A build of PyTorch for the CPU lacks the header that the define turns off.
    flags += ["-std=c++20", "--expt-relaxed-constexpr", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
    flags += ["-include", "torch/types.h"] if lacks_types else []
    is_stated = any(f"-D{each.macro}" in WITHOUT_HALF_OPERATORS for each in command.flags)
    return [flags] if is_stated else [[*flags, *WITHOUT_HALF_OPERATORS], flags]
