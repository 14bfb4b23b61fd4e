"""A pin, confirmed by a build, as text and as an entry of the JSON document."""

from typing import Any, NamedTuple

from viewer.compilers.request import BuildRequest
from viewer.exports.text import printable
from viewer.languages import language_of
from viewer.languages.base import Language
from viewer.model.advice.pin import Pin, pin
from viewer.model.errors import InputError
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.names import short_name
from viewer.model.kernels.notes import Note
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import verdict
from viewer.storage.entries import to_entry
from viewer.tuning.changes.trials import confirm_pin


class PinResult(NamedTuple):
    pin: Pin
    before: Kernel
    confirmed_waves: float | None  # of a build with the snippet


def pin_result(kernel: Kernel, waves: float, request: BuildRequest | None, language: Language | None) -> PinResult:
    """The pin, confirmed if there is a source to build. All that the user should know is in its kernel's notes."""
    held = pin(kernel, waves, request.language if request else language or language_of(kernel))
    notes, confirmed = list(held.notes), None
    if request and held.snippet:
        try:
            result = occupancy(confirm_pin(request, kernel, held))
            confirmed = result.waves_per_cu if result else None
        except InputError as error:
            notes.append(Note("pin-unconfirmed", "The snippet was not confirmed: {error}.", error=str(error)))
    if confirmed not in (None, waves):
        text = (
            "Built with the snippet, the kernel gets {waves}, since the compiler "
            "then allocates registers anew. Add the bytes at launch, which leaves the build as it is."
        )
        notes.append(Note("pin-differs", text, waves=terms(kernel.device).waves(confirmed or 0)))
    return PinResult(held._replace(kernel=noted(held.kernel, *notes)), kernel, confirmed)


def pin_entry(result: PinResult) -> dict[str, Any]:
    held = result.pin
    return to_entry(held.kernel) | {
        "advice": [],  # it would be to take the padding out again
        "extra_lds": held.extra_lds,
        "least_extra_lds": held.least_lds,
        "most_extra_lds": held.most_lds,
        "launch_snippet": held.launch,
        "snippet": held.snippet,
        "attribute": held.attribute,
        "confirmed_waves_per_cu": result.confirmed_waves,
    }


def pin_sentence(held: Pin) -> str:
    words = terms(held.kernel.device)
    goal = f"{words.waves(held.waves_per_cu)} per {words.cu}"
    if not held.extra_lds:
        return f"The kernel already has {goal}, and keeps them with up to {held.most_lds:,} more bytes of {words.lds}."
    return (
        f"For {goal}, add {held.extra_lds:,} bytes of {words.lds} per {words.group}. "
        f"Any amount from {held.least_lds:,} to {held.most_lds:,} bytes works."
    )


def pin_ways(held: Pin) -> list[tuple[str, str]]:
    """A title and the code to paste, for each way that works."""
    ways = {
        "Add them at launch, which leaves the build as it is:": held.launch,
        f"Or add them at the top of the kernel's body ({held.language}):": held.snippet,
        "Or put this on the kernel, and add no LDS. The compiler may then use more VGPRs:": held.attribute,
    }
    return [(title, code) for title, code in ways.items() if code]


def confirmation(held: Pin, waves: float) -> str:
    """`waves` are those of a build with the snippet."""
    outcome = "Confirmed" if waves == held.waves_per_cu else "Not confirmed"
    return f"{outcome}: rebuilt with the snippet, it gets {terms(held.kernel.device).waves(waves)}."


def pin_text(result: PinResult) -> str:
    held, before = result.pin, result.before
    lines = [f"{short_name(before.name)} on {before.device_label}: {verdict(before)}", pin_sentence(held)]
    for title, code in pin_ways(held):
        lines += ["", title, *(f"    {line}" for line in code.splitlines())]
    if result.confirmed_waves is not None:
        lines += ["", confirmation(held, result.confirmed_waves)]
    return "".join(f"{printable(line)}\n" for line in lines)
