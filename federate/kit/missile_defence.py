"""Shooting down missiles. The struck unit's owner decides, for the defenders of every federate.

Only a defender's owner knows whether it still has the round. If it has not, it gives the missile back.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...model.entities import Entity
from ...model.interactions import Detonation
from ...model.unit_summary import levels_in
from ..step import Step
from .fielding import Fielding
from .unit import Unit

# Its tuple is (INTERCEPT, defender, weapon, munition or "", whether it hit, the missile as text).
INTERCEPT = "intercept"
NOT_INTERCEPTED = "not intercepted"  # Its tuple is (NOT_INTERCEPTED, that text).
_OWNER_HEARS_WITHIN_S = 600.0
DEFENDED = frozenset(("land", "surface"))  # Their defenders are there too.

Turn = tuple[str, int]  # Another federate's defender, and the number of its weapon. They shoot in this order.


def _defences_in(entity: Entity) -> Iterator[tuple[Turn, str, float, float]]:
    """Yield each weapon that another's unit has ready, with its range and chance."""
    published: Any = entity.attributes.get("defends")
    for number, (name, figures) in enumerate(published.items() if isinstance(published, dict) else ()):
        match figures:
            case (int() | float() as range_m, int() | float() as chance):
                yield (entity.id, number), name, range_m, chance


class MissileDefence(Fielding):
    _takes_missiles_back = False

    def _register(self, step: Step, unit: Unit) -> None:
        super()._register(step, unit)
        if unit.type.defences:
            step.space.watch((INTERCEPT, str, str, str, bool, str))
        if unit.domain in DEFENDED and not self._takes_missiles_back:
            self._takes_missiles_back = True
            step.space.watch((NOT_INTERCEPTED, str))

    def _is_shot_down(self, step: Step, burst: Detonation, after: Turn | None = None) -> bool:
        """Each of its friends' defences in range gets one shot at a missile that would have hit.

        This federate's own go first. For a missile that was given back, only those ``after`` that one are left.
        """
        struck = self.units.get(burst.target or "")
        is_missile = burst.is_missile or "missile" in burst.weapon.casefold()
        if not (struck and struck.health > 0 and struck.domain in DEFENDED and is_missile):
            return False
        for unit in () if after else self.units.living():
            for name, (range_m, chance) in unit.defences.items() if unit.side in struck.friends else ():
                if (
                    unit.range_m(struck.position) <= range_m
                    and self._spend_round(step, unit, name)
                    and step.rng.random() < chance
                ):
                    _tell_of_success(unit, burst.munition, burst)
                    return True
        for other in self._ledger.around.others_defenders:
            for turn, name, range_m, chance in _defences_in(other) if other.side in struck.friends else ():
                is_able = (not after or turn > after) and struck.range_m((other.lon, other.lat)) <= range_m
                if is_able and self._seems_to_have_round(other, name):
                    is_hit, missile = bool(step.rng.random() < chance), json.dumps([turn, burst.model_dump()])
                    step.space.out(
                        (INTERCEPT, other.id, name, burst.munition or "", is_hit, missile),
                        _OWNER_HEARS_WITHIN_S,
                    )
                    if is_hit:
                        return True
        return False

    def _seems_to_have_round(self, other: Entity, weapon: str) -> bool:
        """Count one more as asked for. A missile that has to be given back lands late, so this saves most from that."""
        level, asked = (
            levels_in(other.attributes.get("ammunition")).get(weapon),
            self._ledger.around.rounds_asked,
        )
        asked[other.id, weapon] += 1
        return level is None or asked[other.id, weapon] <= level[0]

    def _spend_round(self, step: Step, unit: Unit, weapon: str) -> bool:
        has_round = unit.spend(weapon)
        if has_round and weapon in unit.stores and unit.is_in_model:
            self.resupplied(step, unit)  # Else a model that keeps its own count would fire it again.
        return has_round

    def _hear_of_intercept(
        self, step: Step, defender: str, weapon: str, munition: str, is_hit: bool, missile: str
    ) -> None:
        if not ((unit := self.units.get(defender)) and weapon in unit.type.weapons):
            return
        has_round = self._spend_round(step, unit, weapon)
        if is_hit and has_round:
            read = _read_missile(missile)
            _tell_of_success(unit, munition or None, read and read[1])
        elif is_hit:
            step.space.out((NOT_INTERCEPTED, missile), _OWNER_HEARS_WITHIN_S)

    def _missile_given_back(self, step: Step, missile: str) -> Detonation | None:
        """Return it if it is at one of this federate's units, and none of the other defenders stops it."""
        after, burst = _read_missile(missile) or (None, None)
        is_ours = burst and burst.target in self.units
        return burst if burst and is_ours and not self._is_shot_down(step, burst, after) else None


def _read_missile(text: str) -> tuple[Turn, Detonation] | None:
    with suppress(TypeError, ValueError):  # Any federate can add a tuple.
        (defender, number), fields = json.loads(text)
        return (str(defender), int(number)), Detonation.model_validate(fields)
    return None


def _tell_of_success(unit: Unit, munition: str | None, missile: Detonation | None) -> None:
    shot = missile.model_dump(include={"shooter", "weapon", "target"}) if missile else {}
    unit.log("intercepted", f"{unit.name} shoots down a missile", munition=munition, **shot)
