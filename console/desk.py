"""The umpire's routes. Each reply has ``undo``: the request that would take the act back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, Literal, Self

from fastapi import HTTPException, Response
from pydantic import ConfigDict, Field, model_validator

from ..common.errors import UserError, suggest
from ..model.acts import less_passengers, revelation
from ..model.entities import Domain
from ..model.fields import Name, PlainMap, Position
from ..model.forces import Engagement
from ..model.frames import name_on_map
from ..model.injects import FalseTrack
from ..model.interactions import MAX_POINTS, Contact, Order
from ..model.messages.from_hub import ActAnswer
from .editor.source import DraftSource
from .live import LiveSource
from .moments import no_such_unit
from .ordering import ANSWER_WITHIN_S, find_track
from .staff import new_id
from .web import DONE, Body, Live, check_sendable, command_router, reply

if TYPE_CHECKING:
    from ..federate.director_link import Director

MAX_UMPIRED = 2000  # units in one change

router = command_router(directors=True)


class _Addition(Body):
    """Its other keys are a force's, which the game checks."""

    model_config = ConfigDict(extra="allow")
    id: Name | None = None
    type: Name
    side: Name
    at: Position | None = None
    orders: tuple[Order, ...] = ()


class _Units(Body):
    id: Name | None = None
    ids: tuple[Name, ...] = Field(default=(), max_length=MAX_UMPIRED)

    @model_validator(mode="after")
    def _names_its_units(self) -> Self:
        if (self.id is None) == (not self.ids):
            raise ValueError("give either id or ids")
        return self

    @property
    def named(self) -> list[str]:
        return list(self.ids) or [self.id or ""]


class _Changes(_Units):
    model_config = ConfigDict(extra="allow")
    places: tuple[Position, ...] = ()
    orders: tuple[Order, ...] = ()


class _Undo(Body):
    change: Name | None = None


class _Weather(Body):
    """Its keys are a spell's, which the game checks."""

    model_config = ConfigDict(extra="allow")


class _Relation(Body):
    relation: Literal["hostile", "neutral", "allied"]
    side: Name
    other: Name


class _Zone(Body):
    name: Name
    points: tuple[Position, ...] | None = Field(default=None, min_length=3, max_length=MAX_POINTS)
    side: Name | None = None
    weapons: Engagement | None = None
    mines: float | None = None
    public: bool | None = None


class _Revelation(_Units):
    side: Name


class _Plant(Body):
    side: Name
    at: Position
    domain: Domain | None = None
    kind: Name | None = None
    of_side: Name | None = None
    error_m: float = Field(default=0.0, ge=0)


class _Track(Body):
    side: Name
    track: int = Field(ge=1)


def _keys(given: Body) -> PlainMap:
    check_sendable(keys := given.model_extra or {})
    if taken := keys.keys() & {"wait_s", "self"}:  # The calls that get these keys have parameters so named.
        raise UserError(f"There is no key {min(taken)!r}.")
    return keys


def _give(director: "Director", id: str, orders: tuple[Order, ...]) -> None:
    for order in orders:
        check_sendable(order.details)
        director.emit(order.model_copy(update={"entity": id, "id": None}))


@contextmanager
def _changing(live: LiveSource, may_be_slow: bool = False) -> Iterator[tuple["Director", PlainMap]]:
    """Lend a link for one change, with the start of its reply."""
    with live.directing(may_be_slow) as director, director.as_one_change() as id:
        yield director, DONE | {"undo": [{"path": "undo", "body": {"change": id}}]}


def _act_on_each(
    live: LiveSource, given: _Units, act: Callable[["Director", str], ActAnswer], takes_passengers: bool
) -> Response:
    """One unit's refusal is the reply. Among several, the others are still acted on, and it is listed."""
    ids = given.named
    if takes_passengers:
        ids = less_passengers(ids, live.moment(None).entities.descriptions)
    with _changing(live, may_be_slow=True) as (director, done):
        answers = director.act_on_each(ids, lambda id: act(director, id), ANSWER_WITHIN_S)
    acts = [{"entity": id, **each, "id": each["id"] or None} for id, each in answers.items()]
    if given.id and acts[0]["state"] == "refused":
        raise UserError(acts[0]["reason"])
    if all(each["state"] == "refused" for each in acts):
        done["undo"] = []
    return reply(done | {"id": acts[0]["id"], "state": acts[0]["state"], "acts": acts})


@router.get("/changes")
def changes(live: Live) -> Response:
    with live.asking() as director:
        return reply({"changes": director.changes()})


