"""Ships and aircraft that turn for fuel in time, and aircraft that fly their tasks from a base."""

import math

from ...common.errors import suggest
from ...model.catalogue import FUEL, UnitType
from ...model.entities import Entity
from ...model.frames import name_on_map
from ...model.interactions import Order
from ...model.orders import ATTACK, GO_TO, GOING_FOR_FUEL, PATROL, RETURN, STOP, OrderKind
from ...model.unit_summary import levels_in
from ..step import Step
from .carrying import Carrying
from .logistics import KEEPS_FOR_ITSELF, burn_per_s
from .surroundings import offered_by
from .tasking import assign, remainder
from .unit import HOLD, Refusal, Unit

_RESERVE = 0.1  # of full, that it means to arrive with
_DETOURS = {"air": 1.05, "surface": 1.4, "subsurface": 1.4}  # over the straight line
_FULL_ENOUGH, _RECKONS_BELOW = 0.9, 0.75
_AIRCRAFT_RECKON_EVERY_S, _SHIPS_RECKON_EVERY_S = 60.0, 600.0
_OVERHEAD_M = 5000.0
_MOVED_M = 3000.0
_RUNWAY_OPEN_ABOVE = 0.5  # of its base's health
RUNWAY_CLOSED = "its runway is closed"
_WORD_ARRIVES_WITHIN_S = 300.0  # An aircraft that a base has tasked may not show it until then.


