"""The hub's true picture: who owns each entity, and which of its states are recorded."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bus.wire import Shared
from ..model import frames
from ..model.entities import MAX_ENTITIES, Domain, Entity
from ..model.frames import HEALTH, LAT, LON, SPEED, Description, Frame, name_on_map
from ..model.geodesy import Area
from ..model.messages import from_hub
from ..model.messages.from_hub import Update
from ..model.messages.to_hub import Binding, Commit
from ..model.picture import ABSENT, Picture, Places, Slots, grown, int32s
from ..model.saved_picture import restore_picture, save_picture
from ..spatial_store.records import Described, Record, Removed, States
from .checkpoint_format import SavedEntities

UNBOUND = -1
_NOWHERE = Places(b"")


class Numbering:
    """Which slot each of one session's own entity numbers stands for."""

    def __init__(self, slots: Slots | None = None) -> None:
        self.slots: Slots = np.zeros(0, np.int32) if slots is None else slots
        # A saved commit was checked on arrival.
        self.described_below = 0 if slots is None else 2 * MAX_ENTITIES
        self._number_of = {slot: number for number, slot in enumerate(self.slots.tolist()) if slot != UNBOUND}
        self.last_checked = b""  # the numbers of its last frame
        self._last_placed: tuple[bytes, Places] | None = None

    def accept(self, commit: Commit) -> None:
        """Note the numbers of a commit that has passed its checks, which may be applied only later."""
        if commit.described:
            self.described_below = max(self.described_below, *(each.number + 1 for each in commit.described))
        if commit.numbers:
            self.last_checked = commit.numbers

    def place(self, numbers: bytes, packed_frame: bytes) -> tuple[Places, bytes]:
        """Return the slots and rows of a frame, without the rows that stand for nothing."""
        if self._last_placed and self._last_placed[0] == numbers:
            return self._last_placed[1], packed_frame
        slots = self.slots.take(int32s(numbers))
        if slots.min() == UNBOUND:
            bound = slots != UNBOUND
            return Places.of(slots[bound]), frames.from_bytes(packed_frame)[bound].tobytes()
        self._last_placed = numbers, Places(slots.tobytes())
        return self._last_placed[1], packed_frame

    def bind(self, number: int, slot: int) -> None:
        if slot != UNBOUND and self._number_of.get(slot) == number:
            return
        self._last_placed = None
        self.slots = grown(self.slots, number + 1, UNBOUND)
        self._number_of.pop(int(self.slots[number]), None)
        self.unbind(slot)
        self.slots[number] = slot
        if slot != UNBOUND:
            self._number_of[slot] = number

    def unbind(self, slot: int) -> None:
        if (number := self._number_of.pop(slot, None)) is not None:
            self.slots[number], self._last_placed = UNBOUND, None


class Change:
    """What one commit did to the entities."""

    def __init__(self, time_us: int) -> None:
        self.time_us = time_us
        self.described: dict[int, Description] = {}
        self.places, self.packed_frame = _NOWHERE, b""
        # It holds every place that the entities have left or reached, if it is known.
        self.box: Area | None = None
        self.removed: list[int] = []
        self.refusals: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.packed_frame or self.described or self.removed)

    @property
    def slots(self) -> Slots:
        return self.places.slots

    @property
    def frame(self) -> Frame:
        return frames.from_bytes(self.packed_frame)

    @cached_property
    def whole(self) -> Shared:
        """The fields of an update, for each federate that wants all of it."""
        update: Update = {}
        if self.described:
            update["described"] = from_hub.Described(list(self.described), list(self.described.values()))
        if self.packed_frame:
            update["slots"], update["frame"] = self.places.packed, self.packed_frame
        if self.removed:
            update["removed"] = self.removed
        return Shared(update)


class Holdings(NamedTuple):
    """The living entities, in runs of one side, owner and domain."""

    slots: NDArray[np.intp]
    starts: list[int]
    names: list[tuple[str, str, Domain]]


