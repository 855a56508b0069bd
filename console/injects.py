"""The director's routes for injects. No player can reach them."""

from fastapi import HTTPException, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ..federate.umpire import IdsInUseError
from ..model.fields import Name, PlainMap
from ..model.injects import MAX_INJECTS
from ..scenarios.inject_sheets import read_sheet
from .web import DONE, Body, Live, check_sendable, command_router, reply

router = command_router(directors=True)


class _Injects(Body):
    injects: list[PlainMap] = Field(min_length=1, max_length=MAX_INJECTS)


class _Ids(Body):
    ids: list[Name] = Field(min_length=1, max_length=MAX_INJECTS)


@router.get("/injects")
def listed(live: Live) -> Response:
    with live.asking() as director:
        return reply({"injects": director.injects()})


@router.post("/injects")
def plan(live: Live, given: _Injects) -> Response:
    check_sendable(given.injects)
    with live.directing(may_be_slow=True) as director:
        return reply(DONE | {"ids": director.add_injects(*given.injects)})


@router.post("/injects/load")
async def load(live: Live, request: Request, replace: bool = False) -> Response:
    """The body is a CSV file."""

    def merge(data: bytes) -> Response:
        injects = [row.inject for row in read_sheet(data, "The file")]
        try:
            with live.directing(may_be_slow=True) as director:
                ids, kept = director.merge_injects(injects, replace)
        except IdsInUseError as error:
            raise HTTPException(412, str(error)) from None
        return reply(DONE | {"ids": ids, "kept": kept})

    return await run_in_threadpool(merge, await request.body())


@router.post("/injects/fire")
def fire(live: Live, given: _Ids) -> Response:
    with live.directing() as director:
        director.fire_injects(*given.ids)
    return reply(DONE)


@router.post("/injects/hold")
def hold(live: Live, given: _Ids) -> Response:
    with live.directing() as director:
        director.hold_injects(*given.ids)
    return reply(DONE)


@router.post("/injects/release")
def release(live: Live, given: _Ids) -> Response:
    with live.directing() as director:
        director.release_injects(*given.ids)
    return reply(DONE)


@router.post("/injects/remove")
def remove(live: Live, given: _Ids) -> Response:
    with live.directing() as director:
        director.remove_injects(*given.ids)
    return reply(DONE)
