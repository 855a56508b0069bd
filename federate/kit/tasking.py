"""What the standard orders do to a unit's task, speed and weapons, before its simulator acts on them."""

from ...model.forces import ENGAGEMENT_AFTER
from ...model.interactions import Order
from ...model.orders import GO_TO, RESUME, STOP, OrderKind
from .unit import HOLD, Unit

# All that an order may set, so that a refusal can put it back.
ORDERED = (
    *("ordered_m_per_s", "engagement", "duty", "is_on_duty", "order", "interrupted"),
    *("task", "route", "broken_off"),
)


def remainder(unit: Unit) -> Order | None:
    """Return what is left of the task in hand."""
    order = unit.order
    kind = order and unit.repertoire.kind_of(order.action)
    is_under_way = order and unit.route and (order.action == GO_TO.action or (kind and kind.asks == "path"))
    return order.model_copy(update={"points": unit.route}) if order and is_under_way else order


def assign(unit: Unit, order: Order | None) -> None:
    unit.order, unit.broken_off = order, None
    unit.task, unit.route = (order.action, order.points) if order else (HOLD, ())


def apply_order(unit: Unit, order: Order, kind: OrderKind) -> Order:
    """Set the unit's fields, and return what it is to obey: for ``resume``, the task that it goes back to."""
    if kind.aspect == "weapons":
        unit.engagement = ENGAGEMENT_AFTER.get(order.action, unit.engagement)
        if order.action in ENGAGEMENT_AFTER:  # A simulator need know only these two.
            order = order.model_copy(
                update={"action": "weapons_free" if unit.weapons_free else "weapons_hold"}
            )
    if kind.aspect == "task":
        order = _change_task(unit, order, kind)
    if order.speed_m_per_s is not None:
        limits = unit.repertoire
        unit.ordered_m_per_s = min(max(order.speed_m_per_s, limits.slowest_m_per_s), limits.fastest_m_per_s)
    return order


def _has_no_end(unit: Unit, order: Order | None) -> bool:
    kind = order and unit.repertoire.kind_of(order.action)
    return kind is not None and kind.ends == "never"


def _change_task(unit: Unit, order: Order, kind: OrderKind) -> Order:
    left = remainder(unit)
    left = left and left.model_copy(update={"id": None, "speed_m_per_s": None})
    if unit.is_on_duty and left and unit.duty:
        unit.duty, left = unit.duty.model_copy(update={"points": left.points}), None
    if unit.ordered_m_per_s == 0:  # It would accept the task, and never move.
        unit.ordered_m_per_s = None
    if order.action == RESUME.action:
        back, unit.is_on_duty, unit.interrupted = unit.interrupted or unit.duty, not unit.interrupted, None
        if unit.is_on_duty:
            unit.ordered_m_per_s = None
        assign(unit, back)
        return back.model_copy(update={"speed_m_per_s": order.speed_m_per_s}) if back else order
    if order.action == STOP.action:
        unit.interrupted = left or unit.interrupted
    elif kind.ends == "never":
        unit.interrupted = None
    else:
        unit.interrupted = next((each for each in (left, unit.interrupted) if _has_no_end(unit, each)), None)
    unit.is_on_duty = False
    assign(unit, None if kind.ends == "at_once" else order)
    return order
