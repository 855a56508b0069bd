"""What units ask of the game round them in one step. Each answer is worked out once, as many ask in turn."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...model.entities import MUNITION_KINDS, Entity
from ...model.fields import Position
from ...model.forces import ENGAGEMENTS
from ...model.frames import ALT, HEALTH, LAT, LON, Description
from ...model.game import Feature, Game
from ...model.geodesy import SHORTEST_DEGREE_OF_LATITUDE_M, distance_m
from ...model.picture import Entities
from ...model.weather import Weather, number_in
from ..step import Step

# Strangers are filed in strips of longitude, so that a search costs no more in a wider theatre.
_STRIP_DEG = 4
_STRIPS = 360 // _STRIP_DEG


class Stranger(NamedTuple):
    """An entity that is not a friend's. It costs far less to make than an `Entity`."""

    lat: float
    lon: float
    alt_m: float
    row: int
    label: Description


def offered_by(entity: Entity) -> tuple[float, dict[str, float]]:
    """Return how far another's unit gives, and what it has left to give."""
    match entity.attributes.get("supplies"):
        case {"range_m": int() | float() as range_m, "stores": list() | tuple() as names} if (
            entity.health > 0
        ):
            levels: Any = entity.attributes.get("stores", {})
            return range_m, {name: levels[name][0] if name in levels else math.inf for name in names}
    return 0.0, {}


def _living_with(attribute: str, entities: Entities) -> list[Entity]:
    found = (entities[row] for row, each in enumerate(entities.descriptions) if attribute in each.attributes)
    return sorted((each for each in found if each.health > 0), key=lambda each: each.id)


class Surroundings:
    def __init__(self, step: Step, game: Game) -> None:
        self.step, self._game = step, game
        self.rounds_asked = Counter[tuple[str, str]]()  # of other federates' defenders, by unit and weapon
        self._entities: dict[str, Entity | None] = {}
        self._friends: dict[str, tuple[str, ...]] = {}
        self._strangers: dict[tuple[str, str], dict[int, list[Stranger]]] = {}
        self._weather: dict[Position, Weather] = {}

    def entity(self, id: str) -> Entity | None:
        if id not in self._entities:
            self._entities[id] = self.step.entity(id)
        return self._entities[id]

    def entity_of(self, stranger: Stranger) -> Entity:
        entity = self._entities.get(stranger.label.id) or self._everyone[stranger.row]
        self._entities[entity.id] = entity
        return entity

    def friends_of(self, side: str) -> tuple[str, ...]:
        if side not in self._friends:
            self._friends[side] = side, *self._game.allies_of(side)
        return self._friends[side]

    @cached_property
    def has_weather(self) -> bool:
        """Whether any spell is in force, anywhere."""
        return bool(self._game.spells_at(self.step.time))

    def weather_at(self, position: Position) -> Weather:
        if position not in self._weather:
            self._weather[position] = self._game.weather_at(*position, self.step.time)
        return self._weather[position]

    @cached_property
    def ruled_zones(self) -> list[tuple[Feature, tuple[float, ...]]]:
        zones = self._game.features("zones")
        return [
            (each, each.split_geometry.bounds)
            for each in zones
            if each.properties.get("weapons") in ENGAGEMENTS
            or number_in(each.properties, "mines_per_km", 0.0)
        ]

    def ruled_zones_at(self, lon: float, lat: float) -> list[Feature]:
        """Return the zones there that have mines or rules of engagement."""
        return [zone for zone, box in self.ruled_zones if box[1] <= lat <= box[3] and zone.covers(lon, lat)]

    @cached_property
    def _everyone(self) -> Entities:
        return self.step.visible()

    @cached_property
    def _rows_by_domain(self) -> dict[str, list[int]]:
        rows, labels = defaultdict[str, list[int]](list), self._everyone.descriptions
        for row in (self._everyone.frame[:, HEALTH] > 0).nonzero()[0].tolist():
            if labels[row].kind not in MUNITION_KINDS:
                rows[labels[row].domain].append(row)
        return rows

    def _strangers_to(self, side: str, domain: str) -> dict[int, list[Stranger]]:
        """Return those in each strip, from south to north."""
        if (side, domain) not in self._strangers:
            friends, labels = self.friends_of(side), self._everyone.descriptions
            rows = [row for row in self._rows_by_domain[domain] if labels[row].side not in friends]
            places = self._everyone.frame.take(rows, axis=0).T.tolist()
            every = map(Stranger, places[LAT], places[LON], places[ALT], rows, map(labels.__getitem__, rows))
            strips = self._strangers[side, domain] = {}
            for each in sorted(every):
                strips.setdefault(int(each.lon // _STRIP_DEG) % _STRIPS, []).append(each)
        return self._strangers[side, domain]

    def strangers_within(
        self, side: str, centre: Position, radius_m: float, domains: Collection[str]
    ) -> list[tuple[Stranger, float]]:
        """Return them with their ranges."""
        (lon, lat), near = centre, list[Stranger]()
        north_deg = radius_m / SHORTEST_DEGREE_OF_LATITUDE_M
        east_deg = min(north_deg / math.cos(math.radians(min(abs(lat) + north_deg, 90.0))), 360.0)
        first, last = int((lon - east_deg) // _STRIP_DEG), int((lon + east_deg) // _STRIP_DEG)
        numbers = range(first, min(last + 1, first + _STRIPS))
        south, north = (lat - north_deg,), (lat + north_deg,)
        for domain in domains:
            strips, band = self._strangers_to(side, domain), list[Stranger]()
            for number in numbers:
                if strip := strips.get(number % _STRIPS):
                    band += strip[bisect_left(strip, south) : bisect_left(strip, north)]
            boxed = [each for each in band if abs((each.lon - lon + 180.0) % 360.0 - 180.0) < east_deg]
            near += sorted(boxed, key=lambda each: each.row)
        if not near:
            return []
        places = self._everyone.frame.take([each.row for each in near], axis=0)
        ranges_m = distance_m(lon, lat, places[:, LON], places[:, LAT]).tolist()
        return [(each, range_m) for each, range_m in zip(near, ranges_m, strict=True) if range_m < radius_m]

    @cached_property
    def others_defenders(self) -> list[Entity]:
        return _living_with("defends", self.step.visible(others_only=True))

    @cached_property
    def _suppliers(self) -> list[Entity]:
        return _living_with("supplies", self._everyone)

    @cached_property
    def _supplier_places(self) -> Any:
        return np.array([(each.lon, each.lat) for each in self._suppliers]).reshape(-1, 2).T

    @cached_property
    def farthest_supply_m(self) -> float:
        return max((offered_by(each)[0] for each in self._suppliers), default=0.0)

    def suppliers_near(self, side: str, position: Position) -> Iterator[tuple[Entity, float]]:
        """Yield a side's suppliers and its allies', with their ranges, the nearest first."""
        ranges_m, friends = distance_m(*position, *self._supplier_places), self.friends_of(side)
        for index in ranges_m.argsort(kind="stable").tolist():
            if self._suppliers[index].side in friends:
                yield self._suppliers[index], ranges_m.item(index)
