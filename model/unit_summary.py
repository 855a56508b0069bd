"""A unit as `ctl units` and the API list it, from the attributes that the kit publishes."""

from collections.abc import Iterable
from typing import Any, TypedDict

from .entities import MUNITION_KINDS, Entity
from .frames import name_on_map, type_or_kind


class UnitSummary(TypedDict):
    id: str
    name: str
    type: str
    side: str
    parent: str | None
    lon: float
    lat: float
    health: float
    task: str | None
    aboard: str | None  # its carrier or base
    stores: dict[str, float]  # each as a share of full, with all weapons' rounds as ``ammunition``
    rounds: dict[str, float]  # left, by weapon


def levels_in(published: Any) -> dict[str, tuple[float, float]]:
    """Return what is left of each store, and its full amount. Any simulator may use the attribute otherwise."""
    pairs = published.items() if isinstance(published, dict) else ()
    return {
        name: (pair[0], pair[1])
        for name, pair in pairs
        if isinstance(pair, list | tuple)
        and len(pair) == 2
        and all(type(each) in (int, float) for each in pair)
    }


def summarise(entity: Entity) -> UnitSummary:
    attributes = entity.attributes
    rounds = levels_in(attributes.get("ammunition"))
    stores = {name: left / full for name, (left, full) in levels_in(attributes.get("stores")).items() if full}
    if shares := [left / full for left, full in rounds.values() if full]:
        stores["ammunition"] = sum(shares) / len(shares)
    parent, task, aboard = map(attributes.get, ("parent", "task", "aboard"))
    return {
        "id": entity.id,
        "name": name_on_map(entity),
        "type": type_or_kind(entity),
        "side": entity.side,
        "parent": None if parent is None else str(parent),
        "lon": entity.lon,
        "lat": entity.lat,
        "health": entity.health,
        "task": None if task is None else str(task),
        "aboard": str(aboard) if aboard else None,
        "stores": stores,
        "rounds": {name: left for name, (left, _) in rounds.items()},
    }


def list_units(entities: Iterable[Entity]) -> list[UnitSummary]:
    units = (summarise(each) for each in entities if each.kind not in MUNITION_KINDS)
    return sorted(units, key=lambda unit: (unit["side"], unit["id"]))
