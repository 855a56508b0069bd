"""The routes for seats: their links, who is present, and passing units between them."""

from fastapi import HTTPException, Request, Response
from pydantic import Field

from ..common.errors import UserError, suggest
from ..model.fields import Name
from ..model.forces import force_names
from ..model.view.knowledge import PASSED, REVOKED
from ..model.view.viewer import side_seat
from .access import Tokens
from .moments import command_at, no_such_unit
from .ordering import MAX_ORDERED
from .web import DONE, Body, Commander, Live, TheSource, command_router, reply

PRESENT_WITHIN_S = 10.0

commands = command_router()
directors_router = command_router(directors=True)


class _Seat(Body):
    seat: Name


class _Passing(_Seat):
    ids: tuple[Name, ...] = Field(min_length=1, max_length=MAX_ORDERED)


@directors_router.get("/links")
def links(source: TheSource, request: Request) -> Response:
    tokens: Tokens = request.app.state.tokens
    if source.mode == "live":
        playing = {each.side for each in source.moment(None).entities.descriptions}
        tokens.admit({*source.world().sides, *playing})
    present = request.app.state.presence.players_within(PRESENT_WITHIN_S)
    seats, names = source.world().seats, force_names(source.world().forces)
    players = sorted(tokens.players.items(), key=lambda each: (each[0].side, each[0].seat or ""))
    return reply(
        {
            "links": {viewer.seat or viewer.side: f"?token={token}" for viewer, token in players},
            "seats": [
                {
                    "seat": viewer.name,
                    "side": viewer.side,
                    "link": f"?token={token}",
                    "present": viewer in present,
                    "commands": [names.get(id, id) for id in seats[viewer.seat].commands]
                    if viewer.seat in seats
                    else [],
                }
                for viewer, token in players
            ],
        }
    )


@directors_router.post("/links/revoke")
def revoke(live: Live, request: Request, given: _Seat) -> Response:
    tokens: Tokens = request.app.state.tokens
    viewers = {viewer.name: viewer for viewer in tokens.players}
    if given.seat not in viewers:
        raise UserError(f"There is no seat {given.seat!r}. {suggest(given.seat, viewers)}")
    count, warning = tokens.revoked.get(given.seat, 0) + 1, {}
    try:
        tokens.revoke({given.seat: count})
    except UserError as error:
        warning = {"warning": str(error)}
    with live.directing() as director:
        director.log(
            REVOKED,
            f"The director revokes the link of {given.seat}",
            links=tokens.id,
            seat=given.seat,
            count=count,
        )
    return reply(DONE | warning | {"link": f"?token={tokens.players[viewers[given.seat]]}"})


@commands.post("/units/pass")
def pass_units(live: Live, viewer: Commander, given: _Passing) -> Response:
    moment, world = live.moment(None), live.world()
    command, sides = command_at(live, moment), set()
    for id in given.ids:
        if command.side_of(id) is None or viewer.side not in (None, command.side_of(id)):
            raise no_such_unit(viewer.side)
        if not command.may_order(viewer, id):
            raise HTTPException(403, f"{command.name_of(id)} is not under your command.")
        sides.add(command.side_of(id))
    if len(sides) > 1:
        raise UserError("Pass the units of one side at a time.")
    side = sides.pop()
    able = [
        side_seat(side),
        *(name for name, seat in world.seats.items() if seat.side == side and not seat.watches),
    ]
    if given.seat not in able:
        raise UserError(f"No seat {given.seat!r} of {side} can command them. {suggest(given.seat, able)}")
    name = command.name_of(given.ids[0])
    more = f" and {len(given.ids) - 1} more" if len(given.ids) > 1 else ""
    with live.knowledge() as known:  # Or those that were once passed singly would stay behind.
        once_passed = [id for _, id in known.passed if command.may_order(viewer, id)]
    ids = [*dict.fromkeys([*given.ids, *(id for id in once_passed if {*command.upwards(id)} & {*given.ids})])]
    with live.directing() as director:
        text = f"{viewer.address} passes {name}{more} to {given.seat}"
        director.log(PASSED, text, source=viewer.name, side=side, units=ids, seat=given.seat)
    return reply(DONE)
