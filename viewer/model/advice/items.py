"""A piece of advice, and the kernel as every kind of advice looks at it."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from viewer.model.advice.change import Change
from viewer.model.gpus import rules
from viewer.model.gpus.device import Device, terms
from viewer.model.gpus.rules import Demand
from viewer.model.gpus.terms import Terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.occupancy.curves import axis_range
from viewer.model.occupancy.what_if import vary
from viewer.model.wording import number


class Advice(NamedTuple):
    """`action` and `reason` are sentences. `gain` and `cost` are clauses, and empty where there is none to state."""

    action: str
    trial: Change | None = None
    reason: str = ""
    gain: str = ""
    cost: str = ""
    offers_search: bool = False

    @property
    def text(self) -> str:
        """The action with its reason, the gain and the cost, on a line each."""
        effects = (f"The {title}: {clause}." for title, clause in (("gain", self.gain), ("cost", self.cost)) if clause)
        return "\n".join((f"{self.action} {self.reason}".rstrip(), *effects))

    @property
    def paragraph(self) -> str:
        return self.text.replace("\n", " ")


class Dialect(Protocol):
    """What advice asks of a kernel's language. The answers are in `viewer.languages`."""

    title: str
    searched: str  # what a search tries
    instead_of_padding: str | None
    can_opt_in: bool  # to more LDS than a family gives a group unasked
    default_group_bound: int | None  # the largest group that it is compiled for unless told; None for the GPU's

    def runs_on(self, device: Device) -> bool: ...

    def own_advice(self, subject: "Subject") -> tuple[Advice, ...] | None: ...

    def least_amounts(self, device: Device) -> dict[str, int]: ...

    def waves_attribute(self, per_simd: int) -> str | None:
        """What holds a kernel at so many waves on each SIMD."""

    def cap_snippet(self, kernel: Kernel, cap: int) -> str:
        """What holds this kernel to `cap` registers per thread."""

    def group_size_snippet(self, kernel: Kernel, size: int) -> str:
        """What tells the compiler the group size."""

    def configuration_snippet(self, settings: Mapping[str, str]) -> str:
        """A configuration as a source lists it."""

    def padding_snippet(self, size: int) -> str | None:
        """Statements that take so many bytes of LDS and do nothing."""

    def launch_snippet(self, extra: int, dynamic: int, opts_in: bool) -> str | None:
        """Host code that adds `extra` bytes of LDS at launch, which makes `dynamic` in all."""


class Subject(NamedTuple):
    """A kernel whose occupancy is known. Waves are per CU."""

    kernel: Kernel
    device: Device
    demand: Demand
    words: Terms
    language: Dialect
    waves: float

    @classmethod
    def of(cls, kernel: Kernel, language: Dialect) -> "Subject | None":
        device = kernel.unit
        if device is None or kernel.registers is None:
            return None
        demand = kernel.demand
        waves = rules.per_cu(device, rules.resident_waves(device, demand))
        return cls(kernel, device, demand, terms(device), language, waves)

    @property
    def registers(self) -> int:
        return rules.combined_registers(self.device, self.demand)

    @property
    def register_bytes(self) -> int:
        return self.device.family.register_bytes

    @property
    def most_registers(self) -> int:
        """The most that a compiler gives one thread, with AGPRs where they share the file."""
        return axis_range(self.device, "registers")[1] * (2 if self.device.agpr_file == "shared" else 1)

    @property
    def fits_at_once(self) -> int | None:
        """The groups that the GPU holds, if the largest launch has no more than that, so that room gains nothing."""
        device, grid = self.device, self.kernel.grid_groups
        if not grid or not device.cus:
            return None
        capacity = min(rules.room(device, self.demand)) * (device.cus // device.cus_per_unit)
        return capacity if grid <= capacity else None

    def waves_after(self, changes: Mapping[str, int]) -> float:
        return rules.per_cu(self.device, rules.resident_waves(self.device, vary(self.device, self.demand, changes)))

    def with_registers(self, total: int) -> dict[str, int]:
        """The changes that bring the registers, AGPRs included, to `total`."""
        agprs, most = self.demand.agprs, self.device.max_registers
        if self.device.agpr_file == "shared" and (agprs or total > most):
            plain = min(most, max(total - agprs, total // 2, 4) // 4 * 4)
            return {"registers": min(plain, total), "agprs": max(0, total - plain)}
        return {"registers": total, "agprs": total} if agprs > total else {"registers": total}

    def largest_cap(self, waves: float, group_size: int | None = None) -> int:
        """The most registers that leave at least so many waves; 0 if no count does."""
        launch = {"group_size": group_size, "max_group_size": 0} if group_size else {}
        counts = range(1, self.most_registers + 1)
        return bisect_left(counts, True, key=lambda n: self.waves_after(self.with_registers(n) | launch) < waves)

    def cap_for(self, changes: Mapping[str, int]) -> int:
        """The cap that makes the changes to its registers among these."""
        own = {name: value for name, value in changes.items() if name in ("registers", "agprs")}
        return rules.combined_registers(self.device, self.demand._replace(**own))

    def cap_trial(self, cap: int) -> Change:
        changes, snippet = self.with_registers(cap), self.language.cap_snippet(self.kernel, cap)
        return Change(amounts=changes, waves_per_cu=self.waves_after(changes), max_registers=cap, snippet=snippet)

    def budget(self, group_size: int) -> int:
        """The most registers with which a group of this size can launch."""
        return self.largest_cap(rules.per_cu(self.device, 1), group_size)

    def outcome(self, waves: float) -> str:
        """Such as "waves per CU would rise from 12 to 16"."""
        words = self.words
        if not self.waves:
            return f"it could launch, with {words.waves(waves)} per {words.cu}"
        if waves == self.waves:
            return f"{words.wave}s per {words.cu} would stay at {number(waves)}"
        verb = "rise" if waves > self.waves else "fall"
        return f"{words.wave}s per {words.cu} would {verb} from {number(self.waves)} to {number(waves)}"
