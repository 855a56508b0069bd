"""The routes for a staff's own work: its messages and its drawings."""

import secrets
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from ..common.errors import UserError, suggest
from ..model.fields import Name
from ..model.names import Names
from ..model.view import correspondence, drawings
from ..model.view.correspondence import MAX_MESSAGES, Contents, Message, Thread
from ..model.view.drawings import MAX_DRAWINGS, Drawing, Sketch
from ..model.view.viewer import UMPIRE, Viewer, side_seat
from ..model.words import plural, with_article
from .live import LiveSource
from .moments import past_seconds
from .ordering import find_track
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
)

MAX_THREADS = 5000
MAX_READERS = 1000
_READERS_NAMED = 6

router = APIRouter(prefix="/api")
commands = command_router()


class _Writing(Contents, defer_build=False):
    to: tuple[Name, ...] = Field(default=(), max_length=MAX_READERS)
    thread: Name | None = None


class _Read(Body):
    thread: Name
    count: int | None = Field(default=None, ge=0)  # how many of its messages were on the page


class _Sketch(Sketch, defer_build=False):
    id: Name | None = None  # that of the drawing which it replaces


class _Erasure(Body):
    id: Name


def new_id() -> str:
    """A count would tell a seat how much the others write."""
    return secrets.token_hex(6)


@router.get("/threads")
def threads(
    source: TheSource,
    viewer: AnyViewer,
    side: SeenSide,
    at: str | None = None,
    seat: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_THREADS)] = 100,
) -> Response:
    at_s = past_seconds(source, at)
    if seat and viewer.side is None:
        if seat not in (seats := source.world().seats):
            raise UserError(f"There is no seat {seat!r}. {suggest(seat, seats)}")
        viewer = Viewer(seats[seat].side, seat)
    source.moment(at_s)
    with source.knowledge(at_s) as known:
        # A request about the clock cannot wait for the director to come back from another side's view.
        hears_all = viewer.side is None and source.mode == "live"
        seen = known.correspondence.seen_by(viewer)
        found = [each for each in seen if side in (None, each.side) or (hears_all and each.request)]
        # One that still wants an answer or a reading is listed however old it is.
        listed = [
            each.as_seen_by(viewer)
            for place, each in enumerate(found)
            if place < limit or each.request or each.unread(viewer)
        ]
    return reply({"threads": listed, "total": len(found)})


def _thread(live: LiveSource, viewer: Viewer, id: str) -> Thread:
    live.moment(None)
    with live.knowledge() as known:
        thread = known.correspondence.threads.get(id)
    if thread is None or not thread.is_seen_by(viewer):
        raise HTTPException(404, "There is no thread with that id.")
    return thread


def _readers_by_side(live: LiveSource, viewer: Viewer, to: tuple[str, ...]) -> dict[str, list[str]]:
    """The umpire may write to several sides at once. Each gets a thread of its own."""
    world = live.world()
    sides = (
        [viewer.side]
        if viewer.side
        else {*world.sides, *(each.side for each in live.moment(None).entities.descriptions)}
    )
    side_of = {side_seat(side): side for side in sorted(sides)}
    side_of |= {name: seat.side for name, seat in world.seats.items() if seat.side in sides}
    side_of |= {UMPIRE: viewer.side} if viewer.side else {}
    found: dict[str, list[str]] = {}
    for given in to:
        name = Names(ids=side_of).find(given)
        if name is None:
            raise UserError(f"You cannot write to {given!r}. {suggest(given, side_of)}")
        if name not in found.setdefault(side_of[name], []):
            found[side_of[name]].append(name)
    return found


def _check_writing(live: LiveSource, viewer: Viewer, given: _Writing) -> None:
    check_sendable(given.text)
    if not given.text.strip():
        raise UserError("The message is empty.")
    if (given.thread is None) == (not given.to):
        raise UserError("Give either to, for a new thread, or the thread to reply in.")
    if given.answer and (viewer.side or not given.thread):
        raise HTTPException(403, "Only the umpire answers a request, in its thread.")
    if given.request and viewer.side is None:
        raise UserError("A request is made of the umpire, by a player.")
    if given.request in ("slow", "pause") and viewer.seat and live.world().seats[viewer.seat].watches:
        raise HTTPException(403, "This seat only watches.")


