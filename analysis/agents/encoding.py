"""A view as arrays, and a choice for each unit as a move, for agents that learn."""

from collections.abc import Iterator, Sequence
from struct import Struct
from typing import Any, NamedTuple, get_args

import numpy as np

from ...common.errors import UserError
from ...model.entities import Domain
from ...model.geodesy import area_centre, destination, distance_m, metres_per_degree, wrap_degrees
from ...model.orders import OrderKind, Repertoire
from ...model.view.seen import SeenContact
from .seats import Move, OwnUnit, View

_DOMAINS = get_args(Domain)
UNIT_COLUMNS = ("present", "east", "north", "health", "fuel", "ammunition", "has_task", *_DOMAINS)
TRACK_COLUMNS = ("present", "east", "north", "age", "hostile", "unknown", *_DOMAINS)
_ONE_HOT = {domain: [float(domain == each) for each in _DOMAINS] for domain in (*_DOMAINS, None)}
_UNIT_ROW, _TRACK_ROW = Struct(f"{len(UNIT_COLUMNS)}f"), Struct(f"{len(TRACK_COLUMNS)}f")
_BEARINGS, _SPEEDS = 8, 3
_LEG_S = 3600.0  # of a move on a bearing, at the unit's usual speed
_UNIT_M = 100_000.0


class Choice(NamedTuple):
    action: str
    by: str  # nothing, bearing, track, friend or speed
    number: int


def _places(seen: Sequence[OwnUnit | SeenContact]) -> Any:
    return np.array([(each["lon"], each["lat"]) for each in seen]).T


def _pack(layout: Struct, array: Any, row: int, *values: float) -> None:
    """This is several times faster than assigning a tuple to the row."""
    layout.pack_into(array, row * layout.size, *values)


def _choices_for(kind: OrderKind, units: int, tracks: int) -> Iterator[Choice]:
    places = {"bearing": _BEARINGS, "track": tracks}
    counts = {"nothing": {"nothing": 1}, "point": places, "path": places, "area": places}
    counts |= {"target": {"track": tracks}, "friend": {"friend": units}, "speed": {"speed": _SPEEDS}}
    for by, count in counts.get(kind.asks, {}).items():
        yield from (Choice(kind.action, by, index) for index in range(count))


