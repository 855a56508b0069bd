"""The kit in a fight: it lands the shots that it flies, does their damage, and keeps rules of engagement."""

from collections.abc import Collection

from ...model.forces import ENGAGEMENTS
from ...model.interactions import Detonation, Fire
from ...model.orders import WEAPONS_FREE, WEAPONS_HOLD
from ...model.weather import number_in
from ...model.words import with_article
from ..step import Step
from .missile_defence import MissileDefence
from .unit import Unit

_SELF_DEFENCE_S = 900.0  # after the last shot at it
_CEASEFIRE_SETTLES_S = 300.0  # Until then, a shot may be from before it.
_WATCH_A_HIT_S = 120.0
_MINE = {"weapon": "mine", "damage": 1.5}


class Warfare(MissileDefence):
    def _hear_fire(self, step: Step, shot: Fire | Detonation) -> None:
        if not (unit := self.units.get(shot.target or "")) or unit.side == shot.side:
            return
        is_hostile = self.game.hostile(unit.side, shot.side)
        if not is_hostile and unit.task == "attack" and unit.order and unit.order.target == shot.shooter:
            # It began this. If it answered in self-defence, the fight could not be called off.
            self._call_truce(step, unit, shot.shooter, _SELF_DEFENCE_S + _CEASEFIRE_SETTLES_S)
        elif unit.engagement != "hold" and (
            is_hostile or {shot.side, shot.shooter}.isdisjoint(unit.kit.get("truces", ()))
        ):
            was_free, attackers = unit.weapons_free, unit.kit.get("attackers", {})
            is_news = attackers.get(shot.shooter, 0) < step.time + _SELF_DEFENCE_S / 2
            if is_news and not (was_free and is_hostile and unit.engagement == "free"):
                unit.kit["attackers"] = attackers | {shot.shooter: step.time + _SELF_DEFENCE_S}
                unit.kit["attackers_sides"] = unit.kit.get("attackers_sides", {}) | {shot.shooter: shot.side}
                self._ledger.tended[unit.id] = None
                self._tell_of_weapons(step, unit, was_free)

    def _cease_fire(self, step: Step, sides: Collection[str]) -> None:
        """Two sides are enemies no longer. Else each would go on firing in self-defence against the other."""
        for unit in self.units.living():
            if unit.side in sides and unit.type.weapons:
                was_free, other = unit.weapons_free, next((each for each in sides if each != unit.side), "")
                attackers = ((step.entity(id), at_s) for id, at_s in unit.kit.get("attackers", {}).items())
                unit.kit.put(
                    "attackers", {each.id: at_s for each, at_s in attackers if each and each.side != other}
                )
                self._call_truce(step, unit, other, _CEASEFIRE_SETTLES_S)
                self._tell_of_weapons(step, unit, was_free)

    def _call_truce(self, step: Step, unit: Unit, side_or_unit: str, for_s: float) -> None:
        unit.kit["truces"] = unit.kit.get("truces", {}) | {side_or_unit: step.time + for_s}
        self._ledger.tended[unit.id] = None

    def _change_side(self, step: Step, unit: Unit, side: str) -> None:
        """Shots at it may be on their way from those who were its enemies."""
        was = unit.side
        super()._change_side(step, unit, side)
        for other in self.game.sides if unit.type.weapons else ():
            if self.game.hostile(was, other) and not self.game.hostile(side, other):
                self._call_truce(step, unit, other, _CEASEFIRE_SETTLES_S)

    def _tell_of_weapons(self, step: Step, unit: Unit, was_free: bool) -> None:
        if unit.weapons_free != was_free and unit.is_in_model and unit.type.weapons:
            self._tell(step, unit, WEAPONS_FREE if unit.weapons_free else WEAPONS_HOLD)

    def _take_detonation(self, step: Step, burst: Detonation, is_settled: bool) -> None:
        self._hear_fire(step, burst)
        if burst.target:
            self._ledger.struck_s[burst.target] = step.time
        if not (is_settled or self._is_shot_down(step, burst)):
            self._do_harm(step, burst)

    def _do_harm(self, step: Step, burst: Detonation) -> None:
        for unit, share in self.units.harm_from(burst):
            if (
                unit.id == burst.target
                and not self.game.hostile(unit.side, burst.side)
                and burst.weapon != "mine"
            ):
                text = f"{unit.name} is hit by a side that is not hostile to it"
                unit.log("non_hostile_hit", text, shooter=burst.shooter, by=burst.side)
                step.count(**{f"{burst.side}_non_hostile_hits": 1})
            unit.hurt(share, burst)
            self.damaged(step, unit, burst)

    def _land_shots(self, step: Step) -> None:
        ledger = self._ledger
        if due := [each for each in ledger.shots if each["due_s"] <= step.time]:
            ledger.shots = [each for each in ledger.shots if each["due_s"] > step.time]
        for shot in due:
            fields = {key: value for key, value in shot.items() if key not in ("due_s", "hit_chance")}
            target = step.entity(shot["target"])
            if target and target.health > 0 and step.rng.random() < shot["hit_chance"]:
                fields |= {"lon": target.lon, "lat": target.lat, "alt_m": target.alt_m}
            else:
                fields |= {"target": None, "damage": 0.0, "radius_m": 0.0}
            step.emit(Detonation(**fields))

    def _tell_of_losses_seen(self, step: Step) -> None:
        """A side learns of a loss that one of its units was watching."""
        for id, struck_s in list(self._ledger.struck_s.items()):
            lost = step.entity(id)
            if (lost and lost.health <= 0) or step.time - struck_s > _WATCH_A_HIT_S:
                del self._ledger.struck_s[id]
            if not lost or lost.health > 0:
                continue
            for side, sighting in self.units.tracks.sightings_of(id):
                contact, observer = sighting.contact, self.units.get(sighting.contact.observer)
                if not (observer and observer.side == side and observer.health > 0):
                    continue
                if observer.range_m((lost.lon, lost.lat)) <= observer.type.reach_m:
                    what = " ".join(filter(None, (contact.target_side, contact.target_kind or "contact")))
                    where = {"side": side, "entity": observer.id, "lon": lost.lon, "lat": lost.lat}
                    text = f"{observer.name} sees {with_article(what)} destroyed"
                    step.log("seen_destroyed", text, target=id, **where)

    def _keep_rules(self, step: Step, unit: Unit, dt_s: float) -> None:
        """Apply the zones that a unit is in, and forget attackers that have stopped."""
        zones = self._ledger.around.ruled_zones_at(unit.lon, unit.lat)
        if not (
            zones or any(key in unit.kit for key in ("attackers_sides", "attackers", "truces", "zone_rules"))
        ):
            return
        was_free, rules = unit.weapons_free, []
        for zone in zones:
            keys, owner = zone.properties, zone.properties.get("side")
            mines_per_km = number_in(keys, "mines_per_km", 0.0) * (unit.domain in ("surface", "subsurface"))
            if keys.get("weapons") in ENGAGEMENTS and owner in (None, unit.side):
                rules.append(keys["weapons"])
            is_mined = mines_per_km and owner not in unit.friends
            if is_mined and step.rng.standard_exponential() < mines_per_km * unit.speed_m_per_s * dt_s / 1000:
                place = {"lon": unit.lon, "lat": unit.lat, "alt_m": unit.alt_m, "target": unit.id}
                layer = {"shooter": zone.name, "side": owner or "neutral"}
                step.emit(Detonation.model_validate(_MINE | place | layer))
        unit.kit.put("zone_rules", min(rules, key=ENGAGEMENTS.index, default=None))
        if rules:  # So that they end, even if the last such zone is deleted.
            self._ledger.tended[unit.id] = None
        for key in ("attackers", "truces"):
            unit.kit.put(
                key, {name: at_s for name, at_s in unit.kit.get(key, {}).items() if at_s > step.time}
            )
        sides, attackers = unit.kit.get("attackers_sides", {}), unit.kit.get("attackers", ())
        unit.kit.put("attackers_sides", {id: side for id, side in sides.items() if id in attackers})
        self._tell_of_weapons(step, unit, was_free)
