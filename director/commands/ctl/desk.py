"""The subcommands of ``warclock ctl`` for the umpire's acts, and for taking them back."""

import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ....common.errors import UserError
from ....common.settings import fold_key
from .group import ctl, director_of, time_to_come
from .units import assigned_keys, spelt_side, unit_names, units_under, waiting

if TYPE_CHECKING:
    from ....federate.director_link import Director
    from ....model.entities import Entity
    from ....model.messages.from_hub import ActAnswer

unit = typer.Typer(no_args_is_help=True, help="Add, change or remove units, as the umpire.")
track = typer.Typer(no_args_is_help=True, help="Change what a side's players see, as the umpire.")
ctl.add_typer(unit, name="unit")
ctl.add_typer(track, name="track")

Units = Annotated[
    str, typer.Argument(metavar="UNITS", help="A unit, a headquarters, or several with commas between.")
]
Side = Annotated[str, typer.Option("--side", metavar="SIDE")]
Corners = Annotated[list[str] | None, typer.Option(metavar="LON,LAT", help="A corner of its area.")]
_WAIT_S = 15.0
_SENT = "Sent. It takes effect at its simulator's next step."


def _ids(director: "Director", names: str) -> list[str]:
    """A name that is no headquarters is left for the hub to find."""
    everyone, ids = director.units(), []
    is_one = unit_names(everyone).matching(names)
    for name in [names] if is_one else [each.strip() for each in names.split(",")]:
        under = units_under(director, name, everyone)
        if under == []:
            raise UserError(f"No unit under {name} is on the map.")
        ids += [each["id"] for each in under] if under else [name]
    return list(dict.fromkeys(ids))


def _entities(director: "Director", ids: list[str]) -> list["Entity"]:
    from ....model.frames import names_of

    everyone, found = director.entities(), []
    row_of = {each.id: row for row, each in enumerate(everyone.descriptions)}
    names = names_of(everyone.descriptions)
    for name in ids:
        if not (id := names.find(name)):
            raise UserError(f"No unit is named {name!r}. See `warclock ctl units`.")
        found.append(everyone[row_of[id]])
    return found


def _act(director: "Director", ids: list[str], act: Callable[[str], "ActAnswer"], done: str) -> None:
    answers = director.act_on_each(ids, act, _WAIT_S)
    for id, answer in answers.items():
        if answer["state"] != "refused":
            print(
                f"{done} {id}." if answer["state"] == "done" else _SENT if len(ids) == 1 else f"{id}: {_SENT}"
            )
    if refusals := [each["reason"] for each in answers.values() if each["state"] == "refused"]:
        raise UserError("\n".join(refusals))


@unit.command()
def add(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID")],
    type: Annotated[str, typer.Option("--type", metavar="TYPE", help="See: warclock scenarios --types")],
    side: Side,
    at: Annotated[str | None, typer.Option("--at", metavar="LON,LAT", help="Or give aboard=ID.")] = None,
    keys: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]…", help="As under forces: name, parent, heading, …"),
    ] = None,
) -> None:
    """Put a new unit on the map. If no federate plays its type, a bundled one is started."""
    given: dict[str, Any] = assigned_keys(keys) | {"id": id, "type": type, "side": side, "at": at}
    director = director_of(context)
    _act(director, [id], lambda _: director.add_unit(**given | {"wait_s": 0}), "Added")  # pyright: ignore[reportArgumentType]


@unit.command("set")
def change(
    context: typer.Context, units: Units, keys: Annotated[list[str], typer.Argument(metavar="KEY=VALUE…")]
) -> None:
    """Change units: at=LON,LAT, side, name, parent, heading, federate, or health, fuel or ammunition as a share."""
    from ....model.acts import less_passengers

    given = assigned_keys(keys)
    if given.keys() & {"id", "wait_s"}:
        raise UserError("A unit's id cannot change. Remove it, and add another.")
    director, named = director_of(context), set(map(fold_key, given))
    ids = _ids(director, units)
    if named & {"side", "at"}:
        ids = less_passengers(ids, director.entities().descriptions)
    director.look()  # So that the next look has only the events since.

    def act(id: str) -> "ActAnswer":
        if "federate" not in named:
            return director.change_unit(id, 0, **given)
        answer = director.change_unit(id, _WAIT_S, **given)
        if answer["state"] == "done":
            _check_it_is_kept(director, id)
        return answer

    _act(director, ids, act, "Changed")


def _check_it_is_kept(director: "Director", name: str) -> None:
    """A federate that cannot play a unit gives it back, after the act is done. One that can declares its orders."""
    ids = unit_names(director.units()).matching(name)
    for _ in waiting():
        if all(director.repertoire(each) for each in ids):
            break
    for event in director.look().events:
        if event.kind == "handover" and event.entity in ids and (why := event.data.get("reason")):
            raise UserError(f"{name} was given back: {why}. `warclock ctl undo` gives it its orders again.")


