"""The subcommands of ``warclock ctl`` for units and their orders."""

import json
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ....common.errors import UserError, suggest
from ....common.times import format_duration
from ....model.fields import PlainMap
from ....model.names import Names
from ..options import Json
from .group import ctl, director_of, time_to_come

if TYPE_CHECKING:
    from ....federate.director_link import Director
    from ....model.order_log import OrderEntry
    from ....model.unit_summary import UnitSummary

Side = Annotated[str | None, typer.Option("--side", metavar="SIDE", help="Only this side's.")]


def assigned_keys(texts: list[str] | None) -> PlainMap:
    from ....federate.configuring import assigned, parse_assignment

    keys: PlainMap = {}
    for text in texts or ():
        if "=" not in text:
            raise UserError(f"{text!r} has no value. Write it like health=0.5 or at=-4.5,49.6.")
        keys = assigned(keys, *parse_assignment(text))
    return keys


def unit_names(units: list["UnitSummary"]) -> Names:
    return Names((each["id"], each["name"]) for each in units)


def _names_by_id(units: list["UnitSummary"]) -> dict[str, str]:
    return {each["id"]: each["name"] for each in units}


def spelt_side(director: "Director", name: str | None, units: list["UnitSummary"]) -> str | None:
    """Return a side as the game spells it."""
    if name is None:
        return None
    known = {*director.game().sides, *(each["side"] for each in units)}
    if spelt := Names(ids=known).find(name):
        return spelt
    raise UserError(f"There is no side {name!r}. {suggest(name, known)}")


def _units(director: "Director") -> list["UnitSummary"]:
    if not (listed := director.units()):
        loading = [each for each in director.status()["federates"] if each["state"] in ("awaited", "joining")]
        if loading:
            names = ", ".join(each["name"] for each in loading)
            raise UserError(f"No unit is on the map yet, as the game waits for {names}. Try again soon.")
    return listed


def units_under(director: "Director", name: str, units: list["UnitSummary"]) -> list["UnitSummary"] | None:
    """Return the units under a headquarters, or None if the name is not that of one."""
    from ....model.forces import all_under

    forces = director.game().forces or ()
    headquarters = {each.id: each.name for each in forces if each.type is None}
    named = Names(headquarters.items())
    # A unit's name comes before a headquarters' name, but not before its id.
    if not named.matching(name) or (name not in headquarters and unit_names(units).matching(name)):
        return None
    parents = {each.id: each.parent for each in forces} | {each["id"]: each["parent"] for each in units}
    under = all_under(named.find(name) or name, parents)
    return [each for each in units if each["id"] in under]


@ctl.command()
def units(context: typer.Context, side: Side = None, as_json: Json = False) -> None:
    """List the units, with their places, health, tasks and stores."""
    from ...terminal import table_lines

    director = director_of(context)
    side = spelt_side(director, side, everyone := director.units())
    listed = [each for each in everyone if side in (None, each["side"])]
    if as_json:
        print(json.dumps(listed))
        return
    rows = [
        (
            *(each["id"], each["name"], each["type"], each["side"]),
            f"aboard {each['aboard']}" if each["aboard"] else f"{each['lon']:.4f},{each['lat']:.4f}",
            *(f"{each['health']:.0%}", each["task"]),
            ", ".join(f"{name} {share:.0%}" for name, share in each["stores"].items()),
        )
        for each in listed
    ]
    header = "Id", "Name", "Type", "Side", "At", "Health", "Task", "Stores"
    print("\n".join(table_lines(header, rows)) if rows else "There are no units.")


def waiting() -> Iterator[None]:
    """Yield now and then, for as long as an answer is worth waiting for."""
    from ....federate.umpire import ANSWER_WITHIN_S

    give_up_s = time.monotonic() + ANSWER_WITHIN_S
    while time.monotonic() < give_up_s:
        yield
        time.sleep(0.05)


