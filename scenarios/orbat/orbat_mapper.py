"""Reads an ORBAT Mapper scenario, with each unit's movements as a timetable."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from ...common.errors import UserError
from ...common.quantities import as_validator
from ...common.times import parse_date
from ...common.yaml_files import dotted, explain
from ...simulators.formations.movement import geodesic_m, timetabled
from .model import MAX_COMMAND_LEVELS, Orbat, OrbatSide, OrbatUnit, Point, UniqueNames, on_earth

Timetable = list[tuple[float, Point | None]]

_SYMBOLS = {"2": "friend", "3": "friend", "4": "neutral", "5": "hostile", "6": "hostile"}
_UNUSED_SECTIONS = ("events", "layers", "mapLayers", "layerStack", "equipment", "personnel")
_UNUSED_DETAILS = ("equipment", "personnel", "supplies", "rangeRings", "media")


def _read_time(given: Any) -> float:
    """Return Unix seconds from a date, or from the milliseconds that older files have."""
    if isinstance(given, int | float) and abs(given) < 6e13:
        return given / 1000
    return parse_date(str(given)).timestamp()


_Time = Annotated[float, as_validator(_read_time)]
_Position = Annotated[list[float], Field(min_length=2), AfterValidator(lambda each: [*on_earth(*each[:2])])]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", coerce_numbers_to_str=True)

    def count(self, key: str) -> int:
        found = (self.model_extra or {}).get(key)
        return len(found) if isinstance(found, list) else 0


class _State(_Part):
    t: _Time
    location: _Position | None = None
    via: list[_Position] | None = None
    via_start_time: _Time | None = None
    interpolate: bool | None = True


class _Unit(_Part):
    name: str | None = None
    sidc: str | None = None
    location: _Position | None = None
    state: list[_State] | None = None
    sub_units: list["_Unit"] | None = None


class _Side(_Unit):
    standard_identity: str | None = None
    groups: list[_Unit] | None = None


class _Scenario(_Part):
    name: str | None = None
    start_time: _Time | None = None
    sides: list[_Side]


def _below(unit: _Unit, source: str, level: int = 0) -> Iterator[_Unit]:
    if level > MAX_COMMAND_LEVELS:
        raise UserError(f"{source} is over the limit of {MAX_COMMAND_LEVELS} levels of command. Flatten it.")
    for subordinate in unit.sub_units or ():
        yield subordinate
        yield from _below(subordinate, source, level + 1)


def _point(position: list[float] | None) -> Point | None:
    return (position[0], position[1]) if position else None


def _timetable(unit: _Unit, start_s: float) -> Timetable:
    """Return stops in seconds from the start, from one at or before it. Each leg is a steady run."""
    states = sorted(unit.state or (), key=lambda state: state.t)
    stops: Timetable = [(min([start_s, *(state.t for state in states)]), _point(unit.location))]
    since_s = stops[0][0]
    for state in states:
        if "location" in state.model_fields_set:
            here, there = stops[-1][1], _point(state.location)
            if here and there and state.interpolate is not False:
                # A unit sets off at its previous state of any kind, unless it is told when.
                leaves_s = min(max(since_s, state.via_start_time or since_s), state.t)
                path = [here, *((via[0], via[1]) for via in state.via or ()), there]
                runs_m = [0.0, *accumulate(map(geodesic_m, path, path[1:]))]
                shares = [run_m / (runs_m[-1] or 1.0) for run_m in runs_m]
                times_s = [leaves_s + share * (state.t - leaves_s) for share in shares]
                stops += zip(times_s[:-1], path, strict=False)
            elif here and there:
                stops.append((state.t, here))
            stops.append((state.t, there))
        since_s = state.t
    return [(round(time_s - start_s), point) for time_s, point in dict.fromkeys(stops)]


def _parse(data: bytes, source: str) -> _Scenario:
    try:
        return _Scenario.model_validate(json.loads(data))
    except ValidationError as error:
        location, message = explain(error)
        raise UserError(
            f"{source} is not an ORBAT Mapper scenario: {dotted(location[-12:])}{message}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source} is neither MSDL nor valid JSON: {error}. Export it again.") from None


def read_orbat_mapper(data: bytes, source: str) -> Orbat:
    scenario = _parse(data, source)
    orbat, names = Orbat(scenario.name or ""), UniqueNames()
    members: list[tuple[str, _Unit]] = []
    for side in scenario.sides:
        name = names.take(side.name or "side")
        orbat.sides.append(OrbatSide(name, _SYMBOLS.get(side.standard_identity or "", "unknown")))
        members += [(name, unit) for top in (*(side.groups or ()), side) for unit in _below(top, source)]
    # An author may mark both sides as friends, and tell them apart by colour alone.
    fighting = [each for each in orbat.sides if each.symbol in ("friend", "hostile")]
    if [each.symbol for each in fighting] == ["friend", "friend"]:
        fighting[1].symbol = "hostile"
        for each in fighting:
            orbat.assume(
                "Enemies, though both are marked friend. If they are not, empty their enemies", each.name
            )
    for side in orbat.sides:
        opposite = {"friend": "hostile", "hostile": "friend"}.get(side.symbol or "")
        side.enemies = [other.name for other in orbat.sides if other.symbol == opposite]
    start_s = scenario.start_time
    if start_s is None:
        start_s = min((state.t for _, unit in members for state in unit.state or ()), default=None)
    if start_s is not None:
        orbat.start = datetime.fromtimestamp(0, UTC) + timedelta(seconds=start_s)
    for side, named in zip(scenario.sides, orbat.sides, strict=True):
        for top in (*(side.groups or ()), side):
            group = None if top is side else OrbatUnit(top.name or "group", named.name, is_group=True)
            if group and top.sub_units:
                orbat.enter(group)
            for unit in top.sub_units or ():
                _enter(unit, named.name, group, start_s or 0.0, orbat)
    for section in _UNUSED_SECTIONS:
        if count := scenario.count(section):
            orbat.leave_out("Sections that a scenario has no place for", f"{section} ({count})")
    for detail, count in _unused_details([unit for _, unit in members]).items():
        orbat.leave_out("Details of units", f"{detail} ({count})")
    return orbat


def _unused_details(units: list[_Unit]) -> Counter[str]:
    details = Counter({key: sum(unit.count(key) for unit in units) for key in _UNUSED_DETAILS})
    changes = [state.model_extra or {} for unit in units for state in unit.state or ()]
    details["changes of command"] = sum("hierarchy" in change for change in changes)
    details["changes of symbol"] = sum("sidc" in change for change in changes)
    return +details


def _enter(unit: _Unit, side: str, parent: OrbatUnit | None, start_s: float, orbat: Orbat) -> None:
    stops = _timetable(unit, start_s)
    now = timetabled([time_s for time_s, _ in stops], [point for _, point in stops], 0.0)
    later = [stop for stop in stops if stop[0] > 0]
    position = now.position if now else None
    entered = OrbatUnit(unit.name or "unit", side, unit.sidc or "", position, timetable=later, parent=parent)
    parent = entered if orbat.enter(entered) else parent
    for subordinate in unit.sub_units or ():
        _enter(subordinate, side, parent, start_s, orbat)