@unit.command()
def remove(context: typer.Context, units: Units) -> None:
    """Take units off the map, with all aboard them. It counts as no loss."""
    from ....model.acts import less_passengers

    director = director_of(context)
    ids = less_passengers(_ids(director, units), director.entities().descriptions)
    _act(director, ids, lambda id: director.remove_unit(id, 0), "Removed")


@track.command()
def reveal(context: typer.Context, units: Units, side: Side) -> None:
    """Give a side one true report of each unit."""
    from ....model.acts import revelation

    director = director_of(context)
    found = _entities(director, _ids(director, units))
    with director.as_one_change():
        for each in found:
            director.emit(revelation(each, side))
            print(f"Revealed {each.id} to {side}.")


@track.command()
def plant(
    context: typer.Context,
    side: Side,
    at: Annotated[str, typer.Option("--at", metavar="LON,LAT")],
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]…", help="domain, kind, of_side or error")
    ] = None,
) -> None:
    """Give a side one report of something that is not there."""
    from ....federate.umpire import checked
    from ....model.injects import FalseTrack

    id = f"false-{secrets.token_hex(3)}"
    director_of(context).emit(
        checked(FalseTrack, **assigned_keys(keys) | {"side": side, "at": at}).report(id)
    )
    print(f"Planted {id} for {side}.")


@track.command("remove")
def drop_track(
    context: typer.Context,
    units: Annotated[str, typer.Argument(metavar="UNITS", help="As for reveal, or a false track's id.")],
    side: Side,
) -> None:
    """Take any tracks of these units off a side's map."""
    director = director_of(context)
    holder, names = spelt_side(director, side, director.units()) or side, _ids(director, units)
    false = [each for each in names if each.startswith("false-")]
    ids = [*false, *(each.id for each in _entities(director, [each for each in names if each not in false]))]
    with director.as_one_change():
        for id in ids:
            director.drop_track(id, holder)
            print(f"{holder} has no track of {id} now.")


@ctl.command()
def sides(
    context: typer.Context,
    relation: Annotated[str, typer.Argument(metavar="hostile|neutral|allied")],
    side: Annotated[str, typer.Argument(metavar="SIDE")],
    other: Annotated[str, typer.Argument(metavar="SIDE")],
) -> None:
    """Change how two sides stand to each other."""
    director_of(context).set_relation(relation, side, other)
    print(f"{side} and {other} are now {relation.lower()}.")


@ctl.command()
def zone(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME")],
    keys: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]…", help="As under zones: side, weapons, mines or public"),
    ] = None,
    point: Corners = None,
    delete: Annotated[bool, typer.Option("--delete")] = False,
) -> None:
    """Draw a zone, or delete one. One that is redrawn keeps the keys that are not given."""
    from ....federate.umpire import checked
    from ....model.zones import Zone

    if delete == bool(point):
        raise UserError("Give three or more corners, each as --point=LON,LAT, or else --delete.")
    given = checked(Zone, **assigned_keys(keys) | {"points": point}) if point else None
    drawn = given.model_dump(by_alias=True, exclude_unset=True) if given else {}
    director_of(context).set_zone(name, drawn.pop("points", None), **drawn)
    print(f"{'Deleted' if delete else 'Drew'} the zone {name}.")


@ctl.command()
def weather(
    context: typer.Context,
    sea_state: Annotated[float | None, typer.Option(metavar="0-9")] = None,
    visibility: Annotated[str | None, typer.Option(metavar="DISTANCE", help="Such as '2 km'.")] = None,
    point: Corners = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Start then. +10m is from now.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME")] = None,
) -> None:
    """Change the weather, everywhere or in an area."""
    director = director_of(context)
    times = {key: time_to_come(director, text) for key, text in {"at": at, "until": until}.items() if text}
    director.set_weather(sea_state=sea_state, visibility=visibility, points=point or None, **times)
    print("The weather is set.")


@ctl.command()
def undo(
    context: typer.Context,
    only_list: Annotated[bool, typer.Option("--list", help="Only list the changes, the last first.")] = False,
) -> None:
    """Take back the umpire's last change, wherever it was made."""
    from ...terminal import printable

    director = director_of(context)
    if only_list:
        print(
            "\n".join(printable(each["text"]) for each in director.changes()) or "There is nothing to undo."
        )
        return
    answer = director.undo(wait_s=_WAIT_S)
    print(printable(f"Undone: {answer['reason']}.") if answer["state"] == "done" else _SENT)
