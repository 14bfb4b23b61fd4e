"""The doctor command: which compilers and OpenCL devices are here, and installing one."""

import sys
from typing import Annotated

from typer import Option

from viewer.cli import options as shared
from viewer.cli.inputs import install_with_progress
from viewer.cli.options import OutputFormat
from viewer.cli.printing import warn
from viewer.compilers.install.offers import all_offers, unavailable_offers
from viewer.compilers.install.opencl_devices import opencl_devices, opencl_problem
from viewer.compilers.selection import installed_toolchains
from viewer.exports.documents import csv_text, json_text
from viewer.exports.text import aligned
from viewer.model.consent import Consent
from viewer.model.errors import InputError
from viewer.storage.interpreters import interpreter_at

_TITLES = ("Kind", "ID", "What")


def doctor(
    install: Annotated[
        list[str] | None,
        Option(
            metavar="amd|hip|nvidia|triton|ID",
            help="Install a compiler or a set of headers into the user's cache. May repeat.",
        ),
    ] = None,
    python: shared.Python = None,
    output: shared.Format = OutputFormat.TABLE,
) -> None:
    """List the compilers, headers and OpenCL devices on this machine, or install what is missing."""
    consent = Consent(interpreter=python and interpreter_at(python))
    for name in install or ():
        _install(name.lower())
    compilers, devices = installed_toolchains(consent), opencl_devices()
    headers = [each for each in all_offers() if each.is_headers and each.installed]
    installable = [each for each in all_offers() if not each.installed]
    if output is OutputFormat.JSON:
        text = json_text(
            compilers=[{"id": each.id, "label": each.label} for each in compilers],
            headers=[{"id": each.id, "label": each.label} for each in headers],
            installable=[
                {"id": each.id, "label": each.label, "vendor": each.vendor, "download_bytes": each.download_bytes}
                for each in installable
            ],
            opencl_devices=[
                {"id": each.toolchain_id, "label": each.label, "device": each.device and each.device.target}
                for each in devices
            ],
        )
    else:
        rows = [["compiler", each.id, each.label] for each in compilers]
        rows += (["headers", each.id, each.label] for each in headers)
        for device in devices:
            known_as = device.device.label if device.device else "not in the device table"
            rows.append(["OpenCL device", device.toolchain_id, f"{device.label}: {known_as}"])
        for offer in installable:
            what = f"{offer.label} ({offer.download_bytes // 10**6} MB): doctor --install {offer.id}"
            rows.append(["not installed", offer.id, what])
        text = csv_text([_TITLES, *rows]) if output is OutputFormat.CSV else aligned(_TITLES, rows)
    sys.stdout.write(text)
    if output is OutputFormat.TABLE and not devices:
        sys.stdout.write("No OpenCL device was found. You do not need one.\n")
    warn(filter(None, (opencl_problem(), *(sentence for each in devices for sentence in each.disagreements))))


def _install(name: str) -> None:

    known = {key: each for each in reversed(all_offers()) for key in (each.id, each.vendor)}  # a vendor's first
    if name not in known and name in unavailable_offers():
        raise InputError(f"--install: {unavailable_offers()[name]}")
    if name not in known:
        raise InputError(f"--install: there is no '{name}' for this system; choose from {', '.join(sorted(known))}")
    if not known[name].installed:
        install_with_progress(known[name])