class Encoding:
    """Each unit keeps its row. Tracks come nearest first. Choice 0 gives no order."""

    def __init__(self, first: View, units: int | None = None, tracks: int = 8) -> None:
        own = [each for each in first.units if each["repertoire"].orders]
        self.units, self.tracks = units or max(len(own), 1), tracks
        kinds = {kind.action: kind for each in own for kind in each["repertoire"].orders if not kind.hidden}
        self.choices = [Choice("", "nothing", 0)]
        self.choices += [each for kind in kinds.values() for each in _choices_for(kind, self.units, tracks)]
        self._masks: dict[tuple[str, ...], Any] = {}  # by the actions that a unit declares
        self._needs = {
            by: np.array([each.number + 1 if each.by == by else 0 for each in self.choices])
            for by in ("track", "friend")
        }
        self._centre = (
            area_centre(first.area) if first.area else (own[0]["lon"], own[0]["lat"]) if own else (0, 0)
        )
        self._units_per_degree = [float(each) / _UNIT_M for each in metres_per_degree(self._centre[1])]
        self.reset()

    def reset(self) -> None:
        self._ids: list[str | None] = [None] * self.units
        self._seated_ids: set[str] = set()
        self._unit_rows = np.zeros((self.units, len(UNIT_COLUMNS)), np.float32)
        self._encoded: list[OwnUnit | None] = [None] * self.units  # what each of those rows was made from
        self._view: View | None = None
        self._mask_key: tuple[int, list[Repertoire | None]] | None = None  # all that the mask depends on
        self._mask_rows: list[Any] = []

    def _read(self, view: View) -> None:
        """Work out again only what differs from the last view."""
        self._view, self._units, self._tracks = view, self._seated(view), self._nearest(view)
        for row, unit in enumerate(self._units):
            if unit != self._encoded[row]:
                self._encode(row, unit, view)
        self._track_rows = np.zeros((self.tracks, len(TRACK_COLUMNS)), np.float32)
        for row, track in enumerate(self._tracks):
            age_h, is_hostile = (view.time - track["time"]) / 3600, track["affiliation"] == "hostile"
            state = 1.0, *self._place(track), age_h, is_hostile, not is_hostile
            _pack(_TRACK_ROW, self._track_rows, row, *state, *_ONE_HOT[track["domain"]])
        repertoires = [each["repertoire"] if each else None for each in self._units]
        if self._mask_key != (key := (len(self._tracks), repertoires)):
            is_there = self._needs["track"] <= len(self._tracks)
            is_there &= np.array([True, *(each is not None for each in self._units)])[self._needs["friend"]]
            rows = [self._declared(each.orders if each else ()) & is_there for each in repertoires]
            self._mask_key, self._mask_rows = key, rows

    def _seated(self, view: View) -> list[OwnUnit | None]:
        """A unit that comes on takes the row of one that is lost."""
        own = {each["id"]: each for each in view.units if each["repertoire"].orders}
        if own.keys() != self._seated_ids:
            if len(own) > self.units:
                raise UserError(f"{view.seat} now has {len(own)} units. Give max_units of at least that.")
            self._ids = [id if id in own else None for id in self._ids]
            for id in [each for each in own if each not in self._seated_ids]:
                self._ids[self._ids.index(None)] = id
            self._seated_ids = set(own)
        return [own[id] if id else None for id in self._ids]

    def _nearest(self, view: View) -> list[SeenContact]:
        tracks = [each for each in view.tracks if each["affiliation"] in ("hostile", "unknown")]
        if len(tracks) > 1 and (living := [each for each in view.units if each["health"] > 0]):
            ranges_m = distance_m(*_places(tracks)[:, :, None], *_places(living)).min(axis=1)
            tracks = [tracks[index] for index in ranges_m.argsort(kind="stable")]
        return tracks[: self.tracks]

    def _place(self, seen: OwnUnit | SeenContact) -> tuple[float, float]:
        (lon, lat), (east, north) = self._centre, self._units_per_degree
        return wrap_degrees(seen["lon"] - lon) * east, (seen["lat"] - lat) * north

    def _encode(self, row: int, unit: OwnUnit | None, view: View) -> None:
        self._encoded[row] = unit and unit.copy()
        if unit is None:
            self._unit_rows[row] = 0
            return
        stores, unit_type = unit["stores"], view.types.get(unit["type"])
        state = unit["health"], stores.get("fuel", 1.0), stores.get("ammunition", 1.0), unit["task"] != "hold"
        domain = _ONE_HOT[unit_type.domain if unit_type else None]
        _pack(_UNIT_ROW, self._unit_rows, row, 1.0, *self._place(unit), *state, *domain)

    def observe(self, view: View) -> dict[str, Any]:
        if view is not self._view:
            self._read(view)
        hours = np.array([view.time / 3600], np.float32)
        return {"units": self._unit_rows.copy(), "tracks": self._track_rows.copy(), "hours": hours}

    def mask(self, view: View) -> tuple[Any, ...]:
        """Return, for each row, 1 for each choice that its unit declares and whose track or friend is there."""
        if view is not self._view:
            self._read(view)
        return tuple(map(np.ndarray.copy, self._mask_rows))

    def _declared(self, kinds: Sequence[OrderKind]) -> Any:
        actions = ("", *[kind.action for kind in kinds])
        if actions not in self._masks:
            self._masks[actions] = np.array([each.action in actions for each in self.choices], np.int8)
        return self._masks[actions]

    def moves(self, view: View, chosen: Sequence[int]) -> Iterator[Move]:
        """A choice that is masked gives no order."""
        if len(chosen) != self.units or min(chosen) < 0 or max(chosen) >= len(self.choices):
            raise UserError(
                f"An action is {self.units} whole numbers, each from 0 to {len(self.choices) - 1}."
            )
        if not any(chosen):
            return
        mask, rows, tracks = self.mask(view), self._units, self._tracks
        for unit, number, allowed in zip(rows, chosen, mask, strict=True):
            if not (unit and number and allowed[number]):
                continue
            (action, by, index), repertoire = self.choices[number], unit["repertoire"]
            move, here, kind = (
                Move(unit["id"], action),
                (unit["lon"], unit["lat"]),
                repertoire.kind_of(action),
            )
            if by == "speed":
                span = repertoire.fastest_m_per_s - repertoire.slowest_m_per_s
                yield move._replace(speed_m_per_s=repertoire.slowest_m_per_s + span * (index + 1) / _SPEEDS)
            elif by == "friend":
                yield move._replace(target=self._ids[index])
            elif by == "nothing":
                yield move
            elif kind and kind.asks == "target":
                yield move._replace(track=tracks[index]["track"])
            else:
                usual = view.types[unit["type"]].speed_m_per_s if unit["type"] in view.types else 0.0
                lon, lat = (
                    (tracks[index]["lon"], tracks[index]["lat"])
                    if by == "track"
                    else destination(*here, 360 * index / _BEARINGS, usual * _LEG_S or _UNIT_M / 2)
                )
                there = float(lon), float(lat)
                yield move._replace(points=[there, here] if kind and kind.asks == "area" else [there])
