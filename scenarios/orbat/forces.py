"""Turns an order of battle's members into a scenario's ``forces`` and ``types``."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from ...common.settings import fold_key, merged
from ...common.times import write_duration
from ...model.fields import PlainMap
from ...model.geodesy import destination
from . import symbols
from .model import Orbat, OrbatUnit, Point, UniqueNames
from .table import Table

UNITS = "units"  # the simulator that keeps timetables
_APART_M = {"land": 300.0, "surface": 1500.0, "subsurface": 3000.0, "air": 500.0}
_GOLDEN_ANGLE_DEG = 137.508
_ARM_OF_KIND = {"tank": "armour"}


def _arm(unit: OrbatUnit) -> str:
    kind = symbols.kind_and_domain(unit.sidc)[0]
    return _ARM_OF_KIND.get(kind, kind)


def _domain(unit: OrbatUnit) -> str:
    return symbols.kind_and_domain(unit.sidc)[1]


def _rounded(point: Point) -> list[float]:
    return [round(point[0], 7), round(point[1], 7)]


class Forces:
    """It notes in the order of battle what it has had to assume."""

    def __init__(self, orbat: Orbat, table: Table) -> None:
        self._orbat, self._table, names = orbat, table, UniqueNames()
        # Those on the map have first call on a name that repeats.
        self._ids = {
            each: names.take(each.name)
            for each in sorted(orbat.members, key=lambda each: not each.is_located)
        }
        self._below: defaultdict[OrbatUnit | None, list[OrbatUnit]] = defaultdict(list)
        # For a command, or a side, and a domain: the first unit in it that has a location.
        self._anchors: dict[tuple[OrbatUnit | str, str], OrbatUnit] = {}
        self._followers: defaultdict[OrbatUnit, int] = defaultdict(int)
        for unit in orbat.members:
            self._below[unit.parent].append(unit)
            for above in (*unit.superiors(), unit.side) if unit.is_located else ():
                self._anchors.setdefault((above, _domain(unit)), unit)
        self.listed = [self._force(each) for each in orbat.members]

    def _type_of(self, unit: OrbatUnit) -> str | None:
        kind, below = symbols.kind_and_domain(unit.sidc)[0], self._below[unit]
        if unit.is_group:
            return None
        # A battalion's strength is in its companies, and must not be counted twice.
        if any(_arm(each) == _arm(unit) for each in below) or (below and kind in ("unit", "command")):
            if not unit.is_located:
                return None
            kind = "command" if _domain(unit) == "land" else kind
        found = self._table.type_for(unit.name, unit.sidc, kind)
        return found or (self._table.plain_type(unit.sidc) if unit.is_located and not below else None)

    def _anchor(self, unit: OrbatUnit) -> OrbatUnit | None:
        domain = _domain(unit)
        for above in unit.superiors():
            if above.is_located and domain in (_domain(above), "air"):
                return above
            if (above, domain) in self._anchors:
                return self._anchors[above, domain]
        return self._anchors.get((unit.side, domain))

    def _beside(self, unit: OrbatUnit, anchor: OrbatUnit) -> OrbatUnit:
        """Those that follow one unit stand in a spiral round it."""
        self._followers[anchor] += 1
        number = self._followers[anchor]

        def moved(point: Point | None) -> Point | None:
            if point is None:
                return None
            lon, lat = destination(
                *point, number * _GOLDEN_ANGLE_DEG, _APART_M[_domain(unit)] * math.sqrt(number)
            )
            return round(float(lon), 5), round(float(lat), 5)

        timetable = [(at_s, moved(point)) for at_s, point in anchor.timetable]
        return replace(unit, position=moved(anchor.position), timetable=timetable)

    def _force(self, unit: OrbatUnit) -> PlainMap:
        id, type = self._ids[unit], self._type_of(unit)
        side = next(each for each in self._orbat.sides if each.name == unit.side)
        force: PlainMap = {
            "id": id,
            "name": " ".join(unit.name.split())[:200]
            if unit.name != id and unit.name.isprintable()
            else None,
            "type": type,
            "side": unit.side,
            "parent": unit.parent and self._ids[unit.parent],
            "symbol": symbols.with_identity(unit.sidc[:30], side.symbol) if unit.sidc.isprintable() else None,
        }
        if type and not unit.is_located:
            if anchor := self._anchor(unit):
                starts = _movement(anchor)["starts"]
                when = f", from its start at {starts}" if starts else ""
                self._orbat.assume(f"Placed beside {self._ids[anchor]}{when}, for want of a location", id)
                unit = self._beside(unit, anchor)
            else:
                self._orbat.assume("In the chain of command but not on the map, for want of a location", id)
                force["type"] = None
        if force["type"]:
            force |= _movement(unit)
        return {key: value for key, value in force.items() if value}

    def types(self, native: Collection[str]) -> PlainMap:
        """Return what the scenario must say of its types. ``native`` simulators keep those that have no timetable."""
        table, timetabled = self._table, {each["type"] for each in self.listed if "figures" in each}
        written: PlainMap = {}
        for name in sorted({each["type"] for each in self.listed if "type" in each}):
            like: object = name
            while isinstance(like, str) and like in table.written and like not in written:
                written[like] = table.written[like]
                like = next(
                    (each for key, each in table.written[like].items() if fold_key(key) == "like"), None
                )
        for name in sorted({each["type"] for each in self.listed if "type" in each}):
            unit_type, changes = table.types[name], dict[str, object]()
            if name in timetabled or unit_type.simulator not in native:
                changes |= {"simulator": UNITS} if unit_type.simulator != UNITS else {}
                changes |= {"fuel_use": 0} if unit_type.fuel_use_per_h else {}
                changes |= (
                    {"figures": {"keeps_to_land": False}} if unit_type.figures.get("keeps_to_land") else {}
                )
            if changes:
                written[name] = merged(written.get(name, {}), changes)
        return written


def _movement(unit: OrbatUnit) -> PlainMap:
    stops = [(0.0, unit.position), *unit.timetable]
    first = next(index for index, (_, point) in enumerate(stops) if point)
    (starts_s, start), later = stops[first], stops[first + 1 :]
    assert start
    timetable = [
        {"at": write_duration(at_s), **({"position": _rounded(point)} if point else {})}
        for at_s, point in later
    ]
    return {
        "at": _rounded(start),
        "altitude": round(unit.alt_m, 1),
        "heading": round(unit.heading_deg, 1),
        "starts": starts_s and write_duration(starts_s),
        "figures": timetable and {"timetable": timetable},
    }