class EntityTable:
    def __init__(self, record_every_us: int, record: Callable[[Record], None]) -> None:
        self.picture = Picture()
        self.version = 0  # Rises with every change of description.
        self.described_in = np.zeros(0, np.int64)  # by slot, the version
        self.domains_seen: set[str] = set()
        # The slots that an undo's units had. Pictures are in the order of slots, and so are sensors' draws.
        self.returning: dict[str, int] = {}
        self._record, self._record_every_us = record, record_every_us
        self._owner_codes: dict[str, int] = {}
        self._owners = np.zeros(0, np.int32)
        self._side_codes: dict[str, int] = {}
        self._sides = np.zeros(0, np.int32)
        self._unrecorded = np.zeros(0, bool)
        self._recorded_period: dict[str, int] = {}
        self._owners_by_side: dict[str, dict[str, int]] = {}
        self._holdings: tuple[object, Holdings] | None = None  # with what they depend on
        self._slots_used = 0
        self._spare_slots: list[int] = []
        self._removed_slots: deque[tuple[int, list[int]]] = deque()

    def owner_of(self, entity_id: str) -> str | None:
        description = self.description_of(entity_id)
        return description.owner if description else None

    def description_of(self, entity_id: str) -> Description | None:
        return self.picture.descriptions.get(self.picture.slot_of.get(entity_id, UNBOUND))

    def label(self, entity_id: str) -> str:
        description = self.description_of(entity_id)
        return name_on_map(description) if description else entity_id

    def entity_at(self, entity_id: str, time_us: int) -> Entity:
        return self.picture.at(np.array([self.picture.slot_of[entity_id]]), time_us)[0]

    def owners_on_side(self, side: str) -> Iterable[str]:
        return self._owners_by_side.get(side, ())

    def slots_owned_by(self, owner: str) -> Slots:
        return (self._owners == self._owner_codes.get(owner, -2)).nonzero()[0].astype(np.int32)

    def sides(self) -> list[str]:
        return [side for side, owners in self._owners_by_side.items() if owners]

    def living_by_holding(self) -> Holdings:
        picture = self.picture
        is_alive = picture.frame[:, HEALTH] > 0
        key = self.version, len(picture.slot_of), is_alive.tobytes()
        if self._holdings is None or self._holdings[0] != key:
            slots = (is_alive & (picture.domain_codes != ABSENT)).nonzero()[0]
            codes = np.array([each[slots] for each in (picture.domain_codes, self._owners, self._sides)])
            order = np.lexsort(codes)
            slots, starts = slots[order], np.flatnonzero(np.diff(codes[:, order], prepend=-1).any(axis=0))
            firsts = (picture.descriptions[slot] for slot in slots[starts].tolist())
            names: list[tuple[str, str, Domain]] = [(each.side, each.owner, each.domain) for each in firsts]
            self._holdings = key, Holdings(slots, starts.tolist(), names)
        return self._holdings[1]

    def describe(
        self, change: Change, owner: str, numbering: Numbering, described: Sequence[Binding]
    ) -> None:
        """Bind numbers to entities, creating those that are new. A field of None stays as it was."""
        for number, entity_id, *fields in described:
            slot = self.picture.slot_of.get(entity_id, UNBOUND)
            old = self.picture.descriptions.get(slot)
            if old is None and len(self.picture.slot_of) < MAX_ENTITIES:
                slot = self.picture.slot_of[entity_id] = self._new_slot(entity_id, change.time_us)
                old = change.described[slot] = Description(entity_id, "neutral", "unit", "land", {}, owner)
                self.picture.descriptions[slot] = old
                self._count_side(old, +1)
            if old is None or old.owner != owner:
                cause = (
                    f"belongs to {old.owner}" if old else f"is over the limit of {MAX_ENTITIES:,} entities"
                )
                change.refusals.append(f"{entity_id!r} {cause}, so what {owner} publishes for it is ignored.")
                numbering.bind(number, UNBOUND)
                continue
            numbering.bind(number, slot)
            kept = (
                new if new is not None else previous for new, previous in zip(fields, old[1:5], strict=True)
            )
            self._redescribe(change, slot, Description(entity_id, *kept, owner))  # pyright: ignore[reportCallIssue]
        self._commit_descriptions(change, change.described)

    def _redescribe(self, change: Change, slot: int, new: Description) -> None:
        old = self.picture.descriptions[slot]
        if new != old:
            self._count_side(old, -1)
            self._count_side(new, +1)
            self.picture.descriptions[slot] = change.described[slot] = new

    def _commit_descriptions(self, change: Change, described: dict[int, Description]) -> None:
        if described:
            self._adopt(list(described), list(described.values()))
            self._record(Described(change.time_us, list(described), list(described.values())))

    def _adopt(self, slots: list[int], descriptions: list[Description]) -> None:
        self.picture.describe(slots, descriptions)
        size = len(self.picture.frame)
        self._owners = grown(self._owners, size, UNBOUND)
        self._sides = grown(self._sides, size)
        self._unrecorded = grown(self._unrecorded, size)
        self.described_in = grown(self.described_in, size)
        codes = self._owner_codes
        self.domains_seen.update(each.domain for each in descriptions)
        self._owners[slots] = [codes.setdefault(each.owner, len(codes)) for each in descriptions]
        codes = self._side_codes
        self._sides[slots] = [codes.setdefault(each.side, len(codes)) for each in descriptions]
        self.version += 1
        self.described_in[slots] = self.version

    def _count_side(self, description: Description, step: int) -> None:
        owners = self._owners_by_side.setdefault(description.side, {})
        owners[description.owner] = owners.get(description.owner, 0) + step
        if not owners[description.owner]:
            del owners[description.owner]

    def _new_slot(self, entity_id: str, time_us: int) -> int:
        if (old := self.returning.get(entity_id)) is not None:
            for removed_us, slots in self._removed_slots:
                if removed_us == time_us and old in slots:
                    slots.remove(old)
                    self._spare_slots.append(old)
        if self._spare_slots:
            slot = self._spare_slots.pop()
            self.picture.frame[slot, HEALTH] = np.nan  # So that its first state counts as a change.
            return slot
        slot, self._slots_used = self._slots_used, self._slots_used + 1
        self.picture.make_room(slot + 1)
        self.picture.frame[slot, HEALTH] = np.nan
        return slot

    def box_round(self, places: Places, packed_frame: bytes) -> Area:
        """Return the least box that holds some entities both before and after they move."""
        both = np.concatenate([self.picture.frame[places.index], frames.from_bytes(packed_frame)])
        lon, lat = both[:, LON], both[:, LAT]
        return float(lon.min()), float(lat.min()), float(lon.max()), float(lat.max())

    def move(self, change: Change, places: Places, packed_frame: bytes) -> None:
        """Take new states, and record at once those of entities that are new or whose health has changed."""
        health = np.frombuffer(packed_frame, "<f8")[HEALTH :: len(frames.COLUMNS)]
        changed = self.picture.frame[places.index, HEALTH] != health
        self.picture.move(places, packed_frame, change.time_us)
        self._unrecorded[places.index] = True
        change.places, change.packed_frame = places, packed_frame
        if np.count_nonzero(changed):
            self._record_states(np.unique(places.slots[changed]))

    def record_if_due(self, owner: str, time_us: int) -> None:
        """Record an owner's entities at its first commit in each recording period."""
        period = time_us // self._record_every_us
        if period != self._recorded_period.get(owner):
            self._recorded_period[owner] = period
            self._record_states(self.slots_owned_by(owner), time_us)

    def record_now(self, ids: Iterable[str], time_us: int) -> None:
        slots = [self.picture.slot_of[id] for id in ids if id in self.picture.slot_of]
        self._record_states(np.unique(np.array(slots, np.int32)), time_us)

    def record_all(self) -> None:
        self._record_states(self.picture.present().astype(np.int32))

    def _record_states(self, slots: Slots, now_us: int = 0) -> None:
        slots = slots[self._unrecorded[slots]]
        if len(slots):
            self._unrecorded[slots] = False
            times_us, frame = self.picture.times_us[slots], self.picture.frame[slots]
            self._record(States(slots.tobytes(), times_us.tobytes(), frame.tobytes(), now_us))

    def owned_slots(self, change: Change, owner: str, ids: Iterable[str], verb: str) -> list[int]:
        slots = []
        for entity_id in dict.fromkeys(ids):
            actual = self.owner_of(entity_id)
            if actual == owner:
                slots.append(self.picture.slot_of[entity_id])
            elif actual is not None:
                change.refusals.append(f"{entity_id!r} belongs to {actual}, so {owner} cannot {verb} it.")
        return slots

    def transfer(self, change: Change, slot: int, numbering: Numbering, to: str) -> None:
        numbering.unbind(slot)
        self._redescribe(change, slot, self.picture.descriptions[slot]._replace(owner=to))
        self._commit_descriptions(change, {slot: self.picture.descriptions[slot]})

    def remove(self, change: Change, slots: list[int], numbering: Numbering) -> None:
        if not slots:
            return
        self._record_states(np.array(slots, np.int32), change.time_us)
        self._record(Removed(change.time_us, slots))
        for slot in slots:
            numbering.unbind(slot)
            self._count_side(self.picture.descriptions[slot], -1)
        self.picture.remove(slots)
        self._owners[slots] = UNBOUND
        self._removed_slots.append((change.time_us, list(slots)))
        change.removed += slots

    def freeze(self, change: Change, owner: str) -> None:
        """Stop an owner's entities where they are, so that no one dead-reckons them onward for ever."""
        slots = self.slots_owned_by(owner)
        if len(slots):
            frame = self.picture.at(slots, change.time_us).frame
            frame[:, SPEED] = 0.0
            self._record_states(slots, change.time_us)
            self.move(change, Places.of(slots), frame.tobytes())
            self._record_states(slots)

    def release_slots(self, floor_us: int) -> None:
        """A slot is used again only when every commit still to come is later than its removal."""
        while self._removed_slots and self._removed_slots[0][0] < floor_us:
            self._spare_slots += self._removed_slots.popleft()[1]

    def save(self) -> SavedEntities:
        return {
            "picture": save_picture(self.picture),
            "unrecorded_slots": self._unrecorded.nonzero()[0].tolist(),
            "recorded_period": self._recorded_period,
            "slots_used": self._slots_used,
            "spare_slots": self._spare_slots,
            "removed_slots": list(self._removed_slots),
        }

    def restore(self, saved: SavedEntities) -> None:
        self._slots_used = saved["slots_used"]
        self.picture.make_room(self._slots_used)
        restore_picture(self.picture, saved["picture"])
        self._adopt(list(self.picture.descriptions), list(self.picture.descriptions.values()))
        for description in self.picture.descriptions.values():
            self._count_side(description, +1)
        self._unrecorded[list(saved["unrecorded_slots"])] = True
        self._recorded_period = saved["recorded_period"]
        self._spare_slots = list(saved["spare_slots"])
        self._removed_slots = deque((time_us, list(slots)) for time_us, slots in saved["removed_slots"])
