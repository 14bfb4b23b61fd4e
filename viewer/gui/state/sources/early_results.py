"""What a build has given before it has ended."""

from dataclasses import dataclass, field

from viewer.compilers.request import Build
from viewer.model.kernels.kernel import BuildId, Kernel
from viewer.project.repair.repairs import Repaired
from viewer.sessions.compiled import Compiled


@dataclass
class EarlyResults:
    asked_for: str | None = None  # the name of the kernel that is built first
    units: list[Repaired] = field(default_factory=list)
    _unchanged: set[BuildId] = field(default_factory=set)  # the units that have come out as they were

    @property
    def kernels(self) -> list[Kernel]:
        return [kernel for each in self.units for kernel in each.launched]

    def note_unchanged(self, last: Compiled, partly: Compiled) -> None:
        before = {each.build.request.identity: each.launched for each in last.units}
        same = (each for each in partly.units if before.get(each.build.request.identity) == each.launched)
        self._unchanged = {each.build.request.identity for each in same}

    def is_up_to_date(self, kernel: Kernel) -> bool:
        return kernel.build_id in self._unchanged or any(each.name == kernel.name for each in self.kernels)

    def build_of(self, kernel: Kernel) -> Build | None:
        for unit in self.units:
            if any((each.name, each.build_id) == (kernel.name, kernel.build_id) for each in unit.launched):
                return unit.build
        return None
