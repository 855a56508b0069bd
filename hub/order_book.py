"""Numbers each order, holds it until it is to start, and follows its owner's answers."""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, Self

from ..common.settings import fold_key
from ..common.times import format_duration, to_s, to_us
from ..model import order_log
from ..model.events import Event
from ..model.fields import PlainMap
from ..model.interactions import Order
from ..model.messages.commands import GetOrders
from ..model.messages.from_hub import Orders
from ..model.messages.to_hub import Declaration
from ..model.order_log import OPEN_STATES, OrderLog
from ..model.orders import OrderKind, Repertoire, describe_order, fault_in, refusal_text
from .checkpoint_format import KeptOrder, SavedOpenOrder, SavedOrders
from .entities import EntityTable
from .members import Member
from .options import DIRECTOR, HUB, SCRIPT

MAX_OPEN_ORDERS = 100  # for one unit
KEPT_ORDERS = 10_000  # of those that are not open. The store has them all.
_UNANSWERED = "its simulator does not answer orders"


class Dispatch(NamedTuple):
    """An order that is to be posted now."""

    sender: str
    to: tuple[str, ...] | None
    order: Order


@dataclass
class _Open:
    order: Order
    sender: str
    kind: OrderKind | None  # None if nothing was declared
    is_sent: bool = False
    waits_for: str | None = None

    @property
    def id(self) -> str:
        return self.order.id or ""

    @property
    def charge(self) -> tuple[str, str | None]:
        """Return the unit, and what about it the order decides."""
        return self.order.entity, self.kind and self.kind.aspect

    def save(self) -> SavedOpenOrder:
        return {
            "order": self.order.model_dump(exclude_defaults=True),
            "sender": self.sender,
            "kind": self.kind and self.kind.model_dump(exclude_defaults=True),
            "sent": self.is_sent,
            "waits_for": self.waits_for,
        }

    @classmethod
    def restore(cls, saved: SavedOpenOrder) -> Self:
        kind = OrderKind(**saved["kind"]) if saved["kind"] else None
        return cls(
            Order.model_validate(saved["order"]), saved["sender"], kind, saved["sent"], saved["waits_for"]
        )


