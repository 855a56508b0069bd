"""The base of a simulator that owns units. It answers orders and the umpire, applies damage, and saves."""

import math
from contextlib import suppress
from typing import Any

from ...bus.keys import DIRECTOR
from ...common.errors import UserError
from ...common.settings import fold_key
from ...model import order_log, orders, weather
from ...model.acts import Act
from ...model.catalogue import UnitType
from ...model.entities import MUNITION_KINDS
from ...model.fields import PlainMap
from ...model.forces import Force
from ...model.frames import COLUMNS, name_on_map
from ...model.game import Side
from ...model.interactions import Contact, Detonation, Fire, Handover, Order, Supply
from ...model.orders import OrderKind, describe_order, fault_in, refusal_text
from ...model.view.tracks import DROPPED, TAKEN_BACK
from ...model.words import with_article
from ..step import Message, Step
from .logistics import ASK_EVERY_S, REQUEST
from .missile_defence import DEFENDED, INTERCEPT, NOT_INTERCEPTED
from .sorties import RUNWAY_CLOSED
from .stored_units import FORMAT_VERSION, KIT_KEY, attributes_of, fill_in, force_of, record_of
from .table import note_key
from .tasking import ORDERED, apply_order, assign
from .umpiring import Umpiring
from .unit import Refusal, Unit

_SHOTS = "unit kit shots"
_UPKEEP_EVERY_S = 60.0
_ARRIVING_M = 5000.0  # So near its goal, a model may take a unit to have arrived.


def _written(force: Force) -> Any:
    return force.model_dump(by_alias=True, exclude_defaults=True)


def _relations(sides: dict[str, Side]) -> set[tuple[str, ...]]:
    return {
        (relation, *sorted((name, other)))
        for name, side in sides.items()
        for relation in ("enemies", "allies")
        for other in getattr(side, relation)
    }


