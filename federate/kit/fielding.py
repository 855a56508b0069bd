"""Units coming and going: every way in passes through `add`, and every way out through `remove`."""

import math
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from ...model import order_log
from ...model.acts import UMPIRED
from ...model.catalogue import FUEL, UnitType
from ...model.entities import Entity
from ...model.fields import PlainMap
from ...model.forces import Force, Task
from ...model.geodesy import bearing_deg
from ...model.interactions import Handover, Order
from ...model.orders import GO_TO, PATROL, STOP, OrderKind, Repertoire
from ..step import Step
from .hooks import UnitHooks, is_for_the_kit
from .ledger import Ledger
from .stored_units import fill_in, force_of, shares_of
from .table import UnitTable
from .tasking import assign, remainder
from .unit import Refusal, Unit

_STATE = ("lon", "lat", "alt_m", "heading_deg", "pitch_deg", "speed_m_per_s", "health")
_KEPT_FOR_ITS_SIDE = (
    *("errand", "aim", "returns", "ordered_on", "beach", "landing"),
    *("attackers", "attackers_sides", "truces", "tasked"),
)
_ANSWERS = {
    order_log.DONE: "{name} has carried out order {order}",
    order_log.SUPERSEDED: "{name} gives up order {order}",
    order_log.SUSPENDED: "{name} breaks off from order {order}",
    order_log.RESUMED: "{name} goes back to order {order}",
}


