"""Follows a run's records, for the losses and refusals that its row has no room for."""

import numpy as np

from ..common.times import to_s
from ..console.losses import LOSS_EVENTS, Loss, losses_among
from ..hub.options import SCRIPT
from ..model.events import Event
from ..model.frames import HEALTH, LAT, LON, from_bytes
from ..model.order_log import ORDER, REFUSED
from ..spatial_store.history import Lifetime
from ..spatial_store.records import Described, Record, Removed, States
from .futures import AUTHOR, BEGINS

PlacedLoss = tuple[
    float, str, str, float | None, float | None
]  # its time, side, unit, longitude and latitude


class Tally:
    def __init__(self) -> None:
        self.refusals: list[str] = []  # of scripted orders
        self._scripted: set[str] = set()
        self._events: list[Event] = []
        self._lives: list[Lifetime] = []
        self._life_in: dict[int, int] = {}  # by slot
        self._wrecks: dict[int, Loss] = {}  # by life
        self._lost_before: set[int] = set()  # the lives that were wrecks when a future began

    def note(self, record: Record) -> None:
        match record:
            case Event():
                self._note_event(record)
            case States():
                self._note_wrecks(record)
            case Described(time_us, slots, descriptions):
                for slot, description in zip(slots, descriptions, strict=True):
                    if (life := self._life_in.setdefault(slot, len(self._lives))) == len(self._lives):
                        self._lives.append(Lifetime(life, description, to_s(time_us), None))
                    else:
                        self._lives[life] = self._lives[life]._replace(description=description)
            case Removed(_, slots):
                for slot in slots:
                    self._life_in.pop(slot, None)

    def _note_event(self, event: Event) -> None:
        if event.kind in LOSS_EVENTS:
            self._events.append(event)
        elif event.kind == BEGINS and event.source == "hub":
            self._lost_before = {*self._wrecks}
        elif event.kind == ORDER and event.source in (SCRIPT, AUTHOR):
            self._scripted.add(str(event.data.get("id")))
        elif event.kind == "undelivered" or (
            event.kind == REFUSED and str(event.data.get("order")) in self._scripted
        ):
            self.refusals.append(event.text)

    def _note_wrecks(self, states: States) -> None:
        frame = from_bytes(states.frame)
        slots, times_us = np.frombuffer(states.slots, "<i4"), np.frombuffer(states.times_us, "<i8")
        for row in np.flatnonzero(frame[:, HEALTH] <= 0):
            if (life := self._life_in[int(slots[row])]) not in self._wrecks:
                unit, (lon, lat) = self._lives[life].description, frame[row, [LON, LAT]].tolist()
                self._wrecks[life] = Loss(to_s(int(times_us[row])), unit.side, unit.kind, unit.id, lon, lat)

    def losses(self) -> list[PlacedLoss]:
        wrecks = {life: each for life, each in self._wrecks.items() if life not in self._lost_before}
        found = losses_among(self._lives, wrecks, self._events)
        return [(each.time_s, each.side, each.entity, each.lon, each.lat) for each in found]
