"""Shows a draft as the game would stand at its start: its units as entities, and its orders as events."""

from collections.abc import Iterator

import numpy as np

from ...common.times import format_duration
from ...model import order_log
from ...model.catalogue import UnitType
from ...model.events import Event
from ...model.fields import PlainMap
from ...model.forces import AMMUNITION, Force
from ...model.frames import COLUMNS, Description
from ...model.interactions import Order
from ...model.orders import describe_order
from ...model.picture import Entities
from ...scenarios.drafts.checking import Sketch
from ...scenarios.spec import OrderSpec


def _attributes(force: Force, unit_type: UnitType) -> PlainMap:
    shares = force.shares
    rounds = {
        name: (round(full * shares.get(name, shares.get(AMMUNITION, 1.0))), full)
        for name, full in unit_type.ammunition.items()
    }
    attributes = {
        "name": force.name,
        "type": unit_type.name,
        "parent": force.parent,
        "sidc": force.symbol or unit_type.symbol,
        "task": force.task and force.task.action,
        "route": force.task and tuple(force.task.points),
        "weapons": unit_type.weapons and force.weapons,
        "ammunition": rounds,
        "stores": {name: (full * shares.get(name, 1.0), full) for name, full in unit_type.stores.items()},
        "aboard": force.aboard,
        "starts_s": force.starts_s,
    }
    return {key: value for key, value in attributes.items() if value}


def entities(sketch: Sketch) -> Entities:
    descriptions, rows = [], []
    for _, force in sketch.placed:
        if force.type and force.at:
            unit_type = sketch.game.types[force.type]
            player = force.federate or unit_type.simulator
            labels = force.side or "neutral", unit_type.kind, unit_type.domain
            descriptions.append(Description(force.id, *labels, _attributes(force, unit_type), player))
            state = {
                "lon": force.at[0],
                "lat": force.at[1],
                "alt_m": 0.0 if force.aboard else unit_type.alt_m if force.alt_m is None else force.alt_m,
                "heading_deg": force.heading_deg or 0.0,
                "health": 1.0 if force.health is None else force.health,
            }
            rows.append([state.get(name, 0.0) for name in COLUMNS])
    return Entities(
        descriptions, np.array(rows, float).reshape(-1, len(COLUMNS)), np.zeros(len(rows), np.int64)
    )


def scripted_orders(sketch: Sketch) -> dict[str, OrderSpec]:
    return {f"order-{number}": each for number, each in enumerate(sketch.spec.orders, 1)}


def order_events(sketch: Sketch, given: dict[str, tuple[str, Order]]) -> Iterator[Event]:
    """``given`` has the last orders that went into units' own entries, so that the page hears them accepted."""
    forces = {force.id: force for _, force in sketch.placed}

    def entered(id: str, order: Order, reason: str = "") -> Iterator[Event]:
        if force := forces.get(order.entity):
            text = describe_order(order, sketch.game.types[force.type].domain if force.type else "surface")
            data = order.model_dump() | {"id": id, "text": text, "reason": reason}
            yield Event(0, order_log.ORDER, "scenario", force.side, force.id, None, None, text, data)
            if not reason:
                yield Event(
                    0, order_log.ACCEPTED, "scenario", force.side, force.id, None, None, text, {"order": id}
                )

    for id, each in scripted_orders(sketch).items():
        order = each.order_for(each.entity).model_copy(update={"at": each.at_s})
        waits_for = "its last task" if each.after else f"T+{format_duration(each.at_s)}"
        yield from entered(id, order, f"it waits for {waits_for}")
    for force in forces.values():
        if (
            force.type
            and force.task
            and not (force.id in given and given[force.id][1].action == force.task.action)
        ):
            yield from entered(f"{force.id[:190]}-task", force.task.order_for(force.id))
    for id, order in given.values():
        yield from entered(id, order)
