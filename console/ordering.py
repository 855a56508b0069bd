"""The routes for orders: what a selection takes, giving them, and what became of them."""

import asyncio
import time
from collections.abc import Iterable
from itertools import chain
from typing import Annotated, NamedTuple, Self

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field, StrictFloat, StrictStr, model_validator
from starlette.concurrency import run_in_threadpool

from ..common.errors import UserError
from ..common.settings import fold_key
from ..model.acts import takers_among
from ..model.fields import Name, PlainMap, Position
from ..model.frames import find_named
from ..model.geodesy import offset_m, shifted
from ..model.interactions import MAX_POINTS, Order
from ..model.order_log import OrderEntry
from ..model.orders import GO_TO, PATROL, RETURN, SPEED, WEAPONS_FREE, WEAPONS_HOLD, OrderKind, Repertoire
from ..model.view import sight
from ..model.view.orders import is_live, is_waiting, seen_order
from ..model.view.seen import SeenOrder
from ..model.view.tracks import Track, track_name
from ..model.view.truth import Moment
from ..model.view.viewer import Viewer
from .live import LiveSource
from .moments import command_at, moment_at, no_such_unit, seconds
from .source import Source
from .web import (
    DONE,
    AnyViewer,
    Body,
    Commander,
    Live,
    SeenSide,
    TheSource,
    check_sendable,
    command_router,
    reply,
    spend,
)

MAX_ORDERED = 1000  # units at once
MAX_LISTED = 5000
ANSWER_WITHIN_S = 2.0
_ASK_EVERY_S = 0.05
_UNITS_PER_COMMAND = 10  # as the limit on commands counts them
# What a federate that declares nothing is likely to understand.
_UNDECLARED = Repertoire(orders=(GO_TO, PATROL, SPEED, WEAPONS_FREE, WEAPONS_HOLD))

router = APIRouter(prefix="/api")
commands = command_router()


class _Given(Body):
    entity: Name | None = None  # a unit or a headquarters
    entities: tuple[Name, ...] = Field(default=(), max_length=MAX_ORDERED)
    action: Name
    points: tuple[Position, ...] = Field(default=(), max_length=MAX_POINTS)
    speed_m_per_s: float | None = Field(default=None, ge=0)
    details: PlainMap = Field(default_factory=dict)
    target: Name | None = None
    track: int | None = Field(default=None, ge=1, lt=2**63)
    at: StrictFloat | StrictStr | None = None
    after: bool = False
    subordinates: bool = False
    formation: bool = False
    wait: bool = True
    # A panel's button holds a whole `Order`, which is posted as it is. The game gives these two.
    id: None = None
    author: None = None

    @model_validator(mode="after")
    def _names_its_units(self) -> Self:
        if (self.entity is None) == (not self.entities):
            raise ValueError("give either entity or entities")
        if self.track is not None and (self.target is not None or self.points):
            raise ValueError("a track stands for the target and its point, so give neither with it")
        return self


class _Cancel(Body):
    id: Name


class _Taker(NamedTuple):
    id: str
    repertoire: Repertoire | None


def _by_name(moment: Moment, name: str, side: str | None) -> str:
    """The director may type what the map shows."""
    if side is not None or name in moment.row_of:
        return name
    found = find_named(name, moment.entities.descriptions)
    return found.id if found else name


def _selected(
    live: LiveSource, moment: Moment, viewer: Viewer, ids: Iterable[str], subordinates: bool
) -> dict[str, list[str]]:
    """Return, for each unit or headquarters named, the units that it stands for and the viewer commands."""
    command, found = command_at(live, moment), {}
    for given in ids:
        id = given if command.side_of(given) else _by_name(moment, given, viewer.side)
        if command.side_of(id) is None or viewer.side not in (None, command.side_of(id)):
            raise no_such_unit(viewer.side)
        meant = [id] if id in moment.row_of and not subordinates else command.units_under(id)
        if not meant:
            raise UserError(f"There are no units under {id}.")
        found[id] = [each for each in meant if command.may_order(viewer, each)]
    return found


