"""Turns the ``batteries`` of the settings into types, and a unit of any type into vehicles on the ground."""

import math

from pydantic import ValidationError

from ...federate import Force, PlainMap, Point, Refusal, Unit, UnitType, explain
from .battery import Battery, Gear
from .convoy import PARKING_RADIUS_M, Vehicle, ring
from .ground import BAY_RADIUS_M, Box, Ground
from .settings import ArtillerySettings, BatteryFigures, BatterySettings, Drills, Rockets

PART_TYPES = {"launcher": "rocket launcher", "resupply": "resupply vehicle", "recon": "recognition party"}
_AT_ONCE_S = 1e-6
_SIGHTING_ERROR = 0.02


def listed_type_name(battery: str) -> str:
    return f"{battery[:190]} battery"


def types_in(settings: ArtillerySettings, listed: dict[str, BatterySettings]) -> dict[str, UnitType]:
    """Return a type for each listed battery and kind of vehicle, and one for a stranger's battery."""
    rockets, drills = settings.rockets, settings.drills
    vehicle: PlainMap = {"simulator": "artillery", "speed": settings.speed_m_per_s}
    eyes = {"range": settings.sight_m, "detects": ["land", "surface"], "mean_time": _AT_ONCE_S}
    weapon = {"range": rockets.max_range_m, "min_range": rockets.min_range_m, "attacks": ["land", "surface"]}
    weapon |= {"blast": rockets.blast_radius_m, "damage": rockets.damage, "penetration": rockets.penetration}

    def battery(kind: str, its: BatterySettings) -> PlainMap:
        rounds = its.launchers * rockets.tubes + its.resupply * rockets.carried
        figures = {"launchers": its.launchers, "resupply": its.resupply, "tubes": rockets.tubes}
        return vehicle | {
            "kind": kind,
            "sensors": {"lookouts": eyes | {"error": _SIGHTING_ERROR}} if settings.sight_m else {},
            "weapons": {"rocket": weapon | {"rounds": rounds, "reload": max(drills.reload_s, _AT_ONCE_S)}},
            "figures": figures
            | {"dispersion": rockets.dispersion, "drills": drills.model_dump(exclude={"reload_s"})},
        }

    written = {name: vehicle | {"kind": kind} for kind, name in PART_TYPES.items()}
    written |= {"plain rocket artillery": battery("artillery", BatterySettings())}
    written |= {listed_type_name(name): battery("command", its) for name, its in listed.items()}
    return {name: UnitType.model_validate(keys | {"name": name}) for name, keys in written.items()}


def gear_of(unit_type: UnitType, figures: BatteryFigures, is_listed: bool = False) -> Gear:
    """Raise `Refusal` for a type that is no battery."""
    if unit_type.domain != "land" or not unit_type.speed_m_per_s or len(unit_type.weapons) != 1:
        raise Refusal("a battery's type needs 'domain: land', a speed and one weapon")
    [(name, weapon)] = unit_type.weapons.items()
    if weapon.rounds is None or not {"land", "surface"}.issuperset(weapon.attacks):
        raise Refusal(f"its {name} needs its rounds, and may attack only land and surface")
    if weapon.rounds > figures.launchers * figures.tubes and not figures.resupply:
        raise Refusal("it has more rounds than tubes, and no resupply vehicle to carry them")
    keys = {"max_range": weapon.range_m, "min_range": weapon.min_range_m, "blast_radius": weapon.blast_m}
    keys |= {"damage": weapon.damage, "penetration": weapon.penetration}
    keys |= {"dispersion": figures.dispersion, "tubes": figures.tubes}
    try:
        rockets = Rockets.model_validate(keys)
    except ValidationError as error:
        (key, *_), message = explain(error)
        raise Refusal(f"its {name}'s {key} {message.removesuffix('.')}") from None
    drills = Drills(**figures.drills.model_dump(), reload=weapon.reload_s)
    return Gear(name, weapon.attacks, rockets, drills, is_listed)


def new_battery(unit: Unit, area: Box, at: Point) -> Battery:
    name, figures = unit.id, unit.figures
    vehicles = [
        Vehicle(name, "command", at),
        *(Vehicle(f"{name}-l{n + 1}", "launcher", at) for n in range(figures.launchers)),
        *(Vehicle(f"{name}-s{n + 1}", "resupply", at) for n in range(figures.resupply)),
        Vehicle(f"{name}-party", "recon", at),
    ]
    battery = Battery(name, area, vehicles, unit.wanted_m_per_s)
    for vehicle, place in zip(vehicles, ring(at, PARKING_RADIUS_M, len(vehicles)), strict=True):
        vehicle.at, vehicle.heading_deg, vehicle.health = place, unit.heading_deg, unit.health
    return battery


def force_of(battery: Battery, vehicle: Vehicle, side: str, ground: Ground) -> Force:
    """Return one of a listed battery's vehicles, as it stands. The command vehicle bears the battery's name."""
    type_name = PART_TYPES.get(vehicle.kind, listed_type_name(battery.name))
    parent, at = None if vehicle.kind == "command" else battery.name, ground.lon_lat(vehicle.at)
    return Force(id=vehicle.id, type=type_name, side=side, parent=parent, at=at, health=vehicle.health)


def emplace(battery: Battery, site: Point) -> None:
    """Put a battery straight into an occupied firing position."""
    battery.sites["firing"] = battery.recognized = battery.occupied = site
    vehicles = battery.living()
    for vehicle, bay in zip(vehicles, ring(site, BAY_RADIUS_M, len(vehicles)), strict=True):
        vehicle.halt()
        vehicle.at, vehicle.crew_aboard, vehicle.speed_m_per_s = bay, vehicle.kind == "recon", 0.0
        vehicle.footing, vehicle.in_mud_m, vehicle.last_firm = "free", 0.0, None


def load(battery: Battery, rockets: int, in_tubes: float = math.inf) -> None:
    """Share so many rockets among the tubes, and then among the resupply vehicles."""
    for vehicle in battery.vehicles:
        vehicle.rockets = 0
    launchers, trucks = battery.living("launcher"), battery.living("resupply") or battery.carriers
    loaded = int(min(rockets, in_tubes, battery.gear.rockets.tubes * len(launchers)))
    for vehicles, total in ((launchers, loaded), (trucks, rockets - loaded)):
        for index, vehicle in enumerate(vehicles):
            vehicle.rockets = total // len(vehicles) + (index < total % len(vehicles))


def man_launchers(battery: Battery, health: float) -> None:
    """A battery that is one unit has as many of its launchers in action as its health allows."""
    launchers = [each for each in battery.vehicles if each.kind == "launcher"]
    rockets, in_action = battery.rockets_left, math.ceil(health * len(launchers) - 1e-9)
    for index, launcher in enumerate(launchers):
        if index >= max(in_action, 1):
            launcher.halt()
            launcher.health, launcher.footing = 0.0, "free"
        elif not launcher.health:
            first = launchers[0]
            launcher.health, launcher.at, launcher.crew_aboard = 1.0, first.at, first.crew_aboard
            launcher.route, launcher.delay_s = list(first.route), first.delay_s
    load(battery, rockets, battery.loaded)