@ctl.command()
def order(
    context: typer.Context,
    entity: Annotated[str, typer.Argument(metavar="ENTITY")],
    action: Annotated[
        str, typer.Argument(metavar="ACTION", help="go_to, patrol, attack, stop, resume, speed, fire, …")
    ],
    point: Annotated[list[str] | None, typer.Option(metavar="LON,LAT", help="It may be repeated.")] = None,
    speed: Annotated[str | None, typer.Option(metavar="SPEED", help="Such as '15 kn'.")] = None,
    text: Annotated[str | None, typer.Option(help="For an order that asks for text.")] = None,
    detail: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="It may be repeated.")] = None,
    target: Annotated[str | None, typer.Option(metavar="ID")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Start then. +10m is from now.")] = None,
    after: Annotated[bool, typer.Option("--after", help="Start when its last task is done.")] = False,
) -> None:
    """Give an order to a unit, or to all under a headquarters that take it, and show each answer.

    For a fire mission: order BATTERY fire --point=LON,LAT --detail rounds=16 --detail time_on_target=+10m
    """
    from ....federate.umpire import checked
    from ....model.forces import Task
    from ....model.interactions import Order
    from ...terminal import printable

    details = assigned_keys(detail) | ({} if text is None else {"text": text})
    task = checked(Task, action=action, points=point or [], speed=speed, target=target, details=details)
    director = director_of(context)
    when = {"at": at and time_to_come(director, at), "after": after}
    entries = [
        director.order(checked(Order, entity=id, **task.model_dump(), **when), wait_s=0)
        for id in _addressed(director, entity, task.action, bool(point))
    ]
    for _ in waiting():  # All are given before any is waited for, so that they start together.
        entries = [each if _is_answered(each) else director.orders(id=each["id"])[0] for each in entries]
        if all(map(_is_answered, entries)):
            break
    refusals, names = [], _names_by_id(director.units())
    for entry in entries:
        unit = names.get(entry["entity"], entry["entity"])
        reason = entry["reason"] or (
            "it is answered at the unit's next step" if entry["state"] == "pending" else ""
        )
        if entry["state"] == "refused":
            refusals.append(f"{unit} refuses {entry['id']}: {reason.removesuffix('.')}.".replace("?.", "?"))
        else:
            state = f"{entry['id']} is {entry['state']}{reason and f': {reason}'}"
            print(printable(f"{state}. {unit}: {entry['text']}"))
    if refusals:
        raise UserError("\n".join(map(printable, refusals)))


def _is_answered(entry: "OrderEntry") -> bool:
    return entry["state"] != "pending" or bool(entry["reason"])


def _addressed(director: "Director", name: str, action: str, has_points: bool) -> list[str]:
    from ....model.acts import takers_among

    if (under := units_under(director, name, _units(director))) is None:
        return [name]
    declared = {each["id"]: director.repertoire(each["id"]) for each in under if each["health"] > 0}
    if not declared:
        raise UserError(f"No unit under {name} is on the map.")
    wholes = {id: each for id, each in declared.items() if each and not each.whole}
    able = takers_among(wholes, action, has_points, director.entities().descriptions)
    if not able:
        known = {kind.action for each in declared.values() if each for kind in each.orders}
        raise UserError(f"No unit under {name} takes the order {action!r}. {suggest(action, known)}")
    return able


@ctl.command()
def orders(
    context: typer.Context,
    entity: Annotated[str | None, typer.Argument(metavar="[ENTITY]")] = None,
    side: Side = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those pending or in force.")] = False,
    as_json: Json = False,
) -> None:
    """List the orders, each with its author and state."""
    from ...terminal import table_lines

    director = director_of(context)
    everyone = director.units() if entity or side else []
    listed = director.orders(side=spelt_side(director, side, everyone), open=only_open)
    if entity:
        under = units_under(director, entity, everyone)
        named = [each["id"] for each in under] if under else unit_names(everyone).matching(entity)
        ids = {entity, *named}
        ids |= {each["entity"] for each in director.orders(entity=entity)}  # A part's orders are its whole's.
        listed = [each for each in listed if each["entity"] in ids]
    if as_json:
        print(json.dumps(listed, default=str))
        return
    names = _names_by_id(everyone or director.units())
    rows = [
        (
            each["id"],
            format_duration(each["time"]),
            names.get(each["entity"]) or each["entity"],
            *(each[key] for key in ("author", "text", "state", "reason")),
        )
        for each in listed
    ]
    header = "Id", "Given", "Unit", "Author", "Order", "State", ""
    print("\n".join(table_lines(header, rows)) if rows else "There are no orders.")


@ctl.command()
def cancel(context: typer.Context, id: Annotated[str, typer.Argument(metavar="ORDER")]) -> None:
    """Take back an order that waits for its time or its turn."""
    director_of(context).cancel_order(id)
    print(f"Cancelled {id}.")