class Fielding(UnitHooks):
    _time_s: float  # that the model has reached

    def _open(self) -> None:
        self._ledger = Ledger(self.game, self.report_every_s)
        self.units = UnitTable(self._ledger)
        self._waiting: list[Force] = []  # in order of their start
        self._wrecks_s: dict[str, float] = {}  # when each was lost, oldest first
        self._counts_started: set[str] = set()

    @cached_property
    def _by_type(self) -> dict[str, tuple[UnitType, Repertoire, Any]]:
        return {}

    def enrol(self, force: Force, unit_type: UnitType | None = None) -> Unit:
        """Make a unit, with no task in hand, and leave it to the caller to put it into the model."""
        unit_type = unit_type or self.types[force.type or ""]
        known = self._by_type.get(unit_type.name)
        if known is None or (known[0] is not unit_type and known[0] != unit_type):
            known = unit_type, self._repertoire(unit_type), self.figures_of(unit_type, {})
            self._by_type[unit_type.name] = known
            self.types.setdefault(unit_type.name, unit_type)
            self.reach_m = max(self.reach_m, unit_type.reach_m)
        figures = self.figures_of(unit_type, force.figures) if force.figures else known[2]
        unit = self.units._create(force, unit_type, figures)
        unit.repertoire, unit.loss_count = known[1], self.loss_count(unit.side, unit_type)
        unit.lon, unit.lat = force.at or (0.0, 0.0)
        unit.alt_m = unit_type.alt_m if force.alt_m is None else force.alt_m
        unit.heading_deg = (force.heading_deg or 0.0) % 360
        unit.health = 1.0 if force.health is None else force.health
        unit.stock(force.shares)
        if force.aboard:
            unit.kit["aboard"] = force.aboard
            unit.kit.put("home", force.aboard if unit_type.domain == "air" else None)
            unit.kit.put("alt_m", force.alt_m)
            unit.alt_m = 0.0
        return unit

    def _attend_to(self, unit: Unit) -> None:
        """Enter a unit in the lists of those that need upkeep."""
        ledger, unit_type = self._ledger, unit.type
        lists = (ledger.carried, unit.aboard), (ledger.suppliers, unit_type.supplies)
        needs_upkeep = unit_type.fuel_use_per_h or unit_type.stores or unit_type.carries or unit.kit
        for each, applies in (*lists, (ledger.tended, needs_upkeep)):
            if applies:
                each[unit.id] = None

    def bring_on(self, step: Step, force: Force) -> Unit | None:
        """Put a unit on the map and on its duty. One that starts later waits, and None is returned."""
        if force.starts_s > step.time:
            self._start_count(step, self.loss_count(force.side or "neutral", self.types[force.type or ""]))
            self._waiting = sorted([*self._waiting, force], key=lambda each: each.starts_s)
            return None
        unit, first_order = self.enrol(force), None
        if unit.duty and is_for_the_kit(unit.duty, unit.repertoire):
            first_order, unit.duty = unit.duty, None
        assign(unit, unit.duty)
        if force.heading_deg is None and (
            goal := next((each for each in unit.route if each != force.at), None)
        ):
            unit.heading_deg = float(bearing_deg(*unit.position, *goal))
        if unit.duty and unit.duty.speed_m_per_s is not None:
            unit.cruise_m_per_s = unit.duty.speed_m_per_s
            unit.duty = unit.order = unit.duty.model_copy(update={"speed_m_per_s": None})
        self._admit(step, unit)
        # By way of the hub, so that it is answered, and other federates' units are there by then.
        if first_order:
            step.emit(first_order)
        return unit

    def _start_count(self, step: Step, name: str) -> None:
        if name not in self._counts_started:
            self._counts_started.add(name)
            step.count(**{name: 0})

    def _admit(self, step: Step, unit: Unit) -> None:
        try:
            self._enter(step, unit)
        except Refusal:
            self.units._delete(unit)
            raise

    def _enter(self, step: Step, unit: Unit) -> None:
        self._register(step, unit)
        if unit.is_in_model:
            self.add(step, unit)
            self._take_up_task(step, unit)

    def _register(self, step: Step, unit: Unit) -> None:
        self._start_count(step, unit.loss_count)
        if unit.health <= 0:
            self._wrecks_s[unit.id], unit.speed_m_per_s = step.time, 0.0
        else:
            self._attend_to(unit)

    def _tell(self, step: Step, unit: Unit, kind: OrderKind, **fields: Any) -> None:
        """Give a simulator one of the kit's own orders. No one waits for an answer."""
        with suppress(Refusal):
            self.obey(step, unit, Order(entity=unit.id, action=kind.action, **fields))

    def _change_side(self, step: Step, unit: Unit, side: str) -> None:
        """It keeps nothing that its old side told it, which its new side would read."""
        unit.log(UMPIRED, f"{unit.name} is taken away by the umpire", ends_orders=True)
        unit.side, unit.loss_count = side, self.loss_count(side, unit.type)
        self._start_count(step, unit.loss_count)
        unit.parent = unit.duty = unit.interrupted = unit.ordered_m_per_s = None
        unit.is_on_duty = True
        assign(unit, None)
        for key in (*_KEPT_FOR_ITS_SIDE, *(() if unit.is_dry else ("why",))):
            unit.kit.pop(key)
        unit.kit.put("home", unit.aboard if unit.domain == "air" else None)
        unit.log(UMPIRED, f"{unit.name} is given to {side} by the umpire")

    def _take_up_task(self, step: Step, unit: Unit, or_stop: bool = False) -> None:
        if order := remainder(unit) or (or_stop and Order(entity=unit.id, action=STOP.action)):
            try:
                self.obey(step, unit, order.model_copy(update={"speed_m_per_s": None}))
            except Refusal as refusal:
                if not order.id:
                    unit.log("task_abandoned", f"{unit.name} cannot go on with {order.action}: {refusal}")
                unit.abandon(str(refusal))
                self._tell(step, unit, STOP)

    def _lay_to_rest(self, step: Step, unit: Unit, was_lost: bool = False) -> None:
        if not unit.aboard:
            self.remove(step, unit)
        if was_lost and FUEL in unit.stores and (unit.type.fuel_use_per_h or unit.type.supplies):
            step.count(**{f"{unit.side}_fuel_lost": unit.stores[FUEL]})
        unit.kit.clear()
        self._wrecks_s[unit.id], unit.speed_m_per_s = step.time, 0.0
        unit.duty = remainder(unit) if unit.is_on_duty and unit.duty else unit.duty
        assign(unit, None)
        self._ledger.changed[unit.id] = None

    def _bury_the_lost(self, step: Step) -> None:
        lost, self._ledger.lost = self._ledger.lost, []
        for id in lost:
            if id in self.units and id not in self._wrecks_s:
                self._lay_to_rest(step, self.units[id], was_lost=True)
        keep_s = math.inf if self.clear_wrecks_after_s is None else self.clear_wrecks_after_s
        while self._wrecks_s and self._wrecks_s[id := next(iter(self._wrecks_s))] + keep_s <= step.time:
            self.take_off(step, self.units[id])

    def _release(self, step: Step, unit: Unit) -> None:
        self._send_answers(step)
        parts = self.parts_of(unit)
        if self._wrecks_s.pop(unit.id, None) is None and not unit.aboard:
            self.remove(step, unit)
        for part in parts:
            self.take_off(step, part)
        self.units._delete(unit)

    def take_off(self, step: Step, unit: Unit) -> None:
        """Take a unit off the map."""
        self._release(step, unit)
        step.remove(unit.id)

    def pass_on(self, step: Step, unit: Unit, to: str) -> None:
        """Hand a unit over to another federate."""
        self.units._publish_one(unit, self._ahead_s(step))
        self._release(step, unit)
        step.hand_over(unit.id, to)

    def _ahead_s(self, step: Step) -> float:
        return 0.0 if step.dt else max(0.0, step.time - self._time_s)

    def _send_answers(self, step: Step) -> None:
        answers, self._ledger.answers = self._ledger.answers, []
        for kind, id, order_id, why in answers:
            if unit := self.units.get(id):
                text = _ANSWERS[kind].format(name=unit.name, order=order_id) + (f": {why}" if why else "")
                unit.log(kind, text, order=order_id, reason=why)

    def _stand_as(self, entity: Entity, unit_type: UnitType, record: PlainMap) -> Unit:
        unit = self.enrol(force_of(entity.id, entity.side, entity.attributes, record), unit_type)
        for name in _STATE:
            setattr(unit, name, getattr(entity, name))
        unit.health = min(unit.health, 1.0)
        return unit

    def _as_stored(self, entity: Entity, record: PlainMap) -> Unit:
        unit_type = self.types.get(entity.attributes["type"]) or self.type_for(entity)
        unit = self._stand_as(entity, unit_type, record)
        fill_in(unit, entity.attributes, record)
        return unit

    def _inherit(self, step: Step, entity: Entity, record: PlainMap) -> None:
        unit = self._as_stored(entity, record)
        self.units._note(unit.id, record)
        self._admit(step, unit)

    def _adopt(self, step: Step, entity: Entity, must: bool = False) -> None:
        """Play an entity that was another's. It goes on along its route, if it has one."""
        unit_type = self.type_for(entity)
        if not must and entity.health > 0 and "aboard" not in entity.attributes:
            self.check_unit(Force(id=entity.id, side=entity.side, at=(entity.lon, entity.lat)), unit_type)
        unit = self._stand_as(entity, unit_type, {})
        unit.stock(shares_of(entity.attributes, unit_type))
        unit.kit.update(
            {key: each for key in ("aboard", "home") if isinstance(each := entity.attributes.get(key), str)}
        )
        if unit_type.has_radar and entity.attributes.get("radar") == "off":
            unit.kit["radar"] = "off"
        unit.speed_m_per_s = min(unit.speed_m_per_s, unit_type.top_speed_m_per_s)
        action, route = entity.attributes.get("task"), entity.attributes.get("route")
        if route and action in (GO_TO.action, PATROL.action) and unit.repertoire.kind_of(action):
            with suppress(ValidationError):
                unit.duty = Task(action=action, points=route).order_for(unit.id)
        assign(unit, unit.duty)
        self._admit(step, unit)

    def _take_handover(self, step: Step, handover: Handover) -> None:
        entity = handover.entity
        if entity.id in self.units:  # A restart brought it with the rest.
            return
        try:
            self._adopt(step, entity, must=bool(handover.reason))
        except Refusal as refusal:
            if not handover.reason:
                step.hand_over(entity.id, handover.previous_owner, str(refusal))