def _takers(live: LiveSource, moment: Moment, viewer: Viewer, selected: dict[str, list[str]]) -> list[_Taker]:
    """Return those that would take the order, each once: a battery does for its vehicles."""
    ids = dict.fromkeys(chain.from_iterable(selected.values()))
    if len(ids) > MAX_ORDERED:
        raise UserError(f"That is {len(ids):,} units. Order at most {MAX_ORDERED:,} at once.")
    command, healths = command_at(live, moment), moment.entities.column("health")
    known: dict[object, Repertoire | None] = {}
    takers: dict[str, Repertoire | None] = {}
    with live.asking() as director:
        for id in ids:
            unit = moment.entities.descriptions[moment.row_of[id]]
            # Units that are so alike take the same orders, and the hub is asked about one of them.
            # Under a wreck, one of them may have taken its place.
            parent = command.parent_of(id)
            is_orphan = parent in moment.row_of and healths[moment.row_of[parent]] <= 0
            sort = id if is_orphan else (unit.owner, unit.kind, str(unit.attributes.get("type", id)), parent)
            if sort not in known:
                known[sort] = director.repertoire(id)
            found = known[sort]
            takers[found.whole if found and found.whole else id] = found
    return [
        _Taker(id, found)
        for id, found in takers.items()
        if id in moment.row_of and command.may_order(viewer, id)
    ]


@router.get("/repertoire")
def repertoire(
    live: Live, viewer: AnyViewer, id: Annotated[list[str], Query()], subordinates: bool = False
) -> Response:
    moment = live.moment(None)
    takers = _takers(live, moment, viewer, _selected(live, moment, viewer, id, subordinates))
    kinds: dict[object, OrderKind] = {}
    for taker in takers:
        for kind in (taker.repertoire or _UNDECLARED).orders:
            if not kind.hidden:
                kinds.setdefault(kind.label if kind == RETURN else kind.action, kind)
    moving = [each.repertoire for each in takers if each.repertoire and each.repertoire.fastest_m_per_s]
    return reply(
        {
            "units": [each.id for each in takers],
            "orders": [each.model_dump(exclude={"hidden"}) for each in kinds.values()],
            "declared": all(each.repertoire for each in takers),
            "slowest_m_per_s": max((each.slowest_m_per_s for each in moving), default=None),
            "fastest_m_per_s": min((each.fastest_m_per_s for each in moving), default=None),
        }
    )


def find_track(source: Source, moment: Moment, side: str | None, number: int) -> Track:
    tracks = (
        [] if side is None else sight.foreign(source.world(), moment, source.tracks(side, moment.time), side)
    )
    found = next((each for each in tracks if each.number == number), None)
    if found is None:
        raise HTTPException(404, f"The side holds no track {track_name(number)}. It may have been lost.")
    return found


def _aimed(live: LiveSource, moment: Moment, given: _Given, taker: _Taker) -> PlainMap:
    """Return the fields that a track stands for. An order that asks for a place gets only that."""
    if given.track is None:
        return {}
    track = find_track(live, moment, command_at(live, moment).side_of(taker.id), given.track)
    kind = taker.repertoire and taker.repertoire.kind_of(fold_key(given.action))
    place = {"points": ((track.report.lon, track.report.lat),)}
    if kind and kind.asks != "target":
        return place
    return place | {"target": track.target, "details": given.details | {"track": track.number}}


def _in_formation(
    moment: Moment, ids: list[str], points: tuple[Position, ...]
) -> dict[str, tuple[Position, ...]]:
    """Return each unit's points, which keep its present place about the middle of them all."""
    lons, lats = moment.entities.frame[[moment.row_of[id] for id in ids], :2].T
    east_m, north_m = offset_m(lons[0], lats[0], lons, lats)
    point_lons, point_lats = np.array(points).T
    return {
        id: tuple(map(tuple, np.column_stack(shifted(point_lons, point_lats, east, north)).round(6).tolist()))
        for id, east, north in zip(ids, east_m - east_m.mean(), north_m - north_m.mean(), strict=True)
    }


