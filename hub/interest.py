"""Cuts each change in the entities down to the area and domains that a federate asked for."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..bus.wire import Shared
from ..model.entities import DOMAINS, Domain
from ..model.frames import LAT, LON
from ..model.geodesy import Area, area_contains, unwrap_area
from ..model.messages.from_hub import Described, Update
from ..model.picture import Picture, Snapshot, grown
from .entities import Change, EntityTable


class Interest:
    def __init__(
        self,
        area: Area | None = None,
        domains: tuple[Domain, ...] | None = None,
        known_slots: Sequence[int] = (),
    ) -> None:
        self._known: NDArray[np.bool_] = np.zeros(max(known_slots, default=-1) + 1, bool)
        self._known[list(known_slots)] = True
        self._area = area
        self._bounds = unwrap_area(area or (-180.0, -90.0, 180.0, 90.0))
        self._domains = frozenset(DOMAINS if domains is None else domains)
        self._wanted_codes = np.array([domain in self._domains for domain in DOMAINS] + [False])

    def known_slots(self) -> list[int]:
        return self._known.nonzero()[0].tolist()

    def overlaps(self, box: Area) -> bool:
        """Say whether its area may have a part in a box, which does not cross 180°."""
        west, south, east, north = self._bounds
        if box[1] > north or box[3] < south:
            return False
        return (box[0] - west) % 360.0 <= east - west or (west - box[0]) % 360.0 <= box[2] - box[0]

    def snapshot(self, picture: Picture) -> Snapshot:
        slots = picture.present()
        slots = slots[self._inside(picture.frame[slots], picture.domain_codes[slots])]
        self._known = np.zeros(len(picture.frame), bool)
        self._known[slots] = True
        return picture.snapshot(slots)

    def widen(
        self, domains: tuple[Domain, ...] | None, picture: Picture, floor_us: int
    ) -> Iterator[tuple[int, Update]]:
        """Take in more domains, and yield the updates that bring their entities into view, each with its stamp.

        A federate applies updates in order of their stamps. So it must meet these entities at ``floor_us``, before
        any commit that is still to come, and then have each later state as of its own time.
        """
        self._domains |= frozenset(DOMAINS if domains is None else domains)
        self._wanted_codes = np.array([domain in self._domains for domain in DOMAINS] + [False])
        known, slots = grown(self._known, len(picture.frame)), picture.present()
        slots = slots[self._inside(picture.frame[slots], picture.domain_codes[slots]) & ~known[slots]]
        known[slots], self._known = True, known
        times_us = picture.times_us[slots]
        for time_us in (floor_us, *np.unique(times_us[times_us > floor_us]).tolist()) if len(slots) else ():
            some = slots if time_us == floor_us else slots[times_us == time_us]
            seen, packed = picture.at(some, time_us), some.astype("<i4").tobytes()
            described = Described(some.tolist(), seen.descriptions)
            yield time_us, {"described": described, "slots": packed, "frame": seen.frame.tobytes()}

    def _inside(self, frame: NDArray[np.float64], domain_codes: NDArray[np.int8]) -> NDArray[np.bool_]:
        inside = self._wanted_codes[domain_codes]
        if self._area is not None:
            inside &= area_contains(self._area, frame[:, LON], frame[:, LAT])
        return inside

    def update(self, change: Change, entities: EntityTable) -> Shared | None:
        """Return the fields of an update. To this federate, an entity that strays out has been removed."""
        if not self._domains:
            return None
        picture = entities.picture
        known = self._known = grown(self._known, len(picture.frame))
        if self._area is None and entities.domains_seen <= self._domains:
            for slot in change.described:
                known[slot] = True
            for slot in change.removed:
                known[slot] = False
            return change.whole
        slots = change.slots
        update: Update = {}
        inside = self._inside(change.frame, picture.domain_codes[slots])
        was_known = known[slots]
        steady = not (change.described or change.removed) and inside.tobytes() == was_known.tobytes()
        if steady and (count := np.count_nonzero(inside)) in (0, len(slots)):  # the usual case
            return change.whole if count else None
        if self._area is not None:
            # The last row counts, for an entity published twice in one step.
            inside = self._inside(picture.frame[slots], picture.domain_codes[slots])
        known[slots] = inside
        described = [slot for slot in change.described if known[slot]] + slots[inside & ~was_known].tolist()
        if described := [slot for slot in dict.fromkeys(described) if slot in picture.descriptions]:
            update["described"] = Described(described, [picture.descriptions[slot] for slot in described])
        if inside.any():
            update["slots"], update["frame"] = slots[inside].tobytes(), change.frame[inside].tobytes()
        if removed := slots[was_known & ~inside].tolist() + [slot for slot in change.removed if known[slot]]:
            known[removed] = False
            update["removed"] = removed
        return Shared(update)
