"""The outcome of `tune` as text, and as entries of the JSON document."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from viewer.exports.text import aligned, printable
from viewer.model.kernels.configurations import is_labelled
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.notes import Note
from viewer.storage.entries import to_entry
from viewer.tuning.changes.attempts import Attempt
from viewer.tuning.changes.patches import steps_by_hand
from viewer.tuning.registers.loop_words import loop_entries
from viewer.tuning.search.outcome import TuneResult
from viewer.tuning.sweeps.sweep import measured_time

_LONGEST_BAR = 24


def outcome_entries(
    outcome: TuneResult, profiled: Sequence[Kernel] = (), every: bool = False
) -> Iterator[dict[str, Any]]:
    for done in outcome.every_build if every else outcome.builds:
        timing, is_base = outcome.timing(done), done is outcome.base
        notes = [Note("tuning-remark", "{text}", text=each) for each in outcome.remarks(done)]
        if timing.median is None:
            notes.append(Note("untimed", "This build is untimed: {why}.", why=timing.problem or "no command was run"))
        yield to_entry(noted(done.kernel, *notes)) | {
            "build": done.label,
            "snippet": _snippet(done),
            "gains_without_spills": done.waves > outcome.base.waves and not done.spills and not done.moves_spills,
            "time_per_launch_ns": measured_time(done.kernel, profiled),
            "error": timing.problem if timing.is_rejected else None,
            "flags": done.flags,
            "loops": None if done.loops is None else loop_entries(done.loops, done.made.request.unit.root),
            "patch": done.patch,
            "instance": done.instance,
            "other_kernels": outcome.side_effects(done),
            "measured_ns": timing.median,
            "spread_ns": timing.spread,
            "measured_on": timing.device,
            "time_ratio": outcome.ratio(done),
            "conclusion": " ".join(outcome.conclusions()) if is_base else None,
        }


def _snippet(done: Attempt) -> str | None:
    if done.configuration:
        return done.configuration
    return "; ".join(each.snippet or " ".join(each.flags) or each.label for each in done.moves) or None


def outcome_text(outcome: TuneResult, every: bool = False) -> str:
    columns = dict(outcome.columns(outcome.every_build if every else outcome.builds))
    if outcome.held and (slowest := max(outcome.timing(each).median or 0 for each in outcome.held)):
        lengths = (round(_LONGEST_BAR * (outcome.timing(each).median or 0) / slowest) for each in outcome.held)
        columns[""] = ["#" * length for length in lengths]
    table = aligned(list(columns), list(zip(*columns.values(), strict=True)))
    lines = list(outcome.conclusions())
    found = outcome.found
    tried = [*(move for each in found.attempts for move in each.moves), *(move for move, _ in found.skipped)]
    if found.offered and not any(move.values for move in tried):
        lines.append(f"To vary its constants too, add --over '{' '.join(found.offered)}', or some of those.")
    for done in () if outcome.held else outcome.builds[1:]:
        lines += ["", f"{done.label}:", *(f"  {each}" for each in (*recipe(done), *outcome.remarks(done)))]
        lines += (done.patch or "").split("\n")[:-1]
    # A patch needs its tabs, its line ends and a byte order mark.
    shown = (re.sub(r"[^\t\f\r\ufeff]+|\r(?!$)", lambda text: printable(text[0]), each) for each in lines)
    return f"{printable(outcome.heading)}\n{table}" + "".join(f"{each}\n" for each in shown)


def recipe(done: Attempt) -> Iterator[str]:
    if done.flags:
        yield f"Add to the compiler's flags: {' '.join(done.flags)}"
    if done.configuration:
        yield f"{'Use' if is_labelled(done.kernel) else done.made.request.language.how_to_set} {done.configuration}"
    if done.instance:
        yield f"Launch the instance {done.instance}."
    if done.why_no_patch:
        for path, text in done.texts.items():
            yield from steps_by_hand(path, done.originals[path], text)