@router.post("/undo")
def undo(live: Live, given: _Undo | None = None) -> Response:
    with live.directing(may_be_slow=True) as director:
        answer = director.undo(given and given.change, ANSWER_WITHIN_S)
    return reply(DONE | {"state": answer["state"], "text": answer["reason"]})


@router.post("/units")
def add(live: Live, given: _Addition) -> Response:
    keys, id = _keys(given), given.id
    with _changing(live, may_be_slow=True) as (director, done):
        if id is None:  # One that was placed a moment ago may not be on the map yet.
            taken = {*live.moment(None).row_of, *(each.id for each in live.world().forces), *live.made_ids}
            stem = f"{given.side[:90]}-{given.type[:90]}"
            id = next(each for number in count(1) if (each := f"{stem}-{number}") not in taken)
        answer = director.add_unit(id, given.type, given.side, given.at, wait_s=ANSWER_WITHIN_S, **keys)
        live.made_ids.add(id)
        _give(director, id, given.orders)
    return reply(done | {**answer, "entity": id})


@router.post("/units/set")
def change(live: Live, given: _Changes) -> Response:
    changes = _keys(given)
    if given.places and len(given.places) != len(given.named):
        raise UserError("Give one of the places for each of the ids.")
    places = {id: {"at": at} for id, at in zip(given.named, given.places, strict=False)}

    def act(director: "Director", id: str) -> ActAnswer:
        wait_s = ANSWER_WITHIN_S if given.orders else 0.0
        answer = director.change_unit(id, wait_s=wait_s, **changes | places.get(id, {}))
        _give(director, id, given.orders)
        return answer

    return _act_on_each(live, given, act, takes_passengers=bool(places or changes.keys() & {"side", "at"}))


@router.post("/units/remove")
def remove(live: Live, given: _Units) -> Response:
    is_game = not isinstance(live, DraftSource)  # In a draft, passengers stay where they were.
    return _act_on_each(
        live, given, lambda director, id: director.remove_unit(id, 0.0), takes_passengers=is_game
    )


@router.post("/sides")
def relate(live: Live, given: _Relation) -> Response:
    with _changing(live) as (director, done):
        director.set_relation(given.relation, given.side, given.other)
    return reply(done)


@router.get("/sides")
def relations(live: Live) -> Response:
    live.moment(None)
    world = live.world()
    listed = {
        side: {
            "enemies": [other for other in world.sides if world.relations.hostile(side, other)],
            "allies": world.relations.allies_of(side),
        }
        for side in world.sides
    }
    return reply({"sides": listed})


@router.post("/zones")
def zone(live: Live, given: _Zone) -> Response:
    keys = given.model_dump(exclude={"name", "points"}, exclude_unset=True)
    with _changing(live) as (director, done):
        director.set_zone(given.name, given.points, **keys)
    return reply(done)


@router.post("/weather")
def weather(live: Live, given: _Weather) -> Response:
    keys = _keys(given)
    with _changing(live) as (director, done):
        director.set_weather(**keys)
    return reply(done)


def _report(live: LiveSource, side: str, reports: list[Contact]) -> Response:
    sides = {*live.world().sides, *(each.side for each in live.moment(None).entities.descriptions)}
    if side not in sides:
        raise UserError(f"There is no side {side!r}. {suggest(side, sides)}")
    with _changing(live) as (director, done):
        for report in reports:
            director.emit(report)
    targets = {each.target for each in reports}
    made = [each.number for each in live.tracks(side, live.moment(None).time) if each.target in targets]
    return reply(done | {"tracks": made})


@router.post("/tracks/reveal")
def reveal(live: Live, given: _Revelation) -> Response:
    moment, reports = live.moment(None), []
    for id in given.named:
        if id not in moment.row_of:
            raise no_such_unit(None)
        unit = moment.entities[moment.row_of[id]]
        # The hub would refuse it too, but only after those before it had been revealed.
        if unit.side in (live.world().friends(given.side) or ()):
            raise HTTPException(400, f"{given.side} sees {name_on_map(unit)} already.")
        reports.append(revelation(unit, given.side))
    return _report(live, given.side, reports)


@router.post("/tracks")
def plant(live: Live, given: _Plant) -> Response:
    return _report(live, given.side, [FalseTrack(**given.model_dump()).report(f"false-{new_id()}")])


@router.post("/tracks/remove")
def drop_track(live: Live, given: _Track) -> Response:
    track = find_track(live, live.moment(None), given.side, given.track)
    with _changing(live) as (director, done):
        director.drop_track(track.target, given.side)
    return reply(done)
