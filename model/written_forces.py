"""A force as its author writes it, which may stand for several units."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

from pydantic import Field, model_validator

from ..common.quantities import Distance
from .catalogue import UnitType, find_type
from .fields import Position
from .forces import MAX_FORCES, Force, Task
from .geodesy import bearing_deg, destination
from .interactions import MAX_POINTS

_SPACING_M = {"land": 200.0, "surface": 1500.0, "subsurface": 3000.0, "air": 3000.0}


class ForceSpec(Force):
    count: int | None = Field(default=None, ge=1, le=MAX_FORCES)
    spacing_m: Distance | None = Field(default=None, alias="spacing", ge=0, le=1e6)
    go_to: list[Position] | None = Field(default=None, min_length=1, max_length=MAX_POINTS)
    patrol: list[Position] | None = Field(default=None, min_length=2, max_length=MAX_POINTS)

    @model_validator(mode="after")
    def _has_one_task(self) -> Self:
        if len(given := [key for key in ("go_to", "patrol", "task") if getattr(self, key)]) > 1:
            raise ValueError(f"a force has one task, but this has {' and '.join(given)}. Keep one")
        return self

    @property
    def duty(self) -> Task | None:
        action = "go_to" if self.go_to else "patrol"
        return Task(action=action, points=points) if (points := self.go_to or self.patrol) else self.task


def block_of(count: int, spacing_m: float, facing_deg: float) -> Iterator[tuple[float, float]]:
    """Yield the bearing and distance, from its middle, of each place in a square block. The front rank is first."""
    abreast = math.ceil(math.sqrt(count))
    deep = math.ceil(count / abreast)
    for number in range(count):
        rank, file = divmod(number, abreast)
        right_m, ahead_m = (file - (abreast - 1) / 2) * spacing_m, ((deep - 1) / 2 - rank) * spacing_m
        yield facing_deg + math.degrees(math.atan2(right_m, ahead_m)), math.hypot(right_m, ahead_m)


def expanded(written: ForceSpec, types: Mapping[str, UnitType]) -> Iterator[Force]:
    """A force with a ``count`` is a headquarters over so many units, which stand in a block round its place."""
    unit_type = written.type and find_type(written.type, types)
    keys = {name: getattr(written, name) for name in Force.model_fields if name in written.model_fields_set}
    keys |= {"type": unit_type.name, "task": written.duty} if unit_type else {}
    force = Force.model_construct(**keys)
    if not (unit_type and written.count and force.at):
        yield force
        return
    yield Force(id=force.id, side=force.side, name=force.name, parent=force.parent)
    goal = next((each for each in force.task.points if each != force.at), None) if force.task else None
    facing_deg = float(bearing_deg(*force.at, *goal)) if goal else 0.0
    facing_deg = facing_deg if force.heading_deg is None else force.heading_deg
    spacing_m = _SPACING_M[unit_type.domain] if written.spacing_m is None else written.spacing_m
    for number, offset in enumerate(block_of(written.count, spacing_m, facing_deg)):
        task = force.task
        if task and unit_type.domain != "air" and task.action != "fire":  # Pilots keep their own formation.
            task = task.model_copy(update={"points": [_moved(point, *offset) for point in task.points]})
        own = {
            "id": f"{force.id[:190]}-{number + 1}",
            "name": force.name and f"{force.name[:190]} {number + 1}",
        }
        yield force.model_copy(
            update=own | {"parent": force.id, "at": _moved(force.at, *offset), "task": task}
        )


def units_of(written: ForceSpec, types: Mapping[str, UnitType]) -> list[Force]:
    """A game that has begun gets no headquarters for a force with a count, so its units go under its parent."""
    return [
        each.model_copy(update={"parent": written.parent}) for each in expanded(written, types) if each.type
    ]


def _moved(point: Position, bearing_deg: float, distance_m: float) -> Position:
    lon, lat = destination(*point, bearing_deg, distance_m)
    return float(lon), float(lat)