def _give(
    live: LiveSource, request: Request, viewer: Viewer, given: _Given
) -> tuple[list[tuple[str, str | None]], list[PlainMap]]:
    """Return each unit that was ordered, with its order's id, and the answers of those that could not be."""
    check_sendable(given.details)
    moment, named = live.moment(None), given.entities or (given.entity or "",)
    selected = _selected(live, moment, viewer, named, given.subordinates)
    takers = _takers(live, moment, viewer, selected)
    if not takers or not all(selected.values()):
        name = command_at(live, moment).name_of(min(selected, key=lambda id: len(selected[id])))
        raise HTTPException(403, f"{name} is not under your command.")
    spend(request, viewer, len(takers) // _UNITS_PER_COMMAND)
    target = given.target and _by_name(moment, given.target, viewer.side)
    if target and viewer.side and not sight.find_entity(moment, target, live.world().friends(viewer.side)):
        raise HTTPException(
            404, "Your side has no unit with that target's id. Name any other target by its track."
        )
    shared = given.model_dump(include={"action", "points", "speed_m_per_s", "details", "after"})
    shared |= {"target": target, "at": seconds(live, given.at), "author": viewer.side and viewer.name}
    if len(takers) > 1:
        # A command has units of many sorts. If none takes the order, the first says why.
        has_points = bool(given.points or given.track)
        meant = {
            *takers_among(dict(takers), fold_key(given.action), has_points, moment.entities.descriptions)
        }
        takers = [each for each in takers if each.id in meant] or takers[:1]
    places = (
        _in_formation(moment, [each.id for each in takers], given.points)
        if given.formation and given.points
        else {}
    )
    orders = [
        Order(
            **shared
            | {"entity": each.id, "points": places.get(each.id, given.points)}
            | _aimed(live, moment, given, each)
        )
        for each in takers
    ]
    sent, refusals = [], []
    with live.directing() as director, director.as_one_change():
        for order in orders:
            try:
                sent.append((order.entity, director.emit(order)))
            except UserError as error:  # The others still get the order.
                if viewer.side is None:  # The hub's own answer suggests the nearest name, of any side.
                    refusals.append(
                        {"id": None, "entity": order.entity, "state": "refused", "reason": str(error)}
                    )
    if not sent:
        raise UserError(refusals[0]["reason"]) if refusals else no_such_unit(viewer.side)
    return sent, refusals


def _seen(source: Source, moment: Moment, entries: Iterable[OrderEntry], side: str | None) -> list[SeenOrder]:
    world, tracks = source.world(moment.time), source.tracks(side, moment.time) if side else []
    return [seen_order(each, world, moment, tracks, side) for each in entries]


def _answers(live: LiveSource, sent: list[tuple[str, str | None]], side: str | None) -> list[PlainMap]:
    moment = live.moment(None)
    with live.knowledge() as known:
        entries = [entry for _, id in sent if id and (entry := known.orders.find(id))]
    seen = {each["id"]: each for each in _seen(live, moment, entries, side)}
    unseen = {"state": "pending", "reason": ""}
    return [
        {"id": id, "entity": entity, **{key: seen.get(id or "", unseen)[key] for key in unseen}}
        for entity, id in sent
    ]


@commands.post("/orders")
async def give(live: Live, request: Request, viewer: Commander, given: _Given) -> Response:
    """It waits without a thread, so that many orders awaiting answers cannot hold up anyone's map."""
    sent, refusals = await run_in_threadpool(_give, live, request, viewer, given)
    give_up_s = time.monotonic() + ANSWER_WITHIN_S * given.wait
    while True:
        answers = await run_in_threadpool(_answers, live, sent, viewer.side)
        if time.monotonic() >= give_up_s or all(
            each["state"] != "pending" or each["reason"] for each in answers
        ):
            first = {key: answers[0][key] for key in ("id", "state", "reason")}
            return reply(DONE | first | {"orders": answers + refusals})
        await asyncio.sleep(_ASK_EVERY_S)


@commands.post("/orders/cancel")
def cancel(live: Live, viewer: Commander, given: _Cancel) -> Response:
    moment = live.moment(None)
    with live.knowledge() as known:
        entry = known.orders.find(given.id)
    if entry is None or viewer.side not in (None, entry["side"]):
        raise HTTPException(404, "There is no order with that id.")
    if not is_waiting(entry):
        raise UserError(
            "That order is not waiting to start. To end one that has started, order stop or resume."
        )
    if not (command := command_at(live, moment)).may_order(viewer, entry["entity"]):
        raise HTTPException(403, f"{command.name_of(entry['entity'])} is not under your command.")
    with live.directing() as director:
        director.cancel_order(given.id)
    return reply(DONE)


@router.get("/orders")
def listed(
    source: TheSource,
    side: SeenSide,
    at: str | None = None,
    id: str | None = None,
    entity: str | None = None,
    open: bool = False,
    limit: Annotated[int, Query(ge=1, le=MAX_LISTED)] = 200,
) -> Response:
    moment = moment_at(source, at)
    with source.knowledge(moment.time if at else None) as known:
        matches = [
            each
            for each in known.orders.of(side)
            if id in (None, each["id"]) and entity in (None, each["entity"]) and (is_live(each) or not open)
        ]
        latest = [each.copy() for each in matches[-limit:]]
    return reply({"orders": _seen(source, moment, latest, side), "total": len(matches)})
