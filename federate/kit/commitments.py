"""Reads from a unit's record what it is committed to, so that another game can give it the same."""

from typing import NamedTuple

from ...model.entities import Entity
from ...model.fields import PlainMap
from ...model.interactions import Order
from ...model.orders import GO_TO, LAND, PATROL, RETURN, Repertoire
from .sorties import RUNWAY_CLOSED


class Commitments(NamedTuple):
    duty: Order | None  # what is left of it
    is_on_duty: bool
    interrupted: Order | None  # what ``resume`` goes back to, if not its duty
    ordered: Order | None  # what is left of the task that has taken it from its duty
    homing: Order | None  # an aircraft's return to base, which comes first
    refuses_tasks: bool  # for now, though it keeps the one that it has


def _order(stored: PlainMap | None) -> Order | None:
    return Order.model_validate(stored) if stored else None


def _left_of(order: Order | None, entity: Entity, repertoire: Repertoire) -> Order | None:
    """A simulator may have set it on a route with no order."""
    doing, route = entity.attributes.get("task"), entity.attributes.get("route", ())
    if order is None and route and doing in (GO_TO.action, PATROL.action):
        order = Order(entity=entity.id, action=doing)
    if order is None or order.action != doing or not route:
        return order
    kind = repertoire.kind_of(order.action)
    # Reliefs know a patrol that is to be kept by its points, so those stay in their order.
    is_round = doing == PATROL.action and len(route) > 1 and not order.details
    if is_round or doing == GO_TO.action or (kind and kind.asks == "path"):
        return order.model_copy(update={"points": route})
    return order if order.points or doing != PATROL.action else None


def commitments_of(entity: Entity, repertoire: Repertoire, record: PlainMap) -> Commitments:
    kit, homing = record.get("kit", {}), None
    is_on_duty = record.get("on_duty", True)
    if errand := kit.get("errand"):
        in_hand, is_on_duty = _order(errand["task"]), errand["on_duty"]
        if entity.domain == "air" and not (is_on_duty and in_hand):  # On its duty, it turns by itself.
            homing = Order(entity=entity.id, action=RETURN.action, target=errand["to"])
    else:
        in_hand = _left_of(_order(record.get("order")), entity, repertoire)
    if beach := kit.get("beach"):
        in_hand = Order(entity=entity.id, action=LAND.action, points=(beach[0],))
    return Commitments(
        duty=in_hand if is_on_duty else _order(record.get("duty")),
        is_on_duty=is_on_duty,
        interrupted=_order(record.get("interrupted")),
        ordered=None if is_on_duty else in_hand,
        homing=homing,
        refuses_tasks=kit.get("why") == RUNWAY_CLOSED or kit.get("limit_m_per_s") == 0,
    )