@commands.post("/threads")
def write(live: Live, viewer: AnyViewer, given: _Writing) -> Response:
    _check_writing(live, viewer, given)
    thread = _thread(live, viewer, given.thread) if given.thread else None
    readers = {thread.side: thread.members} if thread else _readers_by_side(live, viewer, given.to)
    if given.request and not all(UMPIRE in each for each in readers.values()):
        raise UserError("A request needs the umpire among its readers.")
    moment, messages = live.moment(None), []
    for side, to in readers.items():
        with live.knowledge() as known:
            if known.correspondence.written[side] >= MAX_MESSAGES:
                raise UserError(f"Side {side} has the limit of {MAX_MESSAGES:,} messages.")
        fields, id = given.model_dump(include=set(Contents.model_fields)), new_id()
        if given.track is not None and given.at is None:
            fields["at"] = find_track(live, moment, side, given.track).report[:2]  # It outlasts the track.
        messages.append(
            (side, Message(**fields, id=id, thread=given.thread or id, author=viewer.address, to=tuple(to)))
        )
    with live.directing() as director:
        for side, message in messages:
            others = [each for each in message.to if each != message.author] or [message.author]
            named = ", ".join(others) if len(others) <= _READERS_NAMED else plural(len(others), "seat")
            lon, lat = message.at or (None, None)
            director.log(
                correspondence.MESSAGE,
                f"{message.author} to {named}: {message.text}",
                source=viewer.name,
                side=side,
                lon=lon,
                lat=lat,
                message=message.model_dump(exclude_none=True),
            )
    return reply(DONE | {"threads": [message.thread for _, message in messages]})


@commands.post("/threads/read")
def read(live: Live, viewer: AnyViewer, given: _Read) -> Response:
    thread = _thread(live, viewer, given.thread)
    count = len(thread.messages) if given.count is None else min(given.count, len(thread.messages))
    if thread.unread(viewer) and count > thread.read.get(viewer.address, 0):
        with live.directing() as director:
            text = f"{viewer.address} reads a message"
            director.log(
                correspondence.READ,
                text,
                source=viewer.name,
                side=thread.side,
                thread=thread.id,
                reader=viewer.address,
                count=count,
            )
    return reply(DONE)


def _drawings(source: Source, side: str | None, at_s: float | None = None) -> dict[str, Drawing]:
    source.moment(at_s)
    with source.knowledge(at_s) as known:
        return known.drawings.of(side)


@router.get("/drawings")
def drawn(source: TheSource, side: SeenSide, at: str | None = None) -> Response:
    return reply({"drawings": list(_drawings(source, side, past_seconds(source, at)).values())})


def _no_such_drawing() -> HTTPException:
    return HTTPException(404, "There is no drawing with that id.")


@commands.post("/drawings")
def draw(live: Live, viewer: Commander, side: SeenSide, given: _Sketch) -> Response:
    check_sendable(given.label)
    known = _drawings(live, side)
    if given.id is not None and given.id not in known:
        raise _no_such_drawing()
    if given.id is None and len(known) >= MAX_DRAWINGS:
        raise UserError(f"The map has the limit of {MAX_DRAWINGS} drawings. Delete some first.")
    drawing = Drawing(**given.model_dump(exclude={"id"}), id=given.id or new_id(), author=viewer.address)
    text = f"{viewer.address} {'redraws' if given.id else 'draws'} {drawing.label or with_article(drawing.shape)}"
    lon, lat = drawing.points[0]
    with live.directing() as director:
        director.log(
            drawings.DRAWN,
            text,
            source=viewer.name,
            side=side,
            lon=lon,
            lat=lat,
            drawing=drawing.model_dump(),
        )
    return reply(DONE | {"id": drawing.id})


@commands.post("/drawings/remove")
def erase(live: Live, viewer: Commander, side: SeenSide, given: _Erasure) -> Response:
    drawing = _drawings(live, side).get(given.id)
    if drawing is None:
        raise _no_such_drawing()
    text = f"{viewer.address} deletes {drawing.label or with_article(drawing.shape)}"
    with live.directing() as director:
        director.log(drawings.ERASED, text, source=viewer.name, side=side, id=drawing.id)
    return reply(DONE)
