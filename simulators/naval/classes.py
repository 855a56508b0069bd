"""A class of ship: a type from the catalogue, or a group from the settings, with what only this model needs."""

import math
from functools import cache
from typing import Literal, NamedTuple

from pydantic import Field

from ...federate import (
    Distance,
    Duration,
    PlainMap,
    Refusal,
    Section,
    SensorType,
    TurnRate,
    UnitType,
    WeaponType,
    read_figures,
)
from .settings import Escorts, Group, Kind, NavalSettings, Warships

MunitionKind = Literal["torpedo", "missile", "shell"]
_VESSELS = ["surface", "subsurface"]
_MAY_SOON_CLOSE_M = 50_000.0
_usual_settings = cache(NavalSettings)


class ShipFigures(Section):
    role: Kind | None = None
    acceleration_m_per_s2: float | None = Field(default=None, alias="acceleration", ge=0.001)
    turn_deg_per_s: TurnRate | None = Field(default=None, alias="turn_rate", ge=0.05)
    stale_after_s: Duration = Field(default=600, alias="stale_after", gt=0)
    search_for_s: Duration = Field(default=5400, alias="search_for")
    converge_within_m: Distance | None = Field(default=None, alias="converge_within", ge=0)
    screen_m: Distance = Field(default=5000, alias="screen_distance", ge=0, le=200_000)
    leash_m: Distance = Field(default=20_000, alias="leash", ge=0)
    attack_merchants: bool = True
    evade_for_s: Duration = Field(default=600, alias="evade_for")
    hide_for_s: Duration = Field(default=1200, alias="hide_for")


class WeaponFigures(Section):
    kind: MunitionKind | None = None
    seeker_m: Distance = Field(default=2000, alias="seeker", ge=0)
    scatter_m: Distance = Field(default=50, alias="scatter", ge=0, le=10_000)
    rounds_per_mission: int = Field(default=10, ge=1)


class Weapon(NamedTuple):
    name: str
    kind: MunitionKind
    type: WeaponType
    figures: WeaponFigures


class ShipClass(NamedTuple):
    role: Kind
    handling: tuple[float, float]  # acceleration, and rate of turn
    sensors: tuple[SensorType, ...]
    weapons: tuple[Weapon, ...]
    gun: Weapon | None  # that can shell the shore
    concern_m: float  # Others' reports of what is farther off are of no use to it.

    @property
    def sonar_m(self) -> float:
        return max((each.range_m for each in self.sensors if is_sonar(each)), default=0.0)


def is_sonar(sensor: SensorType) -> bool:
    return "subsurface" in sensor.detects


def role_of(unit_type: UnitType, figures: ShipFigures) -> Kind:
    if figures.role or unit_type.domain == "subsurface":
        return figures.role or "submarine"
    return "escort" if unit_type.kind == "escort" or unit_type.weapons else "merchant"


def class_of(unit_type: UnitType, figures: ShipFigures) -> ShipClass:
    if unit_type.domain not in _VESSELS:
        raise Refusal(f"a ship's domain is surface or subsurface, not {unit_type.domain}")
    role, weapons = role_of(unit_type, figures), []
    for name, each in unit_type.weapons.items():
        own = read_figures(WeaponFigures, each.figures, "weapons", name, "figures")
        usual = (
            "torpedo" if "subsurface" in each.attacks else "shell" if "land" in each.attacks else "missile"
        )
        weapons.append(Weapon(name, own.kind or usual, each, own))
    group = _usual_settings().group(role)
    handling = (
        figures.acceleration_m_per_s2 or group.acceleration_m_per_s2,
        figures.turn_deg_per_s or group.turn_deg_per_s,
    )
    gun = next((each for each in weapons if each.kind == "shell" and "land" in each.type.attacks), None)
    hunts_m = math.inf if figures.converge_within_m is None else figures.converge_within_m
    concern_m = max(hunts_m, figures.leash_m, unit_type.reach_m) + _MAY_SOON_CLOSE_M
    return ShipClass(role, handling, tuple(unit_type.sensors.values()), tuple(weapons), gun, concern_m)


def type_of_group(name: str, kind: Kind, group: Group) -> UnitType:
    keys = group.model_dump(include={"speed_m_per_s", "top_speed_m_per_s", "toughness"})
    keys |= {
        "name": name,
        "simulator": "naval",
        "kind": kind,
        "domain": "surface",
        "sensors": {},
        "weapons": {},
    }
    keys["figures"] = group.model_dump(include=set(ShipFigures.model_fields)) | {"role": kind}
    if kind == "submarine":
        keys |= {"domain": "subsurface", "alt_m": -getattr(group, "depth_m", 0.0)}
    fittings: list[tuple[str, str, Section, PlainMap]] = []
    if isinstance(group, Warships):
        fittings += [("sensors", "sonar", group.sonar, {"detects": _VESSELS, "kind": "sonar"})]
        fittings += [("weapons", "torpedo", group.torpedo, {"attacks": _VESSELS})]
    if isinstance(group, Escorts):
        fittings += [("sensors", "radar", group.radar, {"detects": ["surface", "air"], "kind": "radar"})]
        fittings += [("weapons", "missile", group.missile, {"attacks": ["air"]})]
        fittings += [("weapons", "gun", group.gun, {"attacks": ["land"]})]
    for section, fitting, given, more in fittings:
        fields = given.model_dump()
        if fields["range_m"] and fields.get("rounds") != 0:
            figures = {key: fields.pop(key) for key in WeaponFigures.model_fields if key in fields}
            keys[section][fitting] = fields | more | {"figures": figures}
    return UnitType.model_validate(keys)