class UnitSimulator(Umpiring):
    """Override the methods of `UnitHooks`, and not `setup`, `step`, `save` or `restore`."""

    _noted_waiting: list[Force] | None = None
    _relations: set[tuple[str, ...]] | None = None  # between the sides, as the model last heard
    _noted_shots: list[PlainMap] | None = None

    @property
    def forces(self) -> list[Force]:
        """Those of the scenario's ``forces`` that this federate plays."""
        return [
            each
            for each in self.game.forces or ()
            if each.federate == self.name
            or (each.federate is None and self.can_play(self.types[each.type or ""]))
        ]

    def setup(self, step: Step) -> None:
        self._open()
        self._ledger.step, self._time_s, self._sides = step, step.time, self.game.sides
        self._relations = _relations(self._sides)
        self.begin(step)
        if KIT_KEY in step.kept:
            self._waiting = [Force.model_validate(each) for each in step.kept[KIT_KEY]["waiting"]]
            self._ledger.shots = list(step.kept.get(_SHOTS, ()))
            for entity in step.own:
                if "type" in entity.attributes:
                    self._inherit(step, entity, step.kept.get(note_key(entity.id), {}))
        elif step.restarted:  # Another program had this name.
            for entity in step.own:
                with suppress(Refusal):
                    if entity.kind not in MUNITION_KINDS:
                        self._adopt(step, entity, must=True)
            self._waiting = [each for each in (*self.deploy(step), *self.forces) if each.starts_s > step.time]
            self._waiting.sort(key=lambda each: each.starts_s)
        else:
            for force in (*self.deploy(step), *self.forces):
                try:
                    self.bring_on(step, force)
                except Refusal as refusal:
                    raise UserError(f"{force.id} cannot start: {refusal}.") from None
        self._close(step)

    def step(self, step: Step) -> None:
        self._ledger.step = step
        if math.isnan(self._time_s):  # What was saved without the kit does not say.
            self._time_s = step.time // self.step_s * self.step_s - step.dt
            self._wrecks_s = dict.fromkeys(self._wrecks_s, step.time)
        if self._sides is not self.game.sides:
            self._sides = self.game.sides
            if (relations := _relations(self._sides)) != self._relations:  # Else the change has been undone.
                for relation, *pair in (self._relations or set()) - relations:
                    if relation == "enemies":
                        self._cease_fire(step, pair)
                self._relations = relations
                self.sides_changed(step)
        for message in step.inbox:
            self._take(step, message)
        if step.dt:
            self.advance(step)
            self._land_shots(step)
            self._follow_carriers(step)
            if minutes := step.time // _UPKEEP_EVERY_S - self._time_s // _UPKEEP_EVERY_S:
                self._keep_up(step, minutes * _UPKEEP_EVERY_S)
            self._time_s = step.time
        while self._waiting and self._waiting[0].starts_s <= self._time_s:
            force, *self._waiting = self._waiting
            try:
                self._reinforce(step, force)
            except Refusal as refusal:
                step.log("not_started", f"{force.name or force.id} cannot start: {refusal}", side=force.side)
        self._close(step)

    def next_event_s(self) -> float:
        """Extend it if the model has timers of its own."""
        if self._ledger.shots or math.isnan(self._time_s):
            return 0.0
        event_s = (self._time_s // _UPKEEP_EVERY_S + 1) * _UPKEEP_EVERY_S
        for unit in self.units.living():
            if unit.task == "attack":
                return 0.0
            if unit.route and unit.task != "patrol" and not unit.aboard:
                way_m = unit.range_m(unit.route[-1]) - _ARRIVING_M
                speed_m_per_s = max(unit.wanted_m_per_s, unit.speed_m_per_s, 0.1)
                event_s = min(event_s, self._time_s + way_m / speed_m_per_s)
        return event_s

    def _keep_up(self, step: Step, dt_s: float) -> None:
        """See to all that changes slowly."""
        self._bury_the_lost(step)
        self.conclude(step)  # A model in arrays gives its units' places here.
        self.units.tracks.forget_old(step.time)
        self._tell_of_losses_seen(step)
        is_asking = step.time // ASK_EVERY_S > self._time_s // ASK_EVERY_S
        has_rules = bool(self._ledger.around.ruled_zones)
        has_weather = weather.LAYER in self.game.layers  # An undo may have left it empty.
        for id in list(self.units if has_rules or has_weather else self._ledger.tended):
            if (unit := self.units.get(id)) is None or unit.health <= 0:
                continue
            if is_asking and id in self._ledger.tended:
                self._ask_for_supply(step, unit)
            if unit.health < 1 and unit.type.supplies:
                self._mend_itself(step, unit, dt_s)
            if not unit.aboard:
                self._keep_up_one(step, unit, dt_s)
            elif unit.domain == "air":
                self._launch_if_wanted(step, unit)
            elif "landing" in unit.kit:
                self._go_on_landing(step, unit)
        if is_asking and self._ledger.around.farthest_supply_m:  # The rest may lack rounds or spares.
            for unit in self.units.living():
                if unit.id not in self._ledger.tended:
                    self._ask_for_supply(step, unit)

    def _keep_up_one(self, step: Step, unit: Unit, dt_s: float) -> None:
        self._keep_rules(step, unit, dt_s)
        if unit.type.fuel_use_per_h:
            self._burn(step, unit, dt_s)
        if unit.health > 0:
            self._limit_speed(step, unit)
        if unit.health > 0 and unit.type.fuel_use_per_h:
            self._mind_fuel(step, unit, dt_s)
        if "beach" in unit.kit and "errand" not in unit.kit:
            self._go_on_to_shore(step, unit)

    def _reinforce(self, step: Step, force: Force) -> None:
        if force.id in self.units or step.entity(force.id):
            raise Refusal("its id is in use")
        self.bring_on(step, force)

    def _widen_picture(self) -> None:
        """Its units' suppliers, carriers and defenders may be in any domain."""
        if self.domains is None:
            return
        misses_defenders = self.game.forces is not None and not DEFENDED.issubset(self.domains)
        types = (each for each, _, _ in self._by_type.values())
        if self._ledger.tended or (misses_defenders and any(each.domain in DEFENDED for each in types)):
            self.domains = None

    def _close(self, step: Step) -> None:
        self._bury_the_lost(step)
        self._widen_picture()
        if self._ledger.suppliers:
            self._watch_for_requests(step)
        self.conclude(step)
        self._send_answers(step)
        self.units._publish(self._ahead_s(step))
        if self._noted_waiting is not self._waiting:
            self._noted_waiting = self._waiting
            step.keep(**{KIT_KEY: {"version": FORMAT_VERSION, "waiting": list(map(_written, self._waiting))}})
            if later := {each.starts_s for each in self._waiting}.difference(self.entries_s):
                self.entries_s = later.union(self.entries_s)
        if self._noted_shots is not self._ledger.shots and (self._noted_shots or self._ledger.shots):
            self._noted_shots = self._ledger.shots
            step.keep(**{_SHOTS: self._noted_shots or None})

    def _take(self, step: Step, message: Message) -> None:
        match body := message.body:
            case Order():
                details = {fold_key(key): value for key, value in body.details.items()}
                self._take_order(
                    step, body.model_copy(update={"action": fold_key(body.action), "details": details})
                )
            case Act():
                self._take_act(step, body)
            case Handover():
                self._take_handover(step, body)
            case Supply():
                self._take_supply(step, body, message.sender)
            case tuple() if (
                message.kind == "tuple" and body[0] == REQUEST and len(body) == 8 and self._is_watching
            ):
                self._hear_request(step, body)
            case (
                str() as name,
                str() as id,
                str() as weapon,
                str() as munition,
                bool() as hit,
                str() as missile,
            ) if message.kind == "tuple" and name == INTERCEPT:
                self._hear_of_intercept(step, id, weapon, munition, hit, missile)
            case (str() as name, str() as missile) if message.kind == "tuple" and name == NOT_INTERCEPTED:
                if burst := self._missile_given_back(step, missile):
                    self._do_harm(step, burst)
            case {"holder": str(), "target": str(), "made_us": int()} if (
                message.kind in (DROPPED, TAKEN_BACK) and message.sender == DIRECTOR
            ):
                self.hear(step, message)
                self._take_track_away(step, message)
            case _:
                if isinstance(body, Contact):
                    self._take_contact(message, body)
                elif isinstance(body, Fire):
                    self._hear_fire(step, body)
                elif isinstance(body, Detonation):
                    is_own = self.settles_own_shots and message.sender == self.name
                    self._take_detonation(step, body, is_settled=is_own and self.has_settled(body))
                self.hear(step, message)
        if self._ledger.lost:
            self._bury_the_lost(step)

    def _take_contact(self, message: Message, contact: Contact) -> None:
        for side in (contact.side, *self.game.allies_of(contact.side)):
            if message.sender == DIRECTOR:
                self.units.tracks.umpire((message.time, contact.side, contact.target), side, contact)
            else:
                self.units.tracks.note(side, message.time, contact)

    def _take_order(self, step: Step, order: Order) -> None:
        unit = self.units.get(order.entity)
        if unit is None:
            entity = step.entity(order.entity)
            why = f"{with_article(entity.kind)} takes no orders" if entity else "it has gone"
            text, side = refusal_text(order.entity, order.action, why), entity and entity.side
            step.log(order_log.REFUSED, text, side=side, entity=order.entity, order=order.id, reason=why)
            return
        self._send_answers(step)
        before, kit_before = {name: getattr(unit, name) for name in ORDERED}, dict(unit.kit)
        kind = unit.repertoire.kind_of(order.action)
        try:
            why = (
                "it is destroyed" if unit.health <= 0 else fault_in(order, unit.repertoire, unit.type.domain)
            )
            if why or kind is None:
                raise Refusal(why)
            remark = self._carry_out(step, unit, order, kind)
        except Refusal as refusal:
            for name, value in before.items():
                setattr(unit, name, value)
            for key in unit.kit.keys() | kit_before.keys():
                unit.kit.put(key, kit_before.get(key))
            self._ledger.answers.clear()
            why = str(refusal).removesuffix(".")
            unit.log(
                order_log.REFUSED, refusal_text(unit.name, order.action, why), order=order.id, reason=why
            )
            return
        has_lost_speed = before["ordered_m_per_s"] is not None and unit.ordered_m_per_s is None
        text = f"{unit.name} will comply: {describe_order(order, unit.type.domain)}"
        unit.log(order_log.ACCEPTED, text, order=order.id, replaces=["speed"] if has_lost_speed else [])
        if kind.ends == "at_once" and order.id:
            unit.finish(order.id, remark or "")
        self._send_answers(step)

    def _carry_out(self, step: Step, unit: Unit, order: Order, kind: OrderKind) -> str | None:
        """Return any remark for the answer of an order that is done at once."""
        if kind.aspect == "task":
            self._leave_errands(unit, order, kind)
        order = apply_order(unit, order, kind)
        self._check_fuel_for(step, unit, kind)
        if kind == orders.RESUME:
            kind = unit.repertoire.kind_of(order.action) or kind
        if kind == orders.WEAPONS_HOLD and unit.domain == "air":
            self._call_off_waiting_attack(unit)
        if kind in orders.SORTIES:
            return self._task_aircraft(step, unit, order)
        if kind.aspect == "radar":
            unit.kit.put("radar", "off" if kind == orders.RADAR_OFF else None)
        elif kind == orders.RETURN:
            self._return_to_base(step, unit, order)
        elif kind == orders.EMBARK:
            self._embark(step, unit, order)
        elif kind == orders.LAND and unit.domain == "land":
            self._begin_landing(step, unit, order)
        elif kind == orders.LAND:
            self._make_for_shore(step, unit, order)
        elif not unit.aboard:
            self.obey(step, unit, order)
        elif kind.aspect in ("task", None) and unit.domain != "air" and kind != orders.STOP:
            carrier = step.entity(unit.aboard)
            raise Refusal(f"it is aboard {name_on_map(carrier) if carrier else unit.aboard}. Land it first")
        elif unit.order and unit.domain == "air":
            if kind.aspect == "task" and self._why_grounded(step, unit) == RUNWAY_CLOSED:
                raise Refusal(RUNWAY_CLOSED)
            unit.kit.pop("why")
            self._launch_if_wanted(step, unit)
        return None

    def _leave_errands(self, unit: Unit, order: Order, kind: OrderKind) -> None:
        """A ship that is ordered on when it is going for fuel does not turn back again."""
        if unit.is_dry and not unit.aboard and kind.asks in ("path", "area", "target"):
            raise Refusal("it has no fuel")
        if errand := unit.kit.pop("errand"):
            unit.is_on_duty = errand["on_duty"]
            assign(unit, errand["task"] and Order.model_validate(errand["task"]))
            unit.kit.put("ordered_on", (not errand["order"] and kind.action != "resume") or None)
        if not unit.is_dry:
            unit.kit.pop("why")
        # It is this that ``resume`` goes back to, and not just the passage.
        if beach := unit.kit.pop("beach"):
            assign(unit, Order(entity=unit.id, action=orders.LAND.action, points=(beach[0],)))
        unit.kit.put("returns", (order.action == "attack" and "home" in unit.kit) or None)

    def save(self) -> Any:
        units = list(self.units.values())
        rows = [unit.row for unit in units]
        types = {each.name: each for each in (unit.type for unit in units)}
        return {
            KIT_KEY: FORMAT_VERSION,
            "time_s": self._time_s,
            "types": {name: each.as_written() for name, each in types.items()},
            "units": [(unit.id, unit.side, attributes_of(unit), record_of(unit)) for unit in units],
            "columns": {name: self.units.column(name, rows) for name in COLUMNS},
            "waiting": list(map(_written, self._waiting)),
            "wrecks_s": self._wrecks_s,
            "tracks": self.units.tracks.save(),
            "umpired_tracks": self.units.tracks.save_umpired(),
            "shots": self._ledger.shots,
            "struck_s": self._ledger.struck_s,
            "tended": list(self._ledger.tended),
            "counted": sorted(self._counts_started),
            "relations": None if self._relations is None else sorted(self._relations),
            "model": self.save_model(),
        }

    def restore(self, state: Any) -> None:
        self._open()
        self._time_s, self._sides = math.nan, self.game.sides
        if not (isinstance(state, dict) and KIT_KEY in state):
            self.restore_without_kit(state)
            self._wrecks_s = {unit.id: 0.0 for unit in self.units.values() if unit.health <= 0}
            return
        if state[KIT_KEY] > FORMAT_VERSION:
            raise UserError(
                f"{self.name} was saved by a later release of Warclock. Resume it with that release."
            )
        # The game may have a later change already, of which this federate has yet to hear.
        self._relations = None if state.get("relations") is None else set(map(tuple, state["relations"]))
        for name, written in state["types"].items():
            self.types.setdefault(name, UnitType.model_validate(written))
        # What was saved without the kit has no time until its first step, which publishes every unit afresh.
        is_published = not math.isnan(state["time_s"])
        for id, side, attributes, record in state["units"]:
            unit = self.enrol(force_of(id, side, attributes, record), self.types[attributes["type"]])
            fill_in(unit, attributes, record)
            if is_published:
                self.units._note(id, record)
            self._attend_to(unit)
        self.units.move([unit.row for unit in self.units.values()], **state["columns"])
        self.units.tracks.restore(state["tracks"], state.get("umpired_tracks", ()))
        self._waiting = [Force.model_validate(each) for each in state["waiting"]]
        self._time_s, self._wrecks_s = state["time_s"], dict(state["wrecks_s"])
        self._ledger.shots, self._ledger.struck_s = list(state["shots"]), dict(state["struck_s"])
        self._ledger.tended, self._is_watching = dict.fromkeys(state["tended"]), bool(self._ledger.suppliers)
        self._counts_started = set(state["counted"])
        self.restore_model(state["model"])
        if is_published:
            self.units._take_as_published()
        self._widen_picture()
