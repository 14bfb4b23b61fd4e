"""The old profilers' busy and stalled counters, as an activity. All are in percent of the kernel's time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from viewer.model.gpus.profilers import CODEXL, CODEXL_VLIW
from viewer.model.kernels.activity import Activity, counted_activity
from viewer.model.kernels.kernel import Kernel
from viewer.readers.tables import column_key
from viewer.storage.devices import catalog

# The memory and fetch units' figures include their stalls. Of LDS and writes, only the stalls are counted.
UNITS = {
    "valubusy": "compute",
    "alubusy": "compute",
    "salubusy": "scalar",
    "memunitbusy": "memory",
    "fetchunitbusy": "memory",
    "writeunitstalled": "writes",
    "ldsbankconflict": "lds",
}
_OF_VLIW = {"alubusy", "fetchunitbusy"}


def with_card_sizes(kernel: Kernel) -> Kernel:
    """These profilers name only the chip. Most grids are too small for all its cards, or large enough for all."""
    device = kernel.device
    if kernel.activity is None or device is None or device.cus:
        return kernel
    sizes = [float(card.figures["cus"]) for card in catalog().products_of(device.target) if "cus" in card.figures]
    activity = kernel.activity._replace(fewest_cus=min(sizes, default=None), most_cus=max(sizes, default=None))
    return replace(kernel, activity=activity)


def codexl_activity(counters: Mapping[str, float]) -> Activity | None:
    profiler, titles = _read_from(tuple(counters))
    return counted_activity(profiler, **{unit: counters[title] for unit, title in titles.items()})


@lru_cache(maxsize=64)
def _read_from(titles: tuple[str, ...]) -> tuple[str, Mapping[str, str]]:
    """The profiler, and each unit's column."""
    found = {key: title for title in titles if (key := column_key(title)) in UNITS}
    profiler = CODEXL if _OF_VLIW.isdisjoint(found) else CODEXL_VLIW
    return profiler.key, {UNITS[key]: title for key, title in found.items()}