class Sorties(Carrying):
    _staying: tuple[Step | None, dict[tuple[object, ...], int]] = None, {}  # on each patrol, in that step

    def _haven(self, step: Step, unit: Unit) -> Entity | None:
        """Return the best place for it to get fuel."""
        suppliers = (each for each, _ in self._suppliers(unit))
        if unit.domain != "air":
            return next((each for each in suppliers if _can_fill(each, unit)), None)
        home = self._ledger.around.entity(unit.kit.get("home", ""))
        if home and home.health > 0 and home.side == unit.side:
            return home
        return next(
            (each for each in suppliers if (self._room_in(step, each, unit) or 0) >= unit.type.size), None
        )

    def _spare_s(self, unit: Unit, range_m: float) -> float:
        """Return how long it can go on before it must turn for a haven so far away."""
        spare = unit.stores[FUEL] - _fuel_for(unit, range_m) - _RESERVE * unit.type.stores[FUEL]
        return spare / burn_per_s(unit, max(unit.speed_m_per_s, unit.type.speed_m_per_s))

    def _check_fuel_for(self, step: Step, unit: Unit, kind: OrderKind) -> None:
        """An aircraft that is due to turn for home takes no other task, and flies no faster."""
        is_faster = kind.aspect == "speed" and unit.wanted_m_per_s > unit.type.speed_m_per_s
        is_aloft = unit.domain == "air" and not unit.aboard and unit.type.speed_m_per_s
        if (
            is_aloft
            and unit.type.fuel_use_per_h
            and (is_faster or (kind.aspect == "task" and kind != RETURN))
        ):
            haven = self._haven(step, unit)
            if haven and self._is_time_to_turn(unit, haven, _AIRCRAFT_RECKON_EVERY_S):
                raise Refusal("it needs its fuel to get back to base")

    def _is_time_to_turn(self, unit: Unit, haven: Entity, reckons_every_s: float) -> bool:
        return self._spare_s(unit, unit.range_m((haven.lon, haven.lat))) < 2 * reckons_every_s

    def _mind_fuel(self, step: Step, unit: Unit, dt_s: float) -> None:
        if "errand" in unit.kit:
            self._go_on_errand(step, unit)
            return
        level = unit.stores[FUEL] / unit.type.stores[FUEL]
        if level >= _FULL_ENOUGH:
            unit.kit.pop("ordered_on")
        has_done = unit.kit.get("returns") and unit.order is None
        presses_on = unit.kit.get("ordered_on") and unit.domain != "air"  # A ship with no fuel is not lost.
        if unit.domain not in _DETOURS or not unit.type.speed_m_per_s or presses_on or not level:
            return
        every_s = max(dt_s, _AIRCRAFT_RECKON_EVERY_S if unit.domain == "air" else _SHIPS_RECKON_EVERY_S)
        is_due = level < _RECKONS_BELOW and step.time % every_s < dt_s
        haven = self._haven(step, unit) if is_due or has_done else None
        if haven and (has_done or self._is_time_to_turn(unit, haven, every_s)):
            self._begin_errand(step, unit, haven)

    def _begin_errand(self, step: Step, unit: Unit, haven: Entity, order: Order | None = None) -> None:
        """With no order to go there, it goes back to its task afterwards."""
        left = None if order else remainder(unit)
        if not order:
            unit.tell_of_errand(GOING_FOR_FUEL)
        task, order_id = left and left.model_dump(exclude_defaults=True), order and order.id
        unit.kit["errand"] = {"to": haven.id, "task": task, "on_duty": unit.is_on_duty, "order": order_id}
        unit.is_on_duty = False
        self._ledger.tended[unit.id] = None
        self._head_for(step, unit, haven)

    def _head_for(self, step: Step, unit: Unit, haven: Entity) -> None:
        assign(unit, Order(entity=unit.id, action=GO_TO.action, points=((haven.lon, haven.lat),)))
        unit.kit["aim"] = haven.lon, haven.lat
        self._take_up_task(step, unit)

    def _go_on_errand(self, step: Step, unit: Unit) -> None:
        haven = self._ledger.around.entity(unit.kit["errand"]["to"])
        haven = haven if haven and haven.side in unit.friends else None
        if unit.domain != "air" and unit.stores[FUEL] >= _FULL_ENOUGH * unit.type.stores[FUEL]:
            self._end_errand(step, unit)
        elif not haven or haven.health <= 0 or (unit.domain != "air" and not _can_fill(haven, unit)):
            self._end_errand(step, unit, "it has nowhere to go")  # It will look for another.
        elif (
            unit.domain == "air"
            and unit.range_m((haven.lon, haven.lat)) <= _OVERHEAD_M + 60 * unit.speed_m_per_s
        ):
            self._board(step, unit, haven)
            self._end_errand(step, unit)
        elif unit.domain != "air" and unit.range_m((haven.lon, haven.lat)) <= offered_by(haven)[0] / 2:
            if unit.order and not haven.speed_m_per_s:
                assign(unit, None)
                self._tell(step, unit, STOP)
        elif math.dist(unit.kit["aim"], (haven.lon, haven.lat)) * 100_000 > _MOVED_M:
            self._head_for(step, unit, haven)

    def _end_errand(self, step: Step, unit: Unit, failure: str | None = None) -> None:
        errand = unit.kit.pop("errand")
        unit.kit.pop("aim")
        unit.is_on_duty = errand["on_duty"]
        assign(unit, errand["task"] and Order.model_validate(errand["task"]))
        if errand["order"] and failure:
            unit.abandon(failure, errand["order"])
        elif errand["order"]:
            unit.finish(errand["order"])
        if not unit.aboard:
            unit.tell_of_errand(None)
            self._take_up_task(step, unit, or_stop=True)

    def _return_to_base(self, step: Step, unit: Unit, order: Order) -> None:
        if unit.aboard and order.target not in (None, unit.aboard):
            raise Refusal("it is on the ground already")
        if unit.aboard:  # It gives up the task for which it would have taken off again.
            assign(unit, None)
            unit.kit.pop("why")
            unit.tell_of_errand(None)
            if order.id:
                unit.finish(order.id)
            return
        haven = self._carrier_with_room(step, unit, order.target) if order.target else self._haven(step, unit)
        if not haven:
            raise Refusal("its side has no base with room for it")
        if order.target and _fuel_for(unit, unit.range_m((haven.lon, haven.lat))) > unit.stores[FUEL]:
            raise Refusal("it has too little fuel to get there")
        self._begin_errand(step, unit, haven, order)

    def _call_off_waiting_attack(self, unit: Unit) -> None:
        """Its simulator hears nothing of an attack that waits on the ground, or for fuel."""
        why, errand = "its weapons are on hold", unit.kit.get("errand")
        if unit.aboard and unit.task == ATTACK.action:
            unit.abandon(why)
        elif errand and errand["task"] and errand["task"]["action"] == ATTACK.action:
            unit.kit["errand"] = errand | {"task": None}
            if id := errand["task"].get("id"):
                unit.abandon(why, id)

    def _why_grounded(self, step: Step, unit: Unit) -> str | None:
        base = self._ledger.around.entity(unit.aboard or "")
        if base is None or base.health <= _RUNWAY_OPEN_ABOVE:
            return RUNWAY_CLOSED
        if self._ledger.around.has_weather and unit.weather.grounds_aircraft:
            return "the weather keeps it on the ground"
        if step.time < unit.kit.get("ready_s", {}).get("", 0.0):
            return "it is being turned round"
        is_short = unit.stores.get(FUEL, 1) < _FULL_ENOUGH * unit.type.stores.get(FUEL, 1)
        if is_short and base.side in unit.friends:
            return "it waits for fuel"
        return None

    def _launch_if_wanted(self, step: Step, unit: Unit) -> None:
        if unit.order is None:
            unit.kit.pop("why")
            return
        why = self._why_grounded(step, unit) or (
            not self._is_wanted_on_station(step, unit, unit.order) and "it stands by"
        )
        if not why:
            try:
                self._put_down(step, unit, unit.position)
            except Refusal as refusal:
                why = str(refusal)
        unit.tell_of_errand(why or None)
        if not why:
            unit.kit["returns"], self._staying = True, (None, {})
            unit.log("sortie", f"{unit.name} takes off")
            step.count(**{f"{unit.side}_sorties": 1})

    def _is_wanted_on_station(self, step: Step, unit: Unit, order: Order) -> bool:
        """A patrol that is to be kept at some strength sends each relief so as to arrive when it is needed."""
        if not (keep := order.details.get("keep")) or not order.points:
            return True
        if self._staying[0] is not step:
            self._staying = step, {}
        key, known = (unit.side, order.points, unit.aboard, unit.type.name), self._staying[1]
        if key not in known:
            known[key] = self._count_staying(unit, order)
        return known[key] < float(keep)

    def _count_staying(self, relief: Unit, order: Order) -> int:
        """Count those on a patrol that will still be there when a relief could arrive."""
        range_m = relief.range_m(order.points[0])
        transit_s, staying = range_m / relief.type.speed_m_per_s, 0
        for mate in map(self.units.get, self._ledger.tended.keys() - self._ledger.carried.keys()):
            if not (mate and mate.order and mate.order.points == order.points and mate.side == relief.side):
                continue
            is_alike = mate.type.kind == relief.type.kind
            if is_alike and mate.order.details.get("keep") and mate.health > 0 and "errand" not in mate.kit:
                staying += not mate.type.fuel_use_per_h or self._spare_s(mate, range_m) > transit_s
        return staying

    def _task_aircraft(self, step: Step, base: Unit, order: Order) -> str:
        """Pass a base's order on to those of its aircraft that suit it, and say so."""
        if base.health <= _RUNWAY_OPEN_ABOVE:
            raise Refusal(RUNWAY_CLOSED)
        aircraft = self._cargo_of(step, base, "air", key="home")
        types = {each.id: self.types.get(str(each.attributes.get("type")), UnitType()) for each in aircraft}
        named, domain = order.details.get("type"), base.domain_known_of(order.target or "") or "land"
        if named and named not in (names := {each.name for each in types.values()}):
            raise Refusal(f"it has no {named}. {suggest(str(named), names)}")

        def suits(unit_type: UnitType) -> bool:
            attacks = {each for weapon in unit_type.weapons.values() for each in weapon.attacks}
            if named or order.action == "reconnoitre":
                return unit_type.name == named if named else unit_type.kind != "fighter" or len(attacks) > 1
            return ("air" if order.action == "air_patrol" else domain) in attacks

        tasked = {id: at_s for id, at_s in base.kit.get("tasked", {}).items() if at_s > step.time}
        idle = (each for each in aircraft if each.attributes.get("task") == HOLD and each.id not in tasked)
        free = [each for each in idle if suits(types[each.id])]
        free.sort(key=lambda each: (-types[each.id].reach_m, each.id))
        count = int(float(order.details.get("aircraft") or (1 if order.action == "reconnoitre" else 2)))
        if order.action == "air_patrol":
            passed = {"action": PATROL.action, "details": {"keep": count}}
            free = free[: int(float(order.details.get("from") or len(free)))]
        else:
            passed = {"action": ATTACK.action if order.target else GO_TO.action, "target": order.target}
            free = free[:count]
        if len(free) < count:
            raise Refusal(
                f"it has {len(free) or 'no'} suitable aircraft with no task, and the order needs {count}"
            )
        for each in free:
            step.emit(Order.model_validate(passed | {"entity": each.id, "points": order.points}))
        if step.dt:  # In a pause they answer at once.
            base.kit["tasked"] = tasked | {each.id: step.time + _WORD_ARRIVES_WITHIN_S for each in free}
        takers = " and ".join(map(name_on_map, free)) if len(free) <= 2 else f"{len(free)} aircraft"
        is_grounded = self._ledger.around.has_weather and base.weather.grounds_aircraft
        return f"it is passed to {takers}" + (", grounded for now by the weather" if is_grounded else "")


def _fuel_for(unit: Unit, range_m: float) -> float:
    """An aircraft may have been ordered to fly faster than it cruises, and so to burn more on the way."""
    speed_m_per_s = max(unit.type.speed_m_per_s, unit.wanted_m_per_s if unit.domain == "air" else 0.0)
    return speed_m_per_s and range_m * _DETOURS[unit.domain] / speed_m_per_s * burn_per_s(unit, speed_m_per_s)


def _can_fill(supplier: Entity, ship: Unit) -> bool:
    _, full = levels_in(supplier.attributes.get("stores")).get(FUEL, (0.0, 0.0))
    if ship.type.supplies and FUEL in ship.type.supplies.rates_per_h and 0 < full <= ship.type.stores[FUEL]:
        return False  # Between suppliers, stock flows only to the smaller store.
    spare = offered_by(supplier)[1].get(FUEL, 0.0) - KEEPS_FOR_ITSELF * full
    lacks = ship.type.stores[FUEL] - ship.stores[FUEL]
    return spare > lacks and (supplier.domain == "surface" or supplier.kind == "port")
