"""A side's own force: each unit's place in the chain of command, its state, and where it is going."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from ..entities import MUNITION_KINDS, Entity
from ..fields import Position
from ..geodesy import distance_m
from ..orders import PATROL
from ..unit_summary import UnitSummary, summarise
from .command import Command
from .sight import seen_rows
from .truth import Moment, World

MAX_LISTED = 20_000
_STANDING_M_PER_S = 0.05


class SeenUnit(UnitSummary):
    seats: list[str]  # those that command it
    broken_off: str | None
    arrives: float | None  # at the end of its route, at its present speed


class SeenHeadquarters(TypedDict):
    id: str
    name: str
    side: str | None
    parent: str | None
    seats: list[str]


def route_of(attributes: dict[str, Any]) -> Sequence[Position]:
    """Any simulator may use the attribute otherwise."""
    route = attributes.get("route")
    is_route = isinstance(route, list | tuple) and all(
        isinstance(point, list | tuple)
        and len(point) == 2
        and all(isinstance(each, int | float) for each in point)
        for point in route
    )
    return route if is_route and route else ()


def arrival(attributes: dict[str, Any], place: Position, speed_m_per_s: float, time: float) -> float | None:
    if speed_m_per_s < _STANDING_M_PER_S or attributes.get("task") == PATROL.action:
        return None
    if not (route := route_of(attributes)):
        return None
    lons, lats = np.array([place, *route]).T
    length_m = distance_m(lons[:-1], lats[:-1], lons[1:], lats[1:]).sum()
    return round(time + length_m / speed_m_per_s)


def unit(entity: Entity, command: Command, time: float) -> SeenUnit:
    broken_off = entity.attributes.get("broken_off")
    return {
        **summarise(entity),
        "parent": command.parent_of(entity.id),
        "seats": sorted(command.seats_of(entity.id)),
        "broken_off": str(broken_off) if broken_off else None,
        "arrives": arrival(entity.attributes, (entity.lon, entity.lat), entity.speed_m_per_s, time),
    }


def unit_rows(moment: Moment, side: str | None) -> list[int]:
    """Return the rows of a side's own units, by side and id. Allies' stores and plans are their own."""
    described = moment.entities.descriptions
    rows = seen_rows(moment.entities, None if side is None else {side})
    rows = [row for row in rows if described[row].kind not in MUNITION_KINDS]
    return sorted(rows, key=lambda row: (described[row].side, described[row].id))


def units(moment: Moment, command: Command, side: str | None) -> list[SeenUnit]:
    return [unit(moment.entities[row], command, moment.time) for row in unit_rows(moment, side)[:MAX_LISTED]]


def headquarters(world: World, command: Command, side: str | None) -> list[SeenHeadquarters]:
    return [
        {
            "id": each.id,
            "name": each.name or each.id,
            "side": each.side,
            "parent": command.parent_of(each.id),
            "seats": sorted(command.seats_of(each.id)),
        }
        for each in world.headquarters.values()
        if side in (None, each.side)
    ]


def routes(moment: Moment, side: str | None) -> dict[str, Sequence[Position]]:
    described = (moment.entities.descriptions[row] for row in unit_rows(moment, side)[:MAX_LISTED])
    return {each.id: route for each in described if (route := route_of(each.attributes))}
