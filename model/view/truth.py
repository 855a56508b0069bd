"""Ground truth, as a view is computed from it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, NotRequired, TypedDict

from ..catalogue import UnitType
from ..displays import Overlay, Panel
from ..forces import Force
from ..frames import Description
from ..game import Game, Layers, Seat, Side
from ..geodesy import Area
from ..messages.status import EndStatus, Score, Status
from ..picture import Entities


@dataclass(frozen=True, eq=False)
class World:
    """The part of a game that seldom changes. A source hands out the same object until it does."""

    name: str
    start: datetime
    area: Area | None
    sides: dict[str, Side]
    layers: Layers
    overlays: list[Overlay]
    types: dict[str, UnitType] = field(default_factory=dict)
    forces: list[Force] = field(default_factory=list)
    seats: dict[str, Seat] = field(default_factory=dict)

    @cached_property
    def relations(self) -> Game:
        return Game(sides=self.sides)

    @cached_property
    def headquarters(self) -> dict[str, Force]:
        return {each.id: each for each in self.forces if each.type is None}

    def friends(self, side: str | None) -> frozenset[str] | None:
        """Return the sides whose units a side sees: itself and its allies. None, for the director, is all."""
        return None if side is None else frozenset({side, *self.relations.allies_of(side)})


class FederatePanel(NamedTuple):
    federate: str
    panel: Panel


@dataclass(frozen=True, eq=False)
class Moment:
    time: float
    entities: Entities
    panels: list[FederatePanel] = field(default_factory=list)
    # what readers have worked out from it, to share
    derived: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {each.id: row for row, each in enumerate(self.entities.descriptions)}

    def description(self, id: str) -> Description | None:
        return self.entities.descriptions[self.row_of[id]] if id in self.row_of else None


class GoneStatus(TypedDict):
    """Of a hub that has gone without reporting its end. The rest of its last `Status`, if any, comes with it."""

    ended: bool | EndStatus
    scores: NotRequired[dict[str, Score]]
    losses: NotRequired[dict[str, float]]
    rate: float
    limited_by: None
    holding: str


class RecordedStatus(TypedDict):
    run: int
    begins_at: float  # A future's record has no positions before it.
    sim_time: float  # the record's end
    ended: bool
    outcome: str | None
    reason: str
    scores: dict[str, Score]
    parent: int | None  # the run that it goes on from, and when
    branched_at: float | None
    version: int


AnyStatus = Status | GoneStatus | RecordedStatus
