"""The HTTP API's routes that only read. Whatever a player may get passes through `model.view`."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from ..common.times import MAX_TIME_S
from ..model.symbols import MAX_SYMBOLS, symbols
from ..model.view import scenery, sight
from .base_map import MAX_ZOOM, BaseMap
from .coast import needs_coast, surroundings
from .editor.source import DraftSource
from .feed import FeedQuery
from .moments import moment_at, once, past_seconds, seconds
from .places import describe_place, read_place
from .source import Source
from .web import AnyViewer, Live, SeenSide, TheSource, encode, only_director, reply

API_VERSION = 1
MAX_EVENTS = 5000
_BLASTS = FeedQuery(limit=60, kinds=frozenset({"detonation"}))

router = APIRouter(prefix="/api")


@router.get("/game")
def game(
    source: TheSource, viewer: AnyViewer, side: SeenSide, request: Request, at: str | None = None
) -> Response:
    moment = moment_at(source, at)
    world, base_map = source.world(past_seconds(source, at)), request.app.state.base_map
    about = {
        "api": API_VERSION,
        "mode": source.mode,
        **({"editing": True} if isinstance(source, DraftSource) else {}),
        "role": "director" if viewer.side is None else "player",
        "side": side,
        "seat": viewer.side and viewer.name,
        "seats": {name: seat for name, seat in world.seats.items() if viewer.side in (None, seat.side)},
        "base_map": base_map and {"area": base_map.area},
        "has_report": bool(request.app.state.archive and request.app.state.archive.report),
    }
    if needs_coast(world):
        world = surroundings(world, moment, side)
    return reply({**about, **scenery.scenery(world, side, moment.time)})


@router.get("/tiles/{zoom}/{column}/{row}")
def tile(
    _: AnyViewer, request: Request, zoom: Annotated[int, Path(ge=0, le=MAX_ZOOM)], column: int, row: int
) -> Response:
    base_map: BaseMap | None = request.app.state.base_map
    if base_map is None:
        raise HTTPException(404, "This game has no base map.")
    return Response(
        base_map.tile(zoom, column, row),
        media_type="image/png",
        headers={"Cache-Control": "private, max-age=3600"},
    )


def _symbols(source: Source, side: str | None, at: str | None) -> Response:
    moment = moment_at(source, at)
    world, described = source.world(moment.time), moment.entities.descriptions
    seen = (described[row] for row in sight.seen_rows(moment.entities, world.friends(side)))
    coded = dict.fromkeys((each.side, sight.sidc_of(each)) for each in seen)
    wanted = [(sight.affiliation(world, side, owner), sidc) for owner, sidc in coded if sidc]
    return reply({"symbols": symbols(wanted[:MAX_SYMBOLS])})


@router.get("/symbols")
async def drawn_symbols(
    source: TheSource, side: SeenSide, request: Request, at: str | None = None
) -> Response:
    """Pages queue without threads while the symbols are drawn, so the map goes on."""
    async with request.app.state.drawing_symbols:
        return await run_in_threadpool(_symbols, source, side, at)


@router.get("/place")
def place(_: AnyViewer, text: Annotated[str, Query(max_length=200)]) -> Response:
    return reply(describe_place(*read_place(text)))


@router.get("/overlays/{id}")
def overlay(source: TheSource, side: SeenSide, id: str, at: str | None = None) -> Response:
    for each in scenery.overlays(source.world(past_seconds(source, at)), side):
        if scenery.overlay_id(each) == id:
            return Response(each.png, media_type="image/png")
    raise HTTPException(404, "There is no overlay with that id. The game lists its overlays at api/game.")


@router.get("/status")
def status(source: TheSource, viewer: AnyViewer) -> Response:
    return reply(sight.status(source.status(), viewer.side))


@router.get("/pulse")
def pulse(
    live: Live, viewer: AnyViewer, side: SeenSide, after: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """All that a page must hear of promptly, in one request. It asks for the rest only when a version changes."""
    moment = live.moment(None)
    blasts = live.events(side, _BLASTS._replace(limit=0) if after is None else _BLASTS._replace(after=after))
    panels = once(
        moment,
        ("panels", side),
        lambda: hashlib.blake2b(encode(sight.panels(moment.panels, side)), digest_size=8),
    )
    with live.knowledge() as known:
        versions = {
            "events": blasts.last,
            "panels": panels.hexdigest(),
            "orders": known.orders.versions[side],
            "threads": known.correspondence.version(viewer),
            "drawings": known.drawings.versions[side],
        }
    listed = [sight.event(*each, side) for each in blasts.events]
    return reply(
        {
            "status": sight.status(live.status(), viewer.side),
            "run": live.run,
            "versions": versions,
            "blasts": listed,
        }
    )


@router.get("/picture")
def picture(source: TheSource, side: SeenSide, at: str | None = None) -> Response:
    moment = moment_at(source, at)

    def draw() -> bytes:
        tracks = [] if side is None else source.tracks(side, moment.time)
        world = surroundings(source.world(moment.time), moment, side)
        return encode(sight.picture(world, moment, tracks, side))

    return reply(once(moment, ("picture", side), draw))


@router.get("/trails")
def trails(
    source: TheSource,
    side: SeenSide,
    at: str | None = None,
    span_s: Annotated[float, Query(gt=0, le=MAX_TIME_S)] = 1800,
) -> Response:
    end = seconds(source, at)
    if end is None or source.mode == "replay":
        end = source.moment(end).time
    return reply({"trails": sight.trails(source.world(end), source.trails(end, span_s), side)})


@router.get("/events")
def events(
    source: TheSource,
    side: SeenSide,
    kind: Annotated[list[str] | None, Query()] = None,
    without: Annotated[list[str] | None, Query()] = None,
    text: Annotated[str, Query(max_length=200)] = "",
    after: Annotated[int, Query(ge=0)] = 0,
    before: Annotated[int | None, Query(ge=1)] = None,
    start: str | None = None,
    end: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_EVENTS)] = 200,
) -> Response:
    span = seconds(source, start), seconds(source, end)
    query = FeedQuery(
        limit, frozenset(kind or ()), frozenset(without or ()), text.strip(), after, *span, before
    )
    page = source.events(side, query)
    listed = [sight.event(*each, side) for each in page.events]
    return reply({"events": listed, "kinds": page.kinds, "last": page.last})


@router.get("/panels")
def panels(source: TheSource, side: SeenSide, at: str | None = None) -> Response:
    return reply({"panels": sight.panels(source.panels(past_seconds(source, at)), side)})


@router.get("/clock-samples", dependencies=[Depends(only_director)])
def clock_samples(source: TheSource) -> Response:
    return reply({"samples": source.clock_samples()})
