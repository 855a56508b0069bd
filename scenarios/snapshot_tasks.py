"""What the units of a running game are doing, and which of the script's orders still hold for them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ..bus import wire
from ..common.errors import UserError
from ..common.settings import fold_key
from ..common.times import parse_duration, write_duration
from ..federate.kit.commitments import commitments_of
from ..federate.kit.stored_units import KIT_KEY
from ..federate.kit.table import note_key
from ..model.acts import takers_among
from ..model.entities import Entity
from ..model.fields import PlainMap
from ..model.forces import Force, Task, all_under
from ..model.interactions import Order
from ..model.order_log import OrderEntry
from ..model.orders import SPEED, STOP, Repertoire
from .drafts.changes import rounded

if TYPE_CHECKING:
    from ..federate.director_link import Director

_TIMES = (
    "time_on_target",
    "fire_at",
)  # the details that count from the game's start, or with + from the order


def given(keys: Mapping[str, Any]) -> PlainMap:
    """Leave out what is empty or false, but not a zero."""
    return {key: each for key, each in keys.items() if each or type(each) in (int, float)}


def _order_in(entry: OrderEntry) -> Order:
    return Order.model_validate({key: entry[key] for key in ("entity", *Task.model_fields)})


class Tasks:
    """A unit's duty becomes its force's task. What has taken it from that is ordered again at the start."""

    def __init__(
        self,
        director: "Director",
        now_s: float,
        listed: Mapping[str, Force],
        units: Mapping[str, Entity],
        repertoire: Callable[[str], Repertoire | None],
        remarks: list[str],
    ) -> None:
        self._director, self._now_s, self._listed, self._units = director, now_s, listed, units
        self._repertoire, self._remarks = repertoire, remarks
        kept = director.kept()
        self._notes = {name: notes for name, notes in kept["notes"].items() if KIT_KEY in notes}
        self._commanded = {(id, aspect) for id, aspect in kept["commanded"]}
        self._orders: defaultdict[str, list[OrderEntry]] = defaultdict(list)  # by unit, oldest first
        for each in director.orders():
            self._orders[each["entity"]].append(each)
        self.records = {id: self._record_of(each) for id, each in units.items()}

    def yet_to_start(self) -> Iterator[Force]:
        for notes in self._notes.values():
            yield from map(Force.model_validate, wire.unpack(notes[KIT_KEY])["waiting"])

    def _aspect_of(self, entity: str, action: str) -> str | None:
        repertoire = self._repertoire(entity) if entity in self._units else None
        kind = repertoire and repertoire.kind_of(fold_key(action))
        return kind and kind.aspect

    def _taken(self, id: str, aspect: str | None, *states: str) -> list[OrderEntry]:
        found = (each for each in self._orders[id] if each["state"] in states)
        return [each for each in found if self._aspect_of(id, each["action"]) == aspect]

    def _record_of(self, entity: Entity) -> PlainMap:
        """Return the kit's record of a unit. Without the kit, its orders and its force tell what they can."""
        if notes := self._notes.get(entity.owner):
            return wire.unpack(notes[key]) if (key := note_key(entity.id)) in notes else {}
        force = self._listed.get(entity.id) or Force(id=entity.id)
        ordered = [_order_in(each) for each in self._taken(entity.id, "task", "accepted")]
        duty = force.task and force.task.order_for(entity.id)
        in_hand = ordered or [
            each for each in [duty] if each and each.action == entity.attributes.get("task")
        ]
        speeds = [each["speed_m_per_s"] for each in self._orders[entity.id] if each["state"] == "accepted"]
        return {
            "order": in_hand[-1].model_dump() if in_hand else None,
            "duty": duty and duty.model_dump(),
            "on_duty": not ordered,
            "cruise_m_per_s": (duty and duty.speed_m_per_s) or force.speed_m_per_s,
            "ordered_m_per_s": next((each for each in reversed(speeds) if each is not None), None),
            "figures": force.figures,
        }

    def details_from_now(self, details: Mapping[str, Any], taken_s: float | None = None) -> PlainMap:
        """Count times from the new game's start, and drop those that have passed. Tracks are not kept."""
        kept = {key: each for key, each in details.items() if fold_key(key) != "track"}
        for key in [key for key in kept if fold_key(key) in _TIMES]:
            text = str(kept[key]).strip()
            if (origin_s := taken_s if text.startswith("+") else 0.0) is None:
                continue
            with suppress(UserError):  # It is for its simulator to refuse.
                left_s = origin_s + parse_duration(text.removeprefix("+")) - self._now_s
                kept[key] = write_duration(left_s) if left_s > 0 else None
        return {key: each for key, each in kept.items() if each is not None}

    def _written(self, order: Order | None, taken_s: float | None = None) -> PlainMap | None:
        if order is None:
            return None
        if order.target and order.target not in self._units:
            self._remarks.append(
                f"An order to {order.entity} is left out: there is no unit {order.target!r}."
            )
            return None
        keys = {
            "action": order.action,
            "target": order.target,
            "details": self.details_from_now(order.details, taken_s),
            "points": [rounded(each) for each in order.points],
        }
        return given(keys)

    def _was_stopped(self, id: str) -> bool:
        return [each["action"] for each in self._taken(id, "task", "done")][-1:] == [STOP.action]

    def _tasks_of(self, entity: Entity) -> tuple[PlainMap | None, list[PlainMap]]:
        """Return its duty, and the orders that bring it from that to the task in hand."""
        repertoire = self._repertoire(entity.id) or Repertoire()
        its = commitments_of(entity, repertoire, self.records[entity.id])
        ordered = self._written(its.ordered)
        if ordered and its.refuses_tasks:
            if its.duty or its.interrupted:
                self._remarks.append(f"{entity.id} can take no order now, so its task becomes its duty.")
            return ordered, []
        duty = self._written(its.duty)
        if homing := self._written(its.homing):  # So short of fuel, it would refuse any other task.
            return duty, [homing, *([ordered | {"after": True}] if ordered else [])]
        interrupted = self._written(its.interrupted)
        is_held = not its.is_on_duty and (duty or interrupted or self._was_stopped(entity.id))
        if is_held and not ordered and repertoire.kind_of(STOP.action):
            ordered = {"action": STOP.action}
        return duty, [each for each in (interrupted, ordered) if each]

    def owed_by(self, entity: Entity) -> tuple[PlainMap, list[PlainMap]]:
        """Return its force's keys for its duty, and the orders that it is to be given at the start."""
        id, doing = entity.id, str(entity.attributes.get("task"))
        duty, orders = self._tasks_of(entity)
        missions = self._taken(id, None, "accepted")  # These go on beside its task, as a fire mission does.
        fired = self.records[id].get("kit", {}).get("fired_under", ())
        owed = [each for each in missions if each["id"] not in fired]
        if len(owed) < len(missions):
            self._remarks.append(f"{id} has fired on its mission, and is not ordered to do so again.")
        orders += filter(None, (self._written(_order_in(each), each["changed"]) for each in owed))
        kind = (self._repertoire(id) or Repertoire()).kind_of(doing)
        if kind and not (kind.aspect or duty or missions):  # Its simulator alone knows of this mission.
            task = self._listed[id].task if id in self._listed else None
            if task and task.action == doing:
                duty = self._written(task.order_for(id))
            else:
                self._remarks.append(f"The task of {id}, {doing}, is left out: it was not given as an order.")
        if (speed_m_per_s := self.records[id].get("ordered_m_per_s")) is not None:
            orders.append({"action": SPEED.action, "speed": speed_m_per_s * 1000 // 1 / 1000})
        if duty and duty["action"] in ("go_to", "patrol") and duty.keys() == {"action", "points"}:
            return {duty["action"]: duty["points"]}, orders
        return {"task": duty}, orders

    def _units_under(self, id: str) -> list[str]:
        parents = {each.id: each.parent for each in self._listed.values()}
        parents |= {each.id: each.attributes.get("parent") for each in self._units.values()}
        return sorted(all_under(id, parents) & self._units.keys())

    def still_scripted(self, order: Mapping[str, Any]) -> list[str]:
        """Return whom an order is still for. Once a player has decided something about a unit, the script does not."""
        id, action = str(order["entity"]), str(order["action"])

        def has_lapsed(id: str) -> bool:
            return (id, self._aspect_of(id, action)) in self._commanded

        ids = [id] if id in self._units else self._units_under(id)
        if not (lapsed := [*filter(has_lapsed, ids)]):
            return [id]
        self._remarks.append(f"An order to {', '.join(lapsed)} is left out: a player has taken command.")
        repertoires = {each: self._repertoire(each) for each in ids}
        takers = takers_among(
            repertoires, fold_key(action), bool(order.get("points")), self._director.entities().descriptions
        )
        return [each for each in takers if each not in lapsed]
