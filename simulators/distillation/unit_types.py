"""Types of unit as families of agents, and the settings' families as types."""

import math
import zlib
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from ...federate import (
    STANDARD_ORDERS,
    Distance,
    Domain,
    OrderKind,
    PlainMap,
    Refusal,
    Section,
    SettingError,
    Several,
    Speed,
    Unit,
    UnitType,
    merged,
    read_figures,
)
from . import layout
from .components import (
    LARGEST,
    MAX_CAPABILITIES,
    Agent,
    Behaviour,
    CallForFire,
    Family,
    Pull,
    Radio,
    Sensor,
    Weapon,
)
from .settings import Scale
from .world import World

ATTACK, STOP, RESUME = (STANDARD_ORDERS[action] for action in ("attack", "stop", "resume"))
DESTROY = OrderKind(
    action="destroy", aspect="task", ends="when_done", asks="text", points=(0, 1), details=("target",)
)
DOMAIN_OF: tuple[Domain, ...] = ("land", "surface", "air")  # By medium.
TYPICAL_HEALTH = 100.0  # What a `Detonation` with a damage of 1 takes.
HIGHEST_M, FASTEST_M_PER_S = 1e8, 1e5  # The most that an entity may have. A scale can ask for more.
_FARTHEST_M = 2e7  # Likewise, for a type's ranges.
_FASTEST_AFLOAT_M_PER_S = 10_000
_MEDIUM_OF = dict(zip(DOMAIN_OF, layout.MEDIA, strict=True))
SectionT = TypeVar("SectionT", bound=Section)


class Figures(Section):
    """What the land model needs of a unit, besides its type's common keys. All are in metres and seconds."""

    size_m: Distance = Field(default=4.0, alias="size", ge=0, le=LARGEST)
    height_m: Distance | None = Field(default=None, alias="height", gt=0, le=LARGEST)
    solid: bool = True
    max_slope: float | None = Field(default=None, gt=0)
    afloat_m_per_s: Speed | None = Field(default=None, alias="speed_afloat", ge=0, le=_FASTEST_AFLOAT_M_PER_S)
    radios: Several[Radio] = Field(default=[], max_length=MAX_CAPABILITIES)
    behaviour: Behaviour | None = None
    call_for_fire: Several[CallForFire] = Field(default=[], max_length=MAX_CAPABILITIES)


def _factor(name: str, scale: Scale) -> float | None:
    """Return what turns a field's metres and seconds into the battle's units. Its name says which it has."""
    factors = {"_m_per_s": scale.time_s / scale.length_m, "_m": 1 / scale.length_m, "_s": 1 / scale.time_s}
    return next((factor for unit, factor in factors.items() if name.endswith(unit)), None)


def _written(value: Any, scale: Scale, name: str = "") -> Any:
    """Undo `_scaled`, as plain data."""
    if isinstance(value, list):
        return [_written(each, scale) for each in value]
    if isinstance(value, Section):
        fields = (
            (field.alias or key, key) for key, field in type(value).model_fields.items() if key != "like"
        )
        given = ((alias, key, getattr(value, key)) for alias, key in fields)
        return {alias: _written(each, scale, key) for alias, key, each in given if each not in (None, [])}
    return min(value / factor, LARGEST) if (factor := _factor(name, scale)) else value


