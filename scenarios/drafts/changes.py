"""The desk's acts, as changes to a scenario's data. Each keeps the keys that it has no business with."""

from collections.abc import Container
from typing import Any

from ...common.errors import UserError, suggest
from ...common.settings import fold_key
from ...common.times import write_duration
from ...model.catalogue import FUEL
from ...model.fields import PlainMap, Position
from ...model.forces import AMMUNITION, ENGAGEMENT_AFTER, Force
from ...model.interactions import Order
from ..overrides import value_at
from .checking import Sketch

_DECIMALS = 5  # about a metre
_TASK_KEYS = ("go_to", "patrol", "task")


def put(mapping: PlainMap, key: str, value: Any) -> None:
    """None takes the key out."""
    key = next((each for each in mapping if fold_key(each) == fold_key(key)), key)
    if value is None:
        mapping.pop(key, None)
    else:
        mapping[key] = value


def part(mapping: PlainMap, key: str, kind: type) -> Any:
    """Return the list or mapping under a key, which is made if need be."""
    found = value_at(mapping, key)
    if not isinstance(found, kind):
        if found is not None and kind is dict:
            raise UserError(
                f"{key} is written in a way that the editor cannot change. Change it in the file."
            )
        put(mapping, key, found := kind() if found is None else [found])
    return found


def named(mapping: PlainMap, name: str) -> Any:
    """Return a side's, seat's or zone's key, which YAML may have read as a number."""
    return next((each for each in mapping if str(each) == name), name)


def rounded(point: Position) -> list[float]:
    return [round(each, _DECIMALS) for each in point]


def _written(force: Force, like: PlainMap) -> PlainMap:
    entry = {
        key: each for key, each in like.items() if fold_key(key) not in ("count", "spacing", *_TASK_KEYS)
    }
    for key, value in {"id": force.id, "name": force.name, "parent": force.parent}.items():
        put(entry, key, value)
    put(entry, "at", None if force.aboard or not force.at else rounded(force.at))
    if task := force.task:
        points = [rounded(each) for each in task.points]
        own = value_at(like, "task")
        put(entry, "task" if own else task.action, own | {"points": points} if own else points)
    return entry


def entry_of(data: PlainMap, sketch: Sketch, id: str) -> PlainMap:
    """Return a force's entry. One of several under a ``count`` first gets an entry of its own, as do the others."""
    entries = part(data, "forces", list)
    by_id = {str(value_at(each, "id")): each for each in entries if isinstance(each, dict)}
    if id in by_id:
        return by_id[id]
    forces = {each.force.id: each for each in sketch.placed}
    if id not in forces:
        raise UserError(f"There is no force {id!r}. {suggest(id, forces)}")
    whole = by_id[forces[id].force.parent or ""]
    members = [
        _written(force, whole) for entry, force in sketch.placed if entry == forces[id].entry and force.type
    ]
    for key in [key for key in whole if fold_key(key) not in ("id", "side", "name", "parent")]:
        del whole[key]
    after = next(index for index, each in enumerate(entries) if each is whole) + 1
    entries[after:after] = members
    return entry_of(data, sketch, id)


def add_force(data: PlainMap, entry: PlainMap) -> None:
    """It goes after the last of its command, or of its side."""
    entries = part(data, "forces", list)
    if any(str(value_at(each, "id")) == entry["id"] for each in entries):
        raise UserError(f"The id {entry['id']!r} is in use. Choose another.")
    family, last = {entry.get("parent")} - {None}, None
    for index, each in enumerate(entries):
        is_kin = not entry.get("parent") and value_at(each, "side") == entry["side"]
        if is_kin or str(value_at(each, "id")) in family or str(value_at(each, "parent")) in family:
            family, last = family | {str(value_at(each, "id"))}, index
    entries.insert(len(entries) if last is None else last + 1, entry)


def change_force(data: PlainMap, sketch: Sketch, id: str, changes: PlainMap) -> None:
    entry, force = (
        entry_of(data, sketch, id),
        next((each for _, each in sketch.placed if each.id == id), None),
    )
    if force and "side" in changes and changes["side"] != force.side:
        changes = {"parent": None} | changes
        _change_side(data, sketch, force, changes["side"])
    elif force and "parent" in changes and not changes["parent"]:
        changes = {"side": force.side} | changes
    if force and "parent" in changes and force.weapons != "identified":
        # It may have had them from its superior.
        changes = {"weapons": force.weapons} | changes
    if changes.get("at"):
        changes = changes | {"at": rounded(changes["at"]), "aboard": None}
    elif changes.get("aboard"):
        changes = changes | {"at": None}
    elif "aboard" in changes and force and force.at:
        changes = changes | {"at": rounded(force.at)}
    if force and force.type and changes.keys() & {"stores", FUEL, AMMUNITION}:
        # A share under `stores` would outrank the new one.
        outdated = {FUEL: [FUEL], AMMUNITION: [AMMUNITION, *sketch.game.types[force.type].ammunition]}
        gone = {name for key in changes.keys() & outdated for name in outdated[key]}
        kept = {name: each for name, each in (value_at(entry, "stores") or {}).items() if name not in gone}
        changes = changes | {"stores": kept | (changes.get("stores") or {}) or None}
    for key, value in changes.items():
        put(entry, key, None if value == "" else value)