class OrderBook:
    def __init__(
        self, entities: EntityTable, members: Mapping[str, Member], note: Callable[[Event], None]
    ) -> None:
        self.log = OrderLog()
        self.repertoires: dict[str, Repertoire] = {}  # by entity
        self.dispatches: list[Dispatch] = []  # for the game's state to post
        self._entities, self._members, self._publish = entities, members, note
        self._open: dict[str, dict[str, _Open]] = {}  # by entity and id, oldest first
        self._timed: list[tuple[int, int, str, str]] = []  # a heap of start, serial, entity and id
        self._serials: Counter[str] = Counter()
        self._closed: deque[str] = deque()  # ids, oldest first
        self._forgotten = 0
        self._commanded: dict[tuple[str, str | None], None] = {}  # the charges that players have taken

    def _note(self, event: Event) -> None:
        """Publish an event. If its text names its order by the id, say too what the order was."""
        entry = self.log.entries.get(id) if isinstance(id := event.data.get("order"), str) else None
        if entry and event.kind in order_log.ORDER_EVENTS and event.side == entry["side"]:
            event = event._replace(text=event.text.replace(f"order {id}", f"order {id} “{entry['text']}”", 1))
        self._publish(event)

    @property
    def commanded(self) -> list[tuple[str, str | None]]:
        return list(self._commanded)

    def new_id(self, series: str) -> str:
        self._serials[series] += 1
        return f"{series}-{self._serials[series]}"

    def declare(self, owner: str, declarations: Iterable[Declaration]) -> None:
        for ids, repertoire in declarations:
            self.repertoires.update((id, repertoire) for id in ids if self._entities.owner_of(id) == owner)

    def taker_of(self, entity: str) -> str:
        """Return the entity that takes the orders given to this one."""
        whole = self.repertoires[entity].whole if entity in self.repertoires else None
        return whole if whole and self._entities.owner_of(whole) else entity

    def take(self, time_us: int, sender: str, to: tuple[str, ...] | None, order: Order) -> None:
        """Enter an order for an entity that exists. Each side has its own numbers, which so tell of no other."""
        entity = self.taker_of(order.entity)
        unit = self._entities.description_of(entity)
        assert unit
        is_directors = sender == DIRECTOR
        answers = self._answers(unit.owner)
        order = order.model_copy(
            update={
                "entity": entity,
                "action": fold_key(order.action) if answers else order.action,
                "id": (is_directors and order.id) or self.new_id(f"{unit.side[:170]}-auto"),
                "author": (is_directors and order.author) or sender,
            }
        )
        repertoire = self.repertoires.get(entity)
        held = _Open(order, sender, repertoire and repertoire.kind_of(order.action))
        before = self._last_task(entity) if order.after else None
        held.waits_for = before and before.id
        is_timed = to_us(order.at or 0) > time_us
        reason = "" if answers else _UNANSWERED
        if before or is_timed:
            reason = f"it waits for {before.id if before else f'T+{format_duration(order.at or 0)}'}"
        text = describe_order(order, unit.domain)
        author = order.author if sender in (DIRECTOR, SCRIPT) else f"the simulator {sender}"
        line = f"{self._entities.label(entity)} is ordered by {author}: {text}"
        data = order.model_dump() | {"text": text, "reason": reason}
        self._note(
            Event(time_us, order_log.ORDER, order.author or "", unit.side, entity, None, None, line, data)
        )
        is_full = len(self._open.get(entity, ())) >= MAX_OPEN_ORDERS
        self._open.setdefault(entity, {})[held.id] = held
        if sender == SCRIPT and held.charge in self._commanded:
            self._close(time_us, held, order_log.SUPERSEDED, "a player has taken command")
        elif why := f"it has the limit of {MAX_OPEN_ORDERS} open orders" * is_full or self._fault(
            held, before
        ):
            self._close(time_us, held, order_log.REFUSED, why)
        elif is_timed:
            self._hold_for_its_time(held)
        elif not before:
            self._send(time_us, held, to)

    def _answers(self, owner: str) -> bool:
        return owner in self._members and self._members[owner].declared.plays is not None

    def _last_task(self, entity: str) -> _Open | None:
        """A fire mission counts too."""
        open_orders = self._open.get(entity, {}).values()
        tasks = [
            each
            for each in open_orders
            if each.kind and (each.kind.aspect == "task" or each.kind.ends == "when_done")
        ]
        return tasks[-1] if tasks else None

    def task_of(self, entity: str, time_us: int) -> str | None:
        """Return the id of the task that a unit was on in the step that has just ended."""
        entries, entity = self.log.entries, self.taker_of(entity)
        repertoire = self.repertoires.get(entity)
        just_ended = takewhile(lambda id: entries[id]["changed"] == to_s(time_us), reversed(self._closed))
        for id in (*self._open.get(entity, ()), *just_ended):
            entry = entries[id]
            if repertoire and entry["entity"] == entity and entry["state"] in ("accepted", "done"):
                kind = repertoire.kind_of(entry["action"])
                if kind and kind.aspect == "task":
                    return id
        return None

    def _fault(self, held: _Open, before: _Open | None) -> str | None:
        order, unit = held.order, self._entities.description_of(held.order.entity)
        assert unit
        if (owner := self._members.get(unit.owner)) and not (owner.in_play or owner.holds_clock):
            return "its simulator has left the game"
        if order.after and not self._answers(unit.owner):
            return "its simulator does not say when an order is done. Give a time instead"
        if before and before.kind and before.kind.ends == "never":
            return f"its last order, {before.order.action}, has no end. Give a time instead"
        repertoire = self.repertoires.get(order.entity)
        return repertoire and fault_in(order, repertoire, unit.domain)

    def _hold_for_its_time(self, held: _Open) -> None:
        self._serials[""] += 1
        heapq.heappush(
            self._timed, (to_us(held.order.at or 0), self._serials[""], held.order.entity, held.id)
        )

    def _send(self, time_us: int, held: _Open, to: tuple[str, ...] | None = None) -> None:
        if why := self._fault(held, None):
            self._close(time_us, held, order_log.REFUSED, why)
            return
        held.is_sent, order = True, held.order
        self.dispatches.append(Dispatch(held.sender, to, order))
        answers = self._answers(self._entities.owner_of(order.entity) or "")
        self.log.entries[held.id]["reason"] = "" if answers else _UNANSWERED
        if not answers:
            self._put_away(held)

    def next_start_us(self) -> int | None:
        return self._timed[0][0] if self._timed else None

    def start_next(self) -> None:
        time_us, _, entity, id = heapq.heappop(self._timed)
        if (held := self._open.get(entity, {}).get(id)) and not (held.waits_for or held.is_sent):
            self._send(time_us, held)

    def is_held(self, id: str) -> bool:
        held = self._find(id)
        return held is not None and not held.is_sent

    def cancel(self, time_us: int, id: str) -> None:
        if (held := self._find(id)) and not held.is_sent:
            self._close(time_us, held, order_log.SUPERSEDED, "it was cancelled")

    def _find(self, id: object) -> _Open | None:
        entry = self.log.entries.get(id) if isinstance(id, str) else None
        return entry and self._open.get(entry["entity"], {}).get(entry["id"])

    def hear(self, event: Event) -> None:
        """Publish one of a federate's events, and act on it if it bears on an order."""
        if event.kind == order_log.REFUSED and "order" not in event.data and not self._answers(event.source):
            event = self._with_likely_order(event)
        self._note(event)
        if event.kind in order_log.ORDER_EVENTS and (held := self._find(event.data.get("order"))):
            if event.kind == order_log.ACCEPTED:
                self._supersede_by(held, event)
                if held.sender == DIRECTOR and held.order.author != DIRECTOR:
                    self._commanded[held.charge] = None
            elif self.log.entries[held.id]["state"] not in OPEN_STATES:
                self._end(event.time_us, held, is_done=event.kind == order_log.DONE)
        elif event.entity in self._open and event.data.get("ends_orders", event.kind == "destroyed"):
            why = "the unit is destroyed" if event.kind == "destroyed" else "the umpire changed the unit"
            self._close_all(event.time_us, event.entity or "", why)

    def _with_likely_order(self, refusal: Event) -> Event:
        """A federate that is sent no ids refuses what it was last sent."""
        entries = (self.log.entries[id] for id in reversed(self._closed))
        for _, entry in zip(range(MAX_OPEN_ORDERS), entries, strict=False):
            is_its = self._entities.owner_of(entry["entity"]) == refusal.source
            if is_its and entry["state"] == "pending" and refusal.entity in (None, entry["entity"]):
                return refusal._replace(data=refusal.data | {"order": entry["id"]})
        return refusal

    def _supersede_by(self, new: _Open, accepted: Event) -> None:
        aspects = [new.kind and new.kind.aspect, "speed" if new.order.speed_m_per_s is not None else None]
        if isinstance(named := accepted.data.get("replaces"), list | tuple):
            aspects += named
        for old in list(self._open[new.order.entity].values()):
            is_in_force = old is not new and self.log.entries[old.id]["state"] == "accepted"
            if is_in_force and old.kind and old.kind.aspect and old.kind.aspect in aspects:
                self._close(accepted.time_us, old, order_log.SUPERSEDED, f"{new.id} replaced it")

    def part_with(self, time_us: int, entity: str, why: str) -> None:
        """Hear that an entity is about to leave the map or its owner."""
        self._close_all(time_us, entity, why)
        self.repertoires.pop(entity, None)

    def open_for(self, entity: str) -> list[KeptOrder]:
        entries = self.log.entries
        return [
            {**held.save(), "state": entries[id]["state"], "reason": entries[id]["reason"]}
            for id, held in self._open.get(entity, {}).items()
        ]

    def now_in(self, state: str, kept: Sequence[KeptOrder]) -> list[str]:
        """Return the ids of those that are now in a state."""
        ids, entries = (each["order"]["id"] for each in kept), self.log.entries
        return [id for id in ids if id in entries and entries[id]["state"] == state]

    def reopen(
        self,
        time_us: int,
        entity: str,
        kept: Sequence[KeptOrder],
        completed: Sequence[str],
        before: PlainMap | None,
        route: PlainMap | None,
    ) -> None:
        """Give a unit the orders that it had, and no others. Of those that are done, the act ``completed`` some.

        An owner that has said how it was ``before`` is not sent its task, speed or rules again, nor any order in
        hand if that was the whole of it. Otherwise a task goes with what was left of its ``route``.
        """
        ids = {each["order"]["id"] for each in kept if each["waits_for"] not in completed}
        for held in reversed([each for each in self._open.get(entity, {}).values() if each.id not in ids]):
            self._close(time_us, held, order_log.SUPERSEDED, "the umpire changed the unit")
        lost = {
            *self.now_in("superseded", kept),
            *(id for id in self.now_in("done", kept) if id in completed),
        }
        for each in (each for each in kept if each["order"]["id"] in lost):
            held, was_accepted = _Open.restore(each), each["state"] == "accepted"
            goes_on = was_accepted and before is not None and bool(held.charge[1] or before.get("is_whole"))
            self._closed.remove(held.id)
            self._open.setdefault(entity, {})[held.id] = held
            text, side = (
                f"{self._entities.label(entity)} has order {held.id} again",
                self.log.entries[held.id]["side"],
            )
            data = {"order": held.id, "state": "accepted" if goes_on else "pending", "reason": each["reason"]}
            self._note(Event(time_us, order_log.RESTORED, HUB, side, entity, None, None, text, data))
            if was_accepted and route and route["action"] == held.order.action:
                held.order = held.order.model_copy(update=route)
            if goes_on or held.waits_for:
                continue
            if to_us(held.order.at or 0) > time_us:
                self._hold_for_its_time(held)
            else:
                self._send(time_us, held)

    def give_up_on(self, time_us: int, owner: str) -> None:
        """Refuse what was sent to a federate that has left without answering it."""
        for entity in [each for each in self._open if self._entities.owner_of(each) == owner]:
            for held in list(self._open[entity].values()):
                if held.is_sent and self.log.entries[held.id]["state"] == "pending":
                    self._close(time_us, held, order_log.REFUSED, "its simulator has left the game")

    def _close_all(self, time_us: int, entity: str, why: str) -> None:
        for held in reversed(list(self._open.get(entity, {}).values())):
            self._close(time_us, held, order_log.SUPERSEDED, why)

    def _close(self, time_us: int, held: _Open, kind: str, why: str) -> None:
        entry = self.log.entries[held.id]
        if entry["state"] in OPEN_STATES:
            name, entity = self._entities.label(entry["entity"]), entry["entity"]
            text = f"{name}'s order {held.id} is superseded: {why}"
            if kind == order_log.REFUSED:
                text = refusal_text(name, entry["action"], why)
            self._note(
                Event(
                    time_us,
                    kind,
                    HUB,
                    entry["side"],
                    entity,
                    None,
                    None,
                    text,
                    {"order": held.id, "reason": why},
                )
            )
            self._end(time_us, held, is_done=False)

    def _end(self, time_us: int, ended: _Open, is_done: bool) -> None:
        self._put_away(ended)
        for held in [
            each for each in self._open.get(ended.order.entity, {}).values() if each.waits_for == ended.id
        ]:
            held.waits_for = None
            if not is_done:
                self._close(
                    time_us, held, order_log.SUPERSEDED, f"{ended.id}, which it waited for, was not done"
                )
            elif other := self._under_way_before(held):  # A ship may shell as it sails.
                held.waits_for = other.id
            elif to_us(held.order.at or 0) <= time_us:
                self._send(time_us, held)
            else:
                self._hold_for_its_time(held)

    def _under_way_before(self, held: _Open) -> _Open | None:
        earlier = takewhile(lambda each: each is not held, self._open[held.order.entity].values())
        tasks = (each for each in earlier if each.is_sent and each.charge[1] == "task")
        return next((each for each in tasks if each.kind and each.kind.ends == "when_done"), None)

    def _put_away(self, held: _Open) -> None:
        of_entity = self._open[held.order.entity]
        del of_entity[held.id]
        if not of_entity:
            del self._open[held.order.entity]
        self._closed.append(held.id)
        if len(self._closed) > KEPT_ORDERS:
            del self.log.entries[self._closed.popleft()]
            self._forgotten += 1

    def listed(self, wanted: GetOrders) -> Orders:
        entries = self.log.entries
        found = (
            entries.values() if wanted.id is None else [entries[wanted.id]] if wanted.id in entries else []
        )
        entity = wanted.entity and self.taker_of(wanted.entity)
        return {
            "orders": [
                each
                for each in found
                if entity in (None, each["entity"])
                and wanted.side in (None, each["side"])
                and (each["state"] in OPEN_STATES or not wanted.open)
            ],
            "earlier": self._forgotten,
        }

    def save(self) -> SavedOrders:
        declared: dict[int, tuple[list[str], Repertoire]] = {}
        for entity, repertoire in self.repertoires.items():
            declared.setdefault(id(repertoire), ([], repertoire))[0].append(entity)
        return {
            "entries": list(self.log.entries.values()),
            "open": [held.save() for of_entity in self._open.values() for held in of_entity.values()],
            "timed": self._timed,
            "closed": list(self._closed),
            "forgotten": self._forgotten,
            "serials": dict(self._serials),
            "commanded": self.commanded,
            "declared": [(ids, each.model_dump(exclude_defaults=True)) for ids, each in declared.values()],
        }

    def restore(self, saved: SavedOrders) -> None:
        self.log.entries = {each["id"]: each for each in saved["entries"]}
        for held in map(_Open.restore, saved["open"]):
            self._open.setdefault(held.order.entity, {})[held.id] = held
        self._timed, self._closed = list(saved["timed"]), deque(saved["closed"])
        self._forgotten, self._serials = saved["forgotten"], Counter(saved["serials"])
        self._commanded = dict.fromkeys(saved["commanded"])
        for ids, repertoire in saved["declared"]:
            self.repertoires.update(dict.fromkeys(ids, Repertoire.model_validate(repertoire)))
