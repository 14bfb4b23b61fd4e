"""Checking a piece of advice or a pin with the compiler."""

import threading
from dataclasses import replace

from viewer.compilers.build import built
from viewer.compilers.request import BuildRequest
from viewer.model.advice.change import Change
from viewer.model.advice.pin import Pin
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.notes import Note
from viewer.tuning.changes.change import changed_request, with_first_statements
from viewer.tuning.changes.rebuilding import kernel_in, launched_like


def trial_request(request: BuildRequest, kernel: Kernel, trial: Change) -> BuildRequest | None:
    """The build that tries the advice; None if only the user's edit can, or if only the launch changes."""
    if trial.needs_edit or not (trial.arguments or trial.max_registers or trial.declared_group_size):
        return None
    return changed_request(request, [replace(trial, kernel=kernel)])


def run_trial(
    request: BuildRequest, kernel: Kernel, trial: Change, cancel: threading.Event | None = None
) -> Kernel | None:
    """The kernel as `trial_request` builds it and the trial launches it; None where there is no such build."""
    changed = trial_request(request, kernel, trial)
    if changed is None:
        return None
    return launched_like(kernel_in(built(changed, cancel), kernel), kernel, trial.group_size)


def confirm_pin(request: BuildRequest, kernel: Kernel, pin: Pin, cancel: threading.Event | None = None) -> Kernel:
    """The kernel as built with the pin's snippet. Raises InputError if it has none, or if that cannot be placed."""
    if pin.snippet is None:
        raise InputError(f"{request.path}: this pin has no snippet to compile; dynamic LDS leaves the build as it is")
    padded = kernel_in(built(with_first_statements(request, kernel, pin.snippet), cancel), kernel)
    note = Note("padded", "Built with {size:,} bytes of padding at the top of the kernel's body.", size=pin.extra_lds)
    return launched_like(noted(padded, note), kernel)
