"""Formations, and what their pilots do when they are given orders.

A unit's ``state`` has its ``flight`` and its ``place`` in that, whether it is ``detached``, the point of its ``orbit``
if it has no route, and the id of its last order for each of ``speed`` and ``weapons``.
"""

from collections.abc import Sequence

from ...federate import STANDARD_ORDERS, Order, OrderKind, Refusal, Unit
from .checking import check_points
from .state import Freedom

REJOIN = OrderKind(action="rejoin", aspect="task")
ATTACK = STANDARD_ORDERS["attack"]
_FORMS_UP_WITHIN_M = 10_000.0  # Or twice its spacing.
_FREEDOMS = {"patrol": Freedom.ENGAGES, "hold": Freedom.DEFENDS}


def freedom_of(unit: Unit) -> Freedom:
    if unit.is_on_duty and unit.task != ATTACK.action:
        return Freedom.ON_DUTY
    return _FREEDOMS.get(unit.task, Freedom.KEEPS_ON)


def _task_of(unit: Unit) -> tuple[object, ...]:
    target = unit.order and unit.order.target
    return unit.task, target or tuple(unit.route), unit.wanted_m_per_s, unit.is_on_duty


def join_flight(unit: Unit, others: Sequence[Unit]) -> None:
    """It forms up with those near it that have its parent, type and task, or else starts a flight of its own."""
    near_m = max(_FORMS_UP_WITHIN_M, 2 * unit.figures.spacing_m)
    flights = (
        other.state["flight"]
        for other in reversed(others)
        if unit.parent
        and (other.parent, other.side, other.type.name) == (unit.parent, unit.side, unit.type.name)
        and _task_of(other) == _task_of(unit)
        and other.range_m(unit.position) <= near_m
    )
    flight = next(flights, None) or 1 + max((other.state["flight"] for other in others), default=0)
    places = [other.state["place"] for other in others if other.state["flight"] == flight]
    unit.state.update(flight=flight, place=1 + max(places, default=-1), detached=False)


def is_armed_for(unit: Unit, domain: str | None) -> bool:
    weapons = unit.type.weapons.items()
    return any(unit.stores[name] and domain in (None, *kind.attacks) for name, kind in weapons)


def _check_attack(unit: Unit, target: str | None) -> None:
    if not ((sighting := unit.track_of(target)) or unit.route):
        raise Refusal("its side does not know where the target is. Give a point too")
    if not is_armed_for(unit, sighting and sighting.contact.domain):
        raise Refusal("it has no weapon for such a target")


def _follow(unit: Unit, leader: Unit) -> None:
    unit.order, unit.interrupted, unit.duty = (
        each and each.model_copy(update={"entity": unit.id, "id": None})
        for each in (leader.order, leader.interrupted, leader.duty)
    )
    unit.task, unit.route, unit.broken_off = leader.task, leader.route, None
    unit.is_on_duty = leader.is_on_duty
    unit.kit.put("returns", leader.kit.get("returns"))
    if unit.wanted_m_per_s != leader.wanted_m_per_s:
        _give_up(unit, "speed", leader)
        unit.ordered_m_per_s = leader.ordered_m_per_s
    unit.state["detached"] = False
    _forget_task(unit)


def _forget_task(unit: Unit) -> None:
    unit.state["orbit"] = None
    unit.state.pop("searches_until_s")


def _give_up(unit: Unit, aspect: str, leader: Unit) -> None:
    if order_id := unit.state.pop(aspect):
        unit.abandon(f"it follows {leader.name}", order_id)


def _set_weapons(leader: Unit, formation: Sequence[Unit]) -> None:
    for unit in formation:
        if unit.engagement != leader.engagement:
            _give_up(unit, "weapons", leader)
            unit.engagement = leader.engagement
        if unit.engagement == "hold" and unit.task == ATTACK.action:
            unit.abandon("its weapons are on hold")


def obey(unit: Unit, order: Order, flight: Sequence[Unit]) -> None:
    """A leader's order is for its formation. A wingman is out of that while its task or speed differs.

    ``flight`` has the unit's whole flight, by place.
    """
    check_points(order.points)
    formation = [each for each in flight if not each.state["detached"]]
    leader = next((each for each in formation if each is not unit), None)
    leads = formation[:1] == [unit]
    if order.action == ATTACK.action:
        _check_attack(unit, order.target)
    if order.action == REJOIN.action and (leads or leader is None):
        raise Refusal("its flight has no other leader")
    kind = unit.repertoire.kind_of(order.action)
    aspect = kind.aspect if kind else "task"
    if aspect == "task":
        _forget_task(unit)
    elif order.id:
        unit.state[aspect or ""] = order.id
    if aspect == "weapons":
        if order.id:  # Else a zone or an attacker has changed this pilot's rules alone.
            _set_weapons(unit, formation if leads else [unit])
    elif "errand" in unit.kit:  # Each goes back to base when it must.
        unit.state["detached"] = True
    elif leads:
        for mate in flight:
            if _task_of(mate) == _task_of(unit):
                mate.state["detached"] = False
            elif mate in formation and aspect == "task":
                mate.abandon(f"it follows {unit.name}")
                _follow(mate, unit)
            elif mate in formation:
                _give_up(mate, "speed", unit)
                mate.ordered_m_per_s = unit.ordered_m_per_s
    elif leader:
        is_back_on_duty = (
            aspect == "task" and unit.is_on_duty and leader.is_on_duty and not unit.ordered_m_per_s
        )
        if order.action == REJOIN.action or is_back_on_duty:
            _follow(unit, leader)
        unit.state["detached"] = _task_of(unit) != _task_of(leader)
