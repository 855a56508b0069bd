"""Turns the ``flights`` of the settings into types and forces, and those into the start of a learning trial."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...federate import (
    Force,
    Game,
    PlainMap,
    Position,
    UnitType,
    area_centre,
    bearing_deg,
    destination,
    shifted,
)
from .briefing import Briefing, assemble, station_m
from .rule_files import MIXED, TACTICS, RuleBase, load_rules
from .scripting import draw_script
from .settings import FASTEST_M_PER_S, AirFigures, AirSettings, Flight
from .state import FightState

Crew = list[RuleBase]  # A rule base for each pilot of a flight.

AIR_TO_AIR, ANTI_SHIP = "air-to-air missile", "anti-ship missile"
_MID_CHANNEL = (-3.5, 49.8)
_STATION_LENGTH_M = 40_000.0
_AT_ONCE_S, _NEVER_S = 1e-6, 3e9


def possible_crews(sources: Sequence[Any], size: int) -> list[Crew]:
    """Return the one crew that a flight's ``rules`` name, or the six that ``mixed`` chooses among."""
    if list(sources) == [MIXED]:
        return [[load_rules(tactic)] * size for tactic in TACTICS]
    bases = [load_rules(source) for source in sources]
    return [bases + bases[-1:] * (size - len(bases))]


def named_flights(flights: Sequence[Flight], federate: str) -> dict[str, Flight]:
    """A flight with no name takes the federate's."""
    return {
        flight.name or (federate if len(flights) == 1 else f"{federate}.{number}"): flight
        for number, flight in enumerate(flights, 1)
    }


def rule_names(name: str, flight: Flight) -> list[str]:
    """Return a flight's ``rules`` as its units name them. A user's file goes by its first pilot's id."""
    return [f"{name}-{n}" if isinstance(each, Path) else each for n, each in enumerate(flight.rules, 1)]


def rule_files_of(settings: AirSettings, flights: Mapping[str, Flight]) -> dict[str, Path]:
    """Return users' rule files, by the name that a unit's ``rules`` gives."""
    return settings.rule_bases | {
        key: source
        for name, flight in flights.items()
        for key, source in zip(rule_names(name, flight), flight.rules, strict=True)
        if isinstance(source, Path)
    }


def flight_type(name: str, flight: Flight) -> UnitType:
    chance = flight.radar.detection_chance
    mean_time_s = _AT_ONCE_S if chance == 1 else min(-1 / math.log1p(-max(chance, 1e-12)), _NEVER_S)
    radar = {"range": flight.radar.range_m, "detects": ["air", "surface"], "mean_time": mean_time_s}
    kinds = {AIR_TO_AIR: (flight.missiles, "air"), ANTI_SHIP: (flight.anti_ship, "surface")}
    weapons = {
        weapon: kind.model_dump(include={"speed_m_per_s", "range_m", "hit_chance", "damage"})
        | {"attacks": domain, "rounds": kind.count, "reload": _AT_ONCE_S}
        for weapon, (kind, domain) in kinds.items()
        if kind.count
    }
    figures = flight.model_dump(include={"turn_deg_per_s", "spacing_m", "wingman"}, by_alias=True)
    figures |= {"warning_error": flight.radar.warning_error_deg, "coast": flight.missiles.coast_s}
    keys: PlainMap = {"simulator": "air", "kind": "fighter", "domain": "air"}
    keys |= {"speed": flight.speed_m_per_s, "top_speed": FASTEST_M_PER_S, "altitude": flight.alt_m}
    keys |= {"sensors": {"radar": radar | {"error": 0.005}}, "weapons": weapons, "figures": figures}
    return UnitType(name=f"{name[:190]} aircraft", **keys)


def flight_forces(name: str, flight: Flight, game: Game, reverse: bool) -> list[Force]:
    """Return a flight's aircraft in their vee, heading for the first point that they are not at."""
    route: list[Any] = list(flight.go_to or flight.patrol)[:: -1 if reverse else 1]
    home = area_centre(game.area) if game.area else _MID_CHANNEL
    start: Position = flight.at or (route[0] if route else home)
    route = route or [start, shifted(*start, _STATION_LENGTH_M, 0.0)]
    if start == route[0] and len(route) > 1:
        route = route[1:] if flight.go_to else route[1:] + route[:1]
    heading_deg = float(bearing_deg(*start, route[0][0], route[0][1]))
    unit_type = flight_type(name, flight)
    figures = AirFigures.model_validate(unit_type.figures)
    keys: PlainMap = {"type": unit_type.name, "side": flight.side, "parent": name, "heading": heading_deg}
    keys |= {"starts": flight.starts_s, "weapons": flight.weapons}
    keys["task"] = {"action": "go_to" if flight.go_to else "patrol", "points": route}
    abeam_m, astern_m = np.transpose([station_m(figures, number) for number in range(flight.size)])
    lon, lat = destination(*destination(*start, heading_deg + 90, abeam_m), heading_deg + 180, astern_m)
    places = enumerate(zip(lon.tolist(), lat.tolist(), strict=True), 1)
    return [Force.model_validate(keys | {"id": f"{name}-{number}", "at": at}) for number, at in places]


def build_fight(settings: AirSettings, crews: Sequence[Crew], game: Game) -> FightState:
    """Return the start of a fight, with no script drawn yet."""
    briefings = []
    for index, (flight, crew) in enumerate(zip(settings.flights, crews, strict=True)):
        unit_type = flight_type("a", flight)
        figures = AirFigures.model_validate(unit_type.figures)
        for place, force in enumerate(flight_forces("a", flight, game, crew[0].reverse_route)):
            assert force.at and force.task
            briefings.append(
                Briefing(
                    flight.side,
                    unit_type,
                    figures,
                    crew[place].table,
                    flight=index,
                    place=place,
                    at=force.at,
                    alt_m=flight.alt_m,
                    heading_deg=(force.heading_deg or 0.0) % 360,
                    speed_m_per_s=flight.speed_m_per_s,
                    route=force.task.points,
                    route_loops=not flight.go_to,
                    weapons_free=flight.weapons == "free",
                    stores=unit_type.ammunition,
                    starts_s=flight.starts_s,
                )
            )
    return assemble(briefings, game, settings.duel)


def draw_scripts(fight: FightState, crews: Sequence[Crew], rng: np.random.Generator) -> None:
    """Draw a script for each pilot whose rule base does not name one."""
    for rules, base in zip(fight.rules, (base for crew in crews for base in crew), strict=True):
        if not base.script and rules["weighted"].any():
            draw_script(rules, base.draw, rng)