def _scaled(section: SectionT, scale: Scale) -> SectionT:
    """Turn what is given in metres and seconds into the battle's units."""

    def convert(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [convert(name, each) for each in value]
        if isinstance(value, Section):
            return value if isinstance(value, CallForFire) else _scaled(value, scale)
        return value * factor if value and (factor := _factor(name, scale)) else value

    return section.model_copy(
        update={name: convert(name, getattr(section, name)) for name in section.model_fields_set}
    )


def _media(domains: list[Any]) -> list[str]:
    return [_MEDIUM_OF[each] for each in domains if each in _MEDIUM_OF]


def type_in_play(unit: Unit) -> UnitType:
    """A unit whose radar is off is played as a type that has none."""
    if unit.kit.get("radar") != "off":
        return unit.type
    sensors = {name: each for name, each in unit.type.sensors.items() if each.kind != "radar"}
    return unit.type.model_copy(update={"name": f"{unit.type.name[:180]}, radar off", "sensors": sensors})


def _agent(unit_type: UnitType, figures: Figures) -> Agent:
    if unit_type.domain not in _MEDIUM_OF:
        raise Refusal("the land model has nothing under water")
    if any(each.kind == "esm" for each in unit_type.sensors.values()):
        raise Refusal("the land model has no esm sensors. Give its type 'simulator: units'")
    if unit_type.simulator == "distillation" and any(
        each.identify_m is not None for each in unit_type.sensors.values()
    ):
        raise Refusal(
            "the land model knows the side of all that it sees. Take 'identify' out of its sensors, or give its type "
            "'simulator: units'"
        )
    own = {"domain": _MEDIUM_OF[unit_type.domain], "speed": unit_type.top_speed_m_per_s}
    movement = [own | {"altitude": max(unit_type.alt_m, 0.0), "max_slope": figures.max_slope}]
    if figures.afloat_m_per_s is not None:
        movement.append(
            {"domain": "water", "speed": min(figures.afloat_m_per_s, unit_type.top_speed_m_per_s)}
        )
    sensors = [
        read_figures(
            Sensor,
            # The game's weather does to a sensor of no kind what it does to a radar.
            each.figures
            | {"range_m": each.range_m, "detects": _media(each.detects), "kind": each.kind or "radar"},
            "sensors",
            name,
        )
        for name, each in unit_type.sensors.items()
    ]
    weapons = []
    for name, each in unit_type.weapons.items():
        keys = each.model_dump(include={"range_m", "min_range_m", "rounds", "reload_s", "penetration"})
        keys |= {"damage": each.damage * TYPICAL_HEALTH, "blast_radius_m": each.blast_m}
        keys |= {"accuracy": each.hit_chance, "targets": _media(each.attacks)}
        weapon = read_figures(Weapon, each.figures | keys, "weapons", name)
        if not weapon.indirect or "speed_m_per_s" in each.model_fields_set:
            weapon.muzzle_speed_m_per_s = each.speed_m_per_s
        weapons.append(weapon)
    keys = {name: getattr(figures, name) for name in ("size_m", "height_m", "solid", "radios")}
    keys |= {
        "kind": unit_type.kind,
        "health": unit_type.toughness * TYPICAL_HEALTH,
        "armour": unit_type.armour,
    }
    return read_figures(Agent, keys | {"movement": movement, "sensors": sensors, "weapons": weapons})


class LandTypes:
    def __init__(self, world: World, federate: str) -> None:
        self.world, self.federate = world, federate
        # A field that has shrunk to fit its terrain has a length of its own.
        self._scale = world.settings.scale.model_copy(update={"length_m": world.field.metres_per_unit})
        self.of_families = [self._type(index) for index in range(len(world.families))]
        self._numbers = {each.name: index for index, each in enumerate(self.of_families)}
        self._made: dict[tuple[str, str], Family] = {}
        rows = world.kit.families[["first", "end", "first_weapon", "end_weapon"]].tolist()
        self.digest = f"{zlib.crc32(repr((world.family_names, rows)).encode()):x}"

    def family_number(self, unit_type: UnitType) -> int | None:
        """Return the family of the settings that a type stands for, if it does."""
        return self._numbers.get(unit_type.name)

    def is_scripted(self, unit_type: UnitType) -> bool:
        number = self.family_number(unit_type)
        return number is not None and self.world.brains[number] is not None

    def agent_row(self, id: str) -> int | None:
        """Return the number of the settings' agent that has an id, if one has."""
        name, _, place = id.rpartition("-")
        number = self._numbers.get(name)
        if number is None or not (place.isascii() and place.isdecimal()) or place.startswith("0"):
            return None
        first, end = self.world.kit.families[["first", "end"]][number].tolist()
        return first + int(place) - 1 if first + int(place) <= end else None

    def type_of_agent(self, id: str) -> UnitType | None:
        return None if self.agent_row(id) is None else self.of_families[self._numbers[id.rpartition("-")[0]]]

    def family(self, unit_type: UnitType, own_figures: PlainMap) -> Family:
        """Return what such a unit is made from, with no team or count. Raise `Refusal` if it cannot be played."""
        if (number := self.family_number(unit_type)) is not None:
            return self.world.families[number]
        key = unit_type.name, repr(own_figures)
        if key not in self._made:
            figures = read_figures(Figures, merged(unit_type.figures, own_figures), "figures")
            self._made[key] = self._make(unit_type, figures)
        return self._made[key]

    def _make(self, unit_type: UnitType, figures: Figures) -> Family:
        behaviour, world = figures.behaviour or Behaviour(), self.world
        given = Family(
            agent=_agent(unit_type, figures), behaviour=behaviour, call_for_fire=figures.call_for_fire
        )
        try:
            family = world.library.resolve(_scaled(given, self._scale), ())
            family.behaviour.goal = family.behaviour.goal or Pull(weight=1)
            for name, weapon in zip(unit_type.weapons, family.agent.weapons, strict=True):
                weapon.like = name
            world.new_equipment().equip(np.zeros(1, layout.FAMILY)[0], family, ())
        except SettingError as error:
            is_weapon = error.location[1:2] == ("weapons",)
            part = f"{list(unit_type.weapons)[int(error.location[2])]}: " if is_weapon else ""
            raise Refusal(part + str(error).removesuffix(".")) from None
        return family

    def _type(self, number: int) -> UnitType:
        """Describe a family's agent to the game, fully enough for a saved game. The family still drives the model."""
        world, field = self.world, self.world.field
        family, row = world.families[number], world.kit.families[number]
        agent = family.agent
        farthest = math.hypot(field.width, field.height) + world.sight

        def metres(length: float | None) -> float:
            within = farthest if length is None else min(length, farthest)
            return min(within * field.metres_per_unit, _FARTHEST_M)

        def domains(media: list[Any]) -> list[Domain]:
            return [DOMAIN_OF[layout.MEDIA.index(each)] for each in media or ["land"]]

        def figures(section: Section, *keys: str) -> PlainMap:
            return {key: each for key, each in _written(section, self._scale).items() if key in keys}

        weapons: PlainMap = {}
        for index, each in enumerate(agent.weapons, row["first_weapon"]):
            name = world.weapon_names[index]
            is_taken = name in (*weapons, "ammunition")
            range_m = metres(float(world.kit.weapons["range"][index]))
            weapons[f"{name[:190]} {len(weapons) + 1}" if is_taken else name] = {
                "range": range_m,
                "min_range": min(metres(each.min_range_m), math.nextafter(range_m, 0)),
                "attacks": domains(each.targets),
                "rounds": each.rounds,
                "blast": min(each.blast_radius_m * field.metres_per_unit, _FARTHEST_M),
                "damage": each.damage / TYPICAL_HEALTH,
                "hit_chance": each.accuracy,
                "speed": min(
                    float(world.kit.weapons["muzzle_speed"][index]) * world.m_per_s, FASTEST_M_PER_S
                ),
                **figures(each, "reload", "penetration"),
                "figures": figures(each, "indirect", "trajectory", "spread"),
            }
        sensors = {
            f"sensor {index}": {"range": metres(each.range_m), "detects": domains(each.detects)}
            | ({} if each.kind == "radar" else {"kind": each.kind})  # A family cannot switch a radar off.
            | {
                "figures": figures(each, "arc", "recognise", "identify")
                | {"line_of_sight": each.line_of_sight and each.range_m is not None}
            }
            for index, each in enumerate(agent.sensors, 1)
            if each.range_m != 0
        }
        moves = {each.domain: each for each in sorted(agent.movement, key=lambda each: each.speed_m_per_s)}
        own = figures(agent, "size", "height", "solid", "radios") | figures(family, "behaviour")
        own["call_for_fire"] = [_written(each, Scale()) for each in family.call_for_fire]
        if "land" in moves:
            own |= figures(moves["land"], "max_slope")
            own |= (
                {"speed_afloat": min(moves["water"].speed_m_per_s * world.m_per_s, _FASTEST_AFLOAT_M_PER_S)}
                if "water" in moves
                else {}
            )
        return UnitType.model_validate(
            {
                "name": f"{self.federate}-{world.family_names[number]}",
                "simulator": self.federate,
                "kind": agent.kind,
                "domain": "air" if "air" in agent.media else "land" if "land" in agent.media else "surface",
                "speed": min(float(row["top_speed"]) * world.m_per_s, FASTEST_M_PER_S),
                "armour": 7 if agent.indestructible else agent.armour,
                "toughness": agent.health / TYPICAL_HEALTH,
                "sensors": sensors,
                "weapons": weapons,
                "altitude": min(moves["air"].altitude_m * field.metres_per_unit, HIGHEST_M)
                if "air" in moves
                else 0.0,
                "figures": own,
            }
        )
