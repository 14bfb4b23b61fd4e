"""Notes: sentences for people, each with a code and arguments for programs."""

from collections.abc import Iterable, Mapping
from typing import Self

Argument = str | int | float
FREE_TEXT = "text"


class Note(str):
    """A string, so that it prints, compares and is stored as its sentence. Code looks at `code`, never at the words."""

    code: str
    arguments: Mapping[str, Argument]

    def __new__(cls, code: str, template: str, /, **arguments: Argument) -> Self:
        return cls.worded(code, template.format(**arguments), arguments)

    @classmethod
    def worded(cls, code: str, sentence: str, arguments: Mapping[str, Argument]) -> Self:
        """With a sentence that is ready, such as a stored one."""
        note = str.__new__(cls, sentence)
        note.code, note.arguments = code, arguments
        return note

    def __reduce__(self) -> tuple[object, ...]:
        return Note.worded, (self.code, str(self), self.arguments)


def as_note(sentence: str) -> Note:
    return sentence if isinstance(sentence, Note) else Note.worded(FREE_TEXT, sentence, {})


def find_note(notes: Iterable[Note], code: str) -> Note | None:
    for note in notes:
        if as_note(note).code == code:
            return note
    return None


def without_notes(notes: Iterable[Note], *codes: str) -> tuple[Note, ...]:
    return tuple(note for note in notes if as_note(note).code not in codes)


# The codes that other modules act on. They are stored, so none may change.
WAVE32_ASSUMED = "wave32-assumed"
CORRECTION_PENDING = "correction-pending"
RESERVE_PENDING = "reserve-pending"
UNRESOLVED_CALL = "unresolved-call"
BUILT_WITHOUT = "built-without"
BUILD_UNSETTLED = "build-unsettled"  # has the argument `brief`
BUILT_AS_BEFORE = "built-as-before"
BUILT_FOR = "built-for"  # has the argument `brief`
CONFIGURATION_FITS = "configuration-fits"  # has the arguments `configuration` and `waves`
HAS_PRE_HOOK = "has-pre-hook"
FROZEN_WHAT_IF = "frozen-what-if"
FROZEN_STALE = "frozen-stale"
FUSED_KERNEL = "fused-kernel"  # has figures, so whatever changes the waves drops it
LAUNCH_BORROWED = "launch-borrowed"
LAUNCH_DEFAULT = "launch-default"
LAUNCH_OVERRIDDEN = "launch-overridden"  # has `size` and `lds` as they were read, each -1 if it was unknown
FLAGS_DROPPED = "flags-dropped"  # has the argument `flags`
INSTANCES_LOST = "instances-lost"
INSTANCE_FAILED = "instance-failed"
LAUNCH_OPEN = "launch-open"
REAL_CALLS = "real-calls"
SCRATCH_SPLIT = "scratch-split"
STATIC_LDS_REFUSED = "static-lds-refused"  # may have the argument `limit`, in bytes
LIMITS_BORROWED = "limits-borrowed"
SHARED_SPILLS = "shared-spills"
SIZE_FIXED = "size-fixed"
# Each of these says that the result may be too high.
CLUSTERS = "clusters"  # of a size that is not known
DRIVER_FITS_FEWER = "driver-fits-fewer"
AGPRS_MISSING = "agprs-missing"
VGPRS_UNCERTAIN = "vgprs-uncertain"
ALLOCATION_UNREAD = "allocation-unread"
GRAPHICS_STAGE = "graphics-stage"
NO_STATIC_LDS = "no-static-lds"
LDS_UNCERTAIN = "lds-uncertain"  # has the arguments `least` and `most`
STATED_OCCUPANCY_LOWER = "stated-occupancy-lower"
PRINTF_REMOVED = "printf-removed"
