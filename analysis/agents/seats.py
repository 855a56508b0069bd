"""What a seat sees and may order. The game's truth is sifted here as it is for the console."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...common.errors import UserError, suggest
from ...federate.director_link import Director
from ...federate.umpire import checked
from ...model.catalogue import UnitType
from ...model.fields import PlainMap, Position
from ...model.frames import HEALTH, LAT, LON, SPEED, Description
from ...model.game import Game
from ...model.geodesy import Area
from ...model.interactions import Order
from ...model.orders import Repertoire
from ...model.scores import sides_of
from ...model.view import readiness, sight
from ...model.view.command import Command
from ...model.view.knowledge import Knowledge
from ...model.view.orders import seen_order
from ...model.view.readiness import SeenUnit
from ...model.view.seen import SeenContact, SeenOrder
from ...model.view.tracks import Tracks, sides_after
from ...model.view.truth import Moment, World
from ...model.view.viewer import Viewer

_NO_ORDERS = Repertoire()
_NO_ROUTE = {"route": None}


class OwnUnit(SeenUnit):
    repertoire: Repertoire  # empty if the seat may not order it


@dataclass(frozen=True)
class View:
    seat: str
    side: str
    time: float
    area: Area | None
    units: list[OwnUnit]  # the side's, wrecks too
    tracks: list[SeenContact]
    types: dict[str, UnitType]  # of those units
    orders: dict[str, SeenOrder]  # the last that this agent gave each unit


class Move(NamedTuple):
    """An order, as a player gives it."""

    unit: str
    action: str
    points: Sequence[Position] = ()
    track: int | None = None
    target: str | None = None  # a friend
    speed_m_per_s: float | None = None
    details: PlainMap | None = None


class Agent:
    """One is made for each game."""

    def act(self, view: View) -> Iterable[Move]:
        """Return the orders to give now. This one gives none."""
        return ()


def viewer_for(game: Game, name: str) -> Viewer:
    if (seat := game.seats.get(name)) and not seat.watches:
        return Viewer(seat.side, name)
    if name not in (sides := sides_of(game)):
        known = [*sides, *(key for key, each in game.seats.items() if not each.watches)]
        raise UserError(f"There is no seat or side {name!r} that gives orders. {suggest(name, known)}")
    return Viewer(name)


class _Listing(NamedTuple):
    """What a seat sees of its side that lasts while the order of battle does."""

    side: str
    rows: list[int]
    units: dict[int, tuple[OwnUnit, Description]]  # by row, each with what it was made from
    types: dict[str, UnitType]


def _keeps_its_place(unit: Description, was: Description) -> bool:
    """Say whether it stands in the order of battle as it did."""
    return unit is was or (
        (unit.id, unit.side, unit.kind, unit.owner) == (was.id, was.side, was.kind, was.owner)
        and unit.attributes.get("type", 0) == was.attributes.get("type", 0)
        and unit.attributes.get("parent", 0) == was.attributes.get("parent", 0)
    )


class Seats:
    def __init__(self, director: Director, game: Game) -> None:
        self._director, self._game = director, game
        self._world = World(
            game.name, game.start, game.area, game.sides, {}, [], game.types, game.forces or [], game.seats
        )
        self._tracks, self._knowledge = Tracks(game.sides), Knowledge()
        self._repertoires: dict[tuple[str, str, str], Repertoire] = {}
        self._last_orders: dict[str, dict[str, str]] = {}  # by seat and unit
        self._setting: tuple[object, ...] = ()
        self._described: list[Description] = []
        self._frame = b""
        self.look()

    def look(self) -> bool:
        """Catch up with the game, and say whether anything but its time has changed."""
        look = self._director.look()
        for event in look.events:
            if (sides := sides_after(event)) is not None:
                self._world = replace(self._world, sides=sides)
            self._tracks.note(event)
            self._knowledge.note(event)
        self.moment = Moment(look.time, look.entities)
        setting, described = (self._world, self._knowledge.passed), look.entities.descriptions
        is_redescribed = described != self._described  # Otherwise units have only moved, or been hurt.
        if (
            setting != self._setting
            or len(described) != len(self._described)
            or (is_redescribed and not all(map(_keeps_its_place, described, self._described)))
        ):
            self._command = Command(self._world, self.moment, self._knowledge.passed)
            self._listings: dict[str, _Listing] = {}  # by seat
        self._setting, self._described = setting, described
        before, self._frame = self._frame, look.entities.frame.tobytes()
        return is_redescribed or bool(look.events) or self._frame != before

    def _repertoire(self, viewer: Viewer, id: str) -> Repertoire:
        unit = self.moment.description(id)
        if not (unit and self._command.may_order(viewer, id)):
            return _NO_ORDERS
        key = id, unit.owner, str(unit.attributes.get("type"))
        if key not in self._repertoires:
            self._repertoires[key] = self._director.repertoire(id) or _NO_ORDERS
        return _NO_ORDERS if self._repertoires[key].whole else self._repertoires[key]

    def _list(self, seat: str) -> _Listing:
        viewer, entities, known = viewer_for(self._game, seat), self.moment.entities, self._world.types
        rows = readiness.unit_rows(self.moment, viewer.side)[: readiness.MAX_LISTED]
        listing = self._listings[seat] = _Listing(viewer.side or "", rows, {}, {})
        for row in rows:
            seen = readiness.unit(entities[row], self._command, self.moment.time)
            name, repertoire = seen["type"], self._repertoire(viewer, seen["id"])
            listing.units[row] = OwnUnit(**seen, repertoire=repertoire), entities.descriptions[row]
            if name in known:
                listing.types[name] = known[name]
            elif repertoire.type and name not in listing.types:
                listing.types[name] = UnitType.model_validate(repertoire.type)
        return listing

    def view(self, seat: str) -> View:
        side, rows, listed, types = self._listings.get(seat) or self._list(seat)
        world, moment, units = self._world, self.moment, list[OwnUnit]()
        for row, state in zip(rows, moment.entities.frame.take(rows, 0).tolist(), strict=True):
            (unit, earlier), described = listed[row], moment.entities.descriptions[row]
            # A route changes at every waypoint, and bears only on the time of arrival.
            if (
                described is not earlier
                and described.attributes | _NO_ROUTE != earlier.attributes | _NO_ROUTE
            ):
                seen = readiness.unit(moment.entities[row], self._command, moment.time)
                unit, _ = listed[row] = OwnUnit(**seen, repertoire=unit["repertoire"]), described
            units.append(unit := unit.copy())
            place = unit["lon"], unit["lat"] = state[LON], state[LAT]
            unit["health"] = state[HEALTH]
            unit["arrives"] = readiness.arrival(described.attributes, place, state[SPEED], moment.time)
            if state[HEALTH] <= 0:
                unit["repertoire"] = _NO_ORDERS
        held, given, orders = self._tracks.at(side, moment.time), self._last_orders.get(seat, {}), {}
        tracks = held and sight.foreign(world, moment, held, side)
        for unit in units if given else ():
            if entry := self._knowledge.orders.find(given.get(unit["id"], "")):
                orders[unit["id"]] = seen_order(entry, world, moment, tracks, side)
        contacts = [sight.contact(world, each, side) for each in tracks]
        return View(seat, side, moment.time, world.area, units, contacts, types.copy(), orders)

    def give(self, seat: str, move: Move) -> None:
        """Raise `UserError` for a move that its view does not allow. The unit's own answer comes in a later view."""
        viewer, world, moment = viewer_for(self._game, seat), self._world, self.moment
        if (kind := self._repertoire(viewer, move.unit).kind_of(move.action)) is None:
            raise UserError(f"{seat} commands no unit {move.unit!r} that takes the order {move.action!r}.")
        if move.target and not sight.find_entity(moment, move.target, world.friends(viewer.side)):
            raise UserError(f"{seat} has no friend {move.target!r}. Name any other target by its track.")
        fields = {"points": move.points, "target": move.target, "details": move.details or {}}
        if move.track is not None:
            held = self._tracks.at(viewer.side or "", moment.time)
            if (track := next((each for each in held if each.number == move.track), None)) is None:
                raise UserError(f"{seat} holds no track {move.track}.")
            fields["points"] = ((track.report.lon, track.report.lat),)
            if kind.asks == "target":
                fields |= {"target": track.target, "details": {**(move.details or {}), "track": track.number}}
        order = checked(
            Order,
            entity=move.unit,
            action=move.action,
            speed_m_per_s=move.speed_m_per_s,
            author=viewer.name,
            **fields,
        )
        if id := self._director.emit(order):
            self._last_orders.setdefault(seat, {})[move.unit] = id