def _change_side(data: PlainMap, sketch: Sketch, force: Force, side: str) -> None:
    """Those aboard a force go over with it. The others under it stay with their side."""
    carried = [each for each in part(data, "forces", list) if str(value_at(each, "aboard")) == force.id]
    going = {force.id, *(str(value_at(each, "id")) for each in carried)}
    for leaver in (each for _, each in sketch.placed if each.id in going):
        _pass_up_subordinates(data, leaver, but=going)
    for each in carried:
        put(each, "side", side)
        if str(value_at(each, "parent")) not in going:
            put(each, "parent", None)


def _pass_up_subordinates(data: PlainMap, force: Force, but: Container[str] = ()) -> None:
    """They keep the side and the rules of engagement that they had from it."""
    entries = part(data, "forces", list)
    rules = next(
        (value_at(each, "weapons") for each in entries if str(value_at(each, "id")) == force.id), None
    )
    for each in entries:
        if str(value_at(each, "parent")) == force.id and str(value_at(each, "id")) not in but:
            put(each, "parent", force.parent)
            put(each, "side", value_at(each, "side") if force.parent else force.side)
            put(each, "weapons", value_at(each, "weapons") or rules)


def remove_force(data: PlainMap, sketch: Sketch, id: str) -> None:
    """Those under it go to its superior, what it carried stays where it was, and its orders go with it."""
    entry, force = (
        entry_of(data, sketch, id),
        next((each for _, each in sketch.placed if each.id == id), None),
    )
    if force and force.type is None and value_at(entry, "count"):
        entry_of(data, sketch, f"{id}-1")  # Its units get entries of their own, and stay.
    if force:
        _pass_up_subordinates(data, force)
    entries = part(data, "forces", list)
    entries[:] = [each for each in entries if each is not entry]
    for each in entries:
        if str(value_at(each, "aboard")) == id and force and force.at:
            put(each, "aboard", None)
            put(each, "at", rounded(force.at))
    if value_at(data, "orders"):
        put(
            data,
            "orders",
            [each for each in part(data, "orders", list) if str(value_at(each, "entity")) != id] or None,
        )


def give_order(data: PlainMap, sketch: Sketch, order: Order) -> bool:
    """What a unit is to do from the start goes in its own entry. Say whether this is a scripted order instead."""
    force, action = next(each for _, each in sketch.placed if each.id == order.entity), fold_key(order.action)
    points = [rounded(each) for each in order.points]
    speed = order.speed_m_per_s and f"{order.speed_m_per_s:.4g} m/s"
    if not (order.at or order.after or order.details):
        if action in ENGAGEMENT_AFTER:
            put(entry_of(data, sketch, force.id), "weapons", ENGAGEMENT_AFTER[action])
            return False
        if (
            action in ("go_to", "patrol", "stop", "speed")
            and not force.aboard
            and (speed or action != "speed")
        ):
            entry = entry_of(data, sketch, force.id)
            for key in _TASK_KEYS if action != "speed" else ():
                put(entry, key, points if key == action else None)
            put(entry, "speed", speed or value_at(entry, "speed"))
            return False
    written = {
        "at": write_duration(order.at or force.starts_s),
        "entity": order.entity,
        "action": action,
        "points": points,
        "speed": "0 m/s" if order.speed_m_per_s == 0 else speed,
        "target": order.target,
        "details": order.details,
        "after": order.after,
    }
    part(data, "orders", list).append({key: each for key, each in written.items() if each})
    return True


def set_relation(data: PlainMap, sketch: Sketch, relation: str, side: str, other: str) -> None:
    for name in (side, other):
        if name not in sketch.game.sides:
            raise UserError(f"There is no side {name!r}. {suggest(name, sketch.game.sides)}")
    if side == other:
        raise UserError("Name two different sides.")
    sides = part(data, "sides", dict)
    for name, now in sketch.game.sides_with(relation, side, other).items():
        for key in ("enemies", "allies"):
            if {*getattr(now, key)} != {*getattr(sketch.game.sides[name], key)}:
                sides[named(sides, name)] = written = sides[named(sides, name)] or {}
                put(written, key, [*getattr(now, key)] or None)


def remove_side(data: PlainMap, sketch: Sketch, side: str) -> None:
    if any(force.side == side for _, force in sketch.placed):
        raise UserError(f"{side} has forces. Remove them first, or give them to another side.")
    sides = part(data, "sides", dict)
    sides.pop(named(sides, side), None)
    for name, each in sketch.game.sides.items():
        for key in ("enemies", "allies"):
            if name != side and side in getattr(each, key):
                put(
                    sides[named(sides, name)],
                    key,
                    [other for other in getattr(each, key) if other != side] or None,
                )
