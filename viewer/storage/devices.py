"""The device table: the bundled files in resources/devices, and the user's own devices.toml."""

import csv
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from viewer.model.errors import InputError
from viewer.model.gpus.catalog import Catalog, Product
from viewer.model.gpus.device import Device, Doubt
from viewer.model.gpus.families import find_family
from viewer.storage.encoding import text_of
from viewer.storage.folders import config_folder, resource

_NOT_FIGURES = ("like", "source", "sources")


def find_device(name: str) -> Device:
    """The GPU with this target, code name or product name. Raises UnknownDeviceError, with near matches."""
    return catalog().find(name)


def user_devices_path() -> Path:
    return config_folder() / "devices.toml"


@cache
def catalog() -> Catalog:
    path = user_devices_path()
    return with_user_devices(bundled_catalog(), path) if path.is_file() else bundled_catalog()


@cache
def bundled_catalog() -> Catalog:
    tables: dict[str, dict[str, Any]] = {}
    for name, table in _target_tables().items():
        own = {key: value for key, value in table.items() if key not in _NOT_FIGURES}
        if "doubts" in own:
            own["doubts"] = tuple(map(_doubt, own["doubts"]))
        own |= {key: tuple(own[key]) for key in ("runs_on", "gpcs") if key in own}
        if "family" in own:
            own["family"] = find_family(own["family"])
        tables[name] = tables.get(table.get("like", ""), {}) | own
    targets = [Device(target=name, **table) for name, table in tables.items() if not name.startswith("_")]
    products = [
        Product(
            row["name"],
            row["target"],
            {figure: int(row[figure]) for figure in ("cus", "wave_slots") if row[figure]},
            tuple(filter(None, row["aliases"].split("|"))),
            row["source"],
        )
        for row in _rows("products.csv")
    ]
    return Catalog(targets, products)


def _doubt(table: dict[str, Any]) -> Doubt:
    return Doubt(**table)._replace(also=tuple(table.get("also", {}).items()))


def figure_sources(target: str) -> dict[str, str]:
    """For each figure of a bundled target, the title of its source."""
    tables = _target_tables()
    found: dict[str, str] = {}
    table = tables.get(target)
    while table:
        for figure, value in table.items():
            if isinstance(value, int):
                found.setdefault(figure, source_titles(table.get("sources", {}).get(figure, table["source"])))
        table = tables.get(table.get("like", ""))
    return found


@cache
def source_titles(keys: str) -> str:
    titles = {row["key"]: row["title"] for row in _rows("sources.csv")}
    return "; ".join(titles.get(key, key) for key in keys.split("|"))


@cache
def _target_tables() -> dict[str, dict[str, Any]]:
    return tomllib.loads(resource("devices", "targets.toml").read_text(encoding="utf-8"))


def _rows(name: str) -> list[dict[str, str]]:
    with resource("devices", name).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def with_user_devices(base: Catalog, path: Path) -> Catalog:
    try:
        tables = tomllib.loads(text_of(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read as TOML: {error}") from error
    for name, table in tables.items():
        try:
            base = _with_device(base, name, table)
        except InputError as error:
            raise InputError(f"{path}: [{name}]: {error}") from error
    return base


def _with_device(base: Catalog, name: str, table: object) -> Catalog:
    figures = {key.lower(): value for key, value in table.items()} if isinstance(table, dict) else {}
    like, target, aliases = figures.pop("like", None), figures.pop("target", None), figures.pop("aliases", [])
    source = str(figures.pop("source", "Your device file"))
    if not isinstance(like, str):
        raise InputError(
            'each GPU is a table with a line such as like = "gfx942", naming the GPU whose rules it follows'
        )
    if not isinstance(aliases, list) or not all(isinstance(each, str) for each in (*aliases, target or "")):
        raise InputError("target must be a name in quotes, and aliases a list of such names")
    model, family = base.find(like), figures.pop("family", None)
    device = model.with_figures(**figures)
    if family is not None:
        if not target or target.lower() == model.target:
            raise InputError("a GPU of another family needs a target of its own")
        device = replace(device, family=find_family(str(family)), doubts=())
    targets = dict(base.targets)
    if target and target.lower() != model.target:
        if base.get(target):
            raise InputError(f'target {target} is in the table already; use like = "{target}"')
        device = replace(device, target=target.lower())
        targets[device.target] = replace(device, product=None, cus=None)
    differences = device.differences_from(targets[device.target])
    return Catalog(
        targets.values(), (*base.products, Product(name, device.target, differences, tuple(aliases), source))
    )
