"""The umpire's acts: adding, changing and removing a unit."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from ...bus import wire
from ...common.times import to_s
from ...model.acts import ACT_DONE, ACT_REFUSED, UMPIRED, Act, AddUnit, ChangeUnit, RemoveUnit
from ...model.catalogue import UnitType
from ...model.entities import Entity
from ...model.fields import PlainMap
from ...model.forces import Changes, Force
from ...model.frames import name_on_map
from ...model.view.tracks import DROPPED
from ..step import Message, Step
from .hooks import check_can_leave_a_carrier, check_shares
from .sorties import Sorties
from .stored_units import memento_of
from .tasking import assign
from .unit import Refusal, Unit


class Umpiring(Sorties):
    @contextmanager
    def _acting_on(self, step: Step, id: str) -> Iterator[None]:
        """An act in a pause has random numbers of its own, so that it changes no later draw if it is undone."""
        generator, before = step.rng.bit_generator, step.rng.bit_generator.state
        self.is_umpiring, self.may_be_undone = True, not step.dt
        if self.may_be_undone:
            seed = [int(step.rng.integers(2**63)), zlib.crc32(f"{id} {step.time}".encode())]
            generator.state = type(generator)(seed).state
        try:
            yield
        finally:
            if self.may_be_undone:
                generator.state = before
            self.is_umpiring = self.may_be_undone = False

    def _take_act(self, step: Step, act: Act) -> None:
        id = act.force.id if isinstance(act, AddUnit) else getattr(act, "entity", "")
        unit = self.units.get(id)
        name, before = unit.name if unit else id, unit and self._memento(unit)
        try:
            with self._acting_on(step, id):
                self._do_act(step, act, id, unit)
        except Refusal as refusal:
            verb = {AddUnit: "added", ChangeUnit: "changed"}.get(type(act), "removed")
            why = str(refusal) + ("" if str(refusal).endswith((".", "?")) else ".")
            step.log(ACT_REFUSED, f"{name} cannot be {verb}: {why}", entity=id, act=act.id)
        else:
            step.log(ACT_DONE, f"{name} is as the umpire asked", entity=id, act=act.id, before=before)

    def _do_act(self, step: Step, act: Act, id: str, unit: Unit | None) -> None:
        if act.before:
            self._put_back(step, unit, act.before)
        elif isinstance(act, AddUnit):
            self._add_for_umpire(step, act.force, act.type or self.types[act.force.type or ""])
        elif isinstance(act, RemoveUnit) and unit is None and any(each.id == id for each in self._waiting):
            self._waiting = [each for each in self._waiting if each.id != id]
        elif unit is None:
            raise Refusal("it is not a unit, or has gone")
        elif isinstance(act, RemoveUnit):
            unit.log(UMPIRED, f"{unit.name} is taken off the map by the umpire")
            self.take_off(step, unit)
        elif isinstance(act, ChangeUnit):
            self._change_for_umpire(step, unit, act.changes)

    def _memento(self, unit: Unit) -> PlainMap:
        model, parts = self.save_unit(unit), self.parts_of(unit)
        places = {each.id: self.units._places_of(each.id) for each in (unit, *parts)}
        memento = memento_of(unit) | {"places": places}
        if model is None:
            return memento
        return memento | {
            "is_whole": True,
            "model": wire.plain_copy(model),
            "parts": list(map(memento_of, parts)),
        }

    def _put_back(self, step: Step, unit: Unit | None, memento: PlainMap) -> None:
        """Make a unit again, in place of what it has become. With nothing from its model, it is as after a restart."""
        stored = [
            (Entity.model_validate(each["entity"]), each["record"])
            for each in (memento, *memento.get("parts", ()))
        ]
        present = [each.id for each in self.parts_of(unit)] if unit else []
        for part, _ in stored[1:]:
            other = step.entity(part.id)
            if part.id not in present and (part.id in self.units or (other and other.owner != self.name)):
                raise Refusal(f"the id {part.id} is in use")
        if unit:
            if unit.side != stored[0][0].side:
                unit.log(UMPIRED, f"{unit.name} is taken away by the umpire")
            self.take_off(step, unit)
            self._send_answers(step)  # The hub knows which orders it is to have.
        unit, *_ = made = [self._as_stored(*each) for each in stored]
        if "model" in memento:
            self._restore_in_model(step, made, memento["model"])
        else:
            self._admit(step, unit)
        self.units._give_places(memento.get("places", {}))
        for each in made:  # So they are reckoned on, as they were.
            self.units._published[each.row] = self._ledger.frame[each.row]
        unit.log(UMPIRED, f"{unit.name} is put back as it was by the umpire")

    def _restore_in_model(self, step: Step, whole_and_parts: list[Unit], state: object) -> None:
        try:
            self.restore_unit(step, whole_and_parts[0], state)
        except Refusal:
            for each in whole_and_parts:
                self.units._delete(each)
            raise
        for each in whole_and_parts:
            self._register(step, each)

    def _take_track_away(self, step: Step, message: Message) -> None:
        """The umpire has dropped a track, or has undone that or a report."""
        tracks, holder, target = self.units.tracks, message.body["holder"], message.body["target"]
        act, sides = (to_s(message.body["made_us"]), holder, target), [holder]
        if message.kind == DROPPED:
            tracks.umpire(act, holder, None)
        else:
            sides = tracks.take_back(act)
        for side in sides:
            self.track_lost(step, side, target)
        for time_s, contact in filter(None, (tracks.of(side).get(target) for side in sides)):
            self.hear(step, message._replace(time=time_s, kind=contact.event_kind, body=contact))

    def _add_for_umpire(self, step: Step, force: Force, unit_type: UnitType) -> None:
        if force.id in self.units or any(each.id == force.id for each in self._waiting):
            raise Refusal("its id is in use")
        self.check_force(force, unit_type)
        self.types[unit_type.name] = unit_type
        if unit := self.bring_on(step, force):
            try:
                if force.aboard:
                    self._carrier_with_room(step, unit, force.aboard)
            except Refusal:
                self.units._delete(unit)
                raise
            unit.log(UMPIRED, f"{unit.name} is placed by the umpire")

    def _change_for_umpire(self, step: Step, unit: Unit, changes: Changes) -> None:
        self._check_change(step, unit, changes)
        carrier = self._carrier_with_room(step, unit, changes.aboard) if changes.aboard else None
        if changes.model_dump(exclude_defaults=True).keys() != {"federate"}:
            was_living = unit.health > 0
            if changes.side and changes.side != unit.side:
                self._change_side(step, unit, changes.side)
            else:
                unit.log(UMPIRED, f"{unit.name} is changed by the umpire", ends_orders=changes.health == 0)
            self._set(unit, changes)
            if unit.health > 0:
                self._take_up_change(step, unit, changes, carrier, was_living)
            elif was_living:
                self._lay_to_rest(step, unit)
        if changes.federate and changes.federate != self.name:
            self.pass_on(step, unit, changes.federate)

    def _check_change(self, step: Step, unit: Unit, changes: Changes) -> None:
        check_shares(changes.shares, unit.type)
        side, is_revived = changes.side or unit.side, changes.health and unit.health <= 0
        carrier = None if changes.at else step.entity(changes.aboard or unit.aboard or "")
        if changes.aboard:
            check_can_leave_a_carrier(unit.repertoire)
            if changes.at:
                raise Refusal("a unit that is aboard another is wherever that is. Take out 'at'")
        if carrier and side != unit.side and side not in (carrier.side, *self.game.allies_of(carrier.side)):
            name = name_on_map(carrier)
            raise Refusal(f"it is aboard {name}, and changes sides with that. Or give it a place")
        if not carrier and (changes.at or changes.side or changes.alt_m is not None or is_revived):
            place = {"at": changes.at or unit.position, "altitude": changes.alt_m}
            force = Force(id=unit.id, type=unit.type.name, side=side, figures=unit.own_figures, **place)
            self.check_unit(force, unit.type)

    def _set(self, unit: Unit, changes: Changes) -> None:
        unit.lon, unit.lat = changes.at or unit.position
        for name in ("name", "parent", "alt_m", "health"):
            if (value := getattr(changes, name)) is not None:
                setattr(unit, name, value)
        if changes.heading_deg is not None:
            unit.heading_deg = changes.heading_deg % 360
        if changes.no_parent:
            unit.parent = None
        unit.stock(changes.shares)
        self._ledger.changed[unit.id] = None

    def _take_up_change(
        self, step: Step, unit: Unit, changes: Changes, carrier: Entity | None, was_living: bool
    ) -> None:
        if not was_living:
            self._revive(step, unit, carrier)
        if carrier:
            self._board(step, unit, carrier)
            if "errand" in unit.kit:
                self._end_errand(step, unit)
            elif unit.domain != "air" and not unit.is_on_duty:
                unit.abandon("the umpire has put it aboard")
        elif changes.at and "landing" in unit.kit:
            self._come_ashore(step, unit, changes.at)
        elif changes.at and unit.aboard:
            self._put_down(step, unit, changes.at)
            unit.tell_of_errand(None)
        elif was_living and unit.is_in_model:
            self.change(step, unit)
            self._take_up_task(step, unit)
            if changes.at and "errand" in unit.kit and not unit.order:  # It was alongside.
                self._end_errand(step, unit, "the umpire has moved it")
        if unit.is_in_model:
            self._limit_speed(step, unit)

    def _revive(self, step: Step, unit: Unit, carrier: Entity | None) -> None:
        unit.is_on_duty, unit.interrupted = True, None
        unit.kit.put("aboard", carrier and carrier.id)
        assign(unit, unit.duty)
        try:
            self._enter(step, unit)
        except Refusal:
            unit.health = 0.0
            assign(unit, None)
            raise
        del self._wrecks_s[unit.id]
