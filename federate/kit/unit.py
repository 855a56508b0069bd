"""One unit, with what it can do: move, sense, fire and be hurt."""

import math
from collections.abc import Collection
from typing import Any

from ...model.catalogue import SensorType, WeaponType
from ...model.entities import Domain, Entity
from ...model.fields import Position
from ...model.geodesy import bearing_deg, shifted, wrap_degrees
from ...model.interactions import Contact, Detonation, Fire
from ...model.orders import PATROL
from .horizon import radar_horizon_m
from .surroundings import Stranger
from .tracks import Sighting
from .unit_state import HOLD, Refusal, UnitState

__all__ = ["HOLD", "Refusal", "Unit"]

_LEAST_ERROR_M = 10.0
_MOST_LEGS_IN_A_STEP = 2000
_TOLD_IN_STEPS_OF = 0.1  # Damage that comes little by little is told at each tenth.
_NEUTRALS_LESS_OFTEN = 10


class Unit(UnitState):
    def travel(self, dt_s: float) -> None:
        """Move along the route in straight lines, round and round on a patrol, and finish at its end."""
        run_m, is_patrol = self.wanted_m_per_s * dt_s, self.task == PATROL.action
        for _ in range(_MOST_LEGS_IN_A_STEP):
            if not self.route:
                break
            (lon, lat), leg_m = self.route[0], self.range_m(self.route[0])
            if leg_m:
                self.heading_deg = bearing_deg(self.lon, self.lat, lon, lat)
            if run_m < leg_m:
                self.lon = wrap_degrees(self.lon + wrap_degrees(lon - self.lon) * run_m / leg_m)
                self.lat += (lat - self.lat) * run_m / leg_m
                break
            self.lon, self.lat, run_m = lon, lat, run_m - leg_m
            self.route = self.route[1:] + self.route[:is_patrol]
            if not (self.route or (self.order and self.order.target)):
                self.finish()
        self.speed_m_per_s = self.wanted_m_per_s if self.route else 0.0

    def hurt(self, share: float, cause: Detonation | None = None, **data: Any) -> None:
        """Take a share of its full health, and report and count that. The kit clears a loss out of the model."""
        if (before := self.health) <= 0 or share <= 0:
            return
        self.health = left if (left := before - share) > 1e-9 else 0.0
        if cause:
            data = cause.model_dump(include={"weapon", "shooter", "munition"}) | data
        if self.health > 0:
            if math.ceil(before / _TOLD_IN_STEPS_OF) > math.ceil(left / _TOLD_IN_STEPS_OF) or before == 1:
                self.log("damaged", f"{self.name} is damaged", health=self.health, **data)
            return
        self.log("destroyed", f"{self.name} is destroyed", **data)
        self._ledger.step.count(**{self.loss_count: 1})
        self._ledger.lost.append(self.id)

    def report(self, target: str, lon: float, lat: float, **fields: Any) -> bool:
        """Tell its side of a contact, unless that side has had a report lately. ``fields`` are a `Contact`'s."""
        if not self.is_due_to_report(target, fields.get("target_side")):
            return False
        contact = Contact(observer=self.id, side=self.side, target=target, lon=lon, lat=lat, **fields)
        contact = self._ledger.tracks.note(self.side, self._ledger.step.time, contact)
        self._ledger.step.emit(contact)
        return True

    def is_due_to_report(self, target: str, its_side: str | None = None) -> bool:
        """News of who a target is goes at once. A neutral that is known for one is reported less often."""
        ledger, last = self._ledger, self.track_of(target)
        if last is None or (its_side and last.contact.target_side is None):
            return True
        is_neutral = last.contact.target_side and not ledger.game.hostile(self.side, last.contact.target_side)
        every_s = ledger.report_every_s * (_NEUTRALS_LESS_OFTEN if is_neutral else 1)
        return ledger.step.time - last.time_s >= every_s

    def reach_of(self, sensor: SensorType) -> float:
        """Return how far one of its sensors reaches just now."""
        if sensor.kind == "radar" and self.kit.get("radar") == "off":
            return 0.0
        if sensor.kind != "visual" and not self._ledger.around.has_weather:
            return sensor.range_m
        return self.weather.range_m(sensor.kind, sensor.range_m)

    def look(self, domains: Collection[Domain] | None = None, dt_s: float | None = None) -> list[Entity]:
        """Return the others' entities that its type's sensors find in this step, or so long, and report them.

        Detection is a Poisson process, whose rate falls with range to nothing at the sensor's own.
        """
        return [self._ledger.around.entity_of(each) for each in self._sense(domains, dt_s, True)]

    def keep_lookout(self, domains: Collection[Domain] | None = None) -> None:
        """Report as `look` does. It costs less, since it does not seek what its side has lately reported."""
        self._sense(domains, None, False)

    def _sense(
        self, domains: Collection[Domain] | None, dt_s: float | None, wants_all: bool
    ) -> list[Stranger]:
        step, around, found = self._ledger.step, self._ledger.around, dict[str, Stranger]()
        for sensor in self.type.sensors.values():
            wanted = [each for each in sensor.detects if domains is None or each in domains]
            near = around.strangers_within(self.side, self.position, sensor.range_m, wanted) if wanted else ()
            reach_m, alt_m = self.reach_of(sensor) if near else 0.0, self.alt_m
            for other, range_m in near:
                is_sought = wants_all or self.is_due_to_report(other.label.id, other.label.side)
                if is_sought and range_m < reach_m and _can_sense(sensor, alt_m, other, range_m):
                    rate_per_s = (1 - range_m / reach_m) ** 2 / sensor.mean_time_s
                    if step.rng.standard_exponential() < rate_per_s * (step.dt if dt_s is None else dt_s):
                        found[other.label.id] = other
                        self._report_with_error(other, sensor, range_m)
        return list(found.values())

    def _report_with_error(self, stranger: Stranger, sensor: SensorType, range_m: float) -> None:
        known = sensor.tells(stranger.label.kind, stranger.label.side, range_m)
        if self.is_due_to_report(stranger.label.id, known["target_side"]):
            other = self._ledger.around.entity_of(stranger)
            error_m = max(range_m * sensor.error_share, _LEAST_ERROR_M)
            lon, lat = shifted(other.lon, other.lat, *self._ledger.step.rng.normal(0, error_m, 2))
            seen = {
                name: getattr(other, name) for name in ("alt_m", "domain", "heading_deg", "speed_m_per_s")
            }
            self.report(other.id, float(lon), float(lat), error_m=error_m, **seen, **known)

    def track_of(self, target: str | None) -> Sighting | None:
        """Return its side's last report of a target."""
        return self._ledger.tracks.of(self.side).get(target or "")

    def side_known_of(self, target: str) -> str | None:
        """Return whose a target is, if its side has identified it."""
        sighting = self.track_of(target)
        return sighting and sighting.contact.target_side

    def domain_known_of(self, target: str) -> Domain | None:
        """Return a target's domain as its side's track has it, so that no answer tells a false track from a true."""
        sighting = self.track_of(target)
        known = sighting.contact if sighting else self._ledger.step.entity(target)
        return known and known.domain

    def tracked(self, domains: Collection[Domain], within_m: float) -> list[Entity]:
        """Return the others' entities within a range of which its side holds a track, the nearest first."""
        known, around = self._ledger.tracks.of(self.side), self._ledger.around
        near = around.strangers_within(self.side, self.position, within_m, domains) if known else []
        near.sort(key=lambda each: each[1])
        return [around.entity_of(other) for other, _ in near if other.label.id in known]

    def may_engage(self, target: str, its_side: str | None = None) -> bool:
        """Say whether its rules let it fire on a target, from what it or its side knows of whose that is."""
        if self.order and self.order.target == target and self.order.action == "attack":
            return True
        rules = self.engagement_in_force
        if rules != "hold" and target in self.kit.get("attackers", ()):
            attacker, was = (
                self._ledger.around.entity(target),
                self.kit.get("attackers_sides", {}).get(target),
            )
            has_turned = attacker and was and attacker.side != was  # by the umpire's hand
            return self._ledger.game.hostile(self.side, attacker.side) if attacker and has_turned else True
        if (its_side := its_side or self.side_known_of(target)) is None:
            return rules == "free"
        return rules in ("identified", "free") and self._ledger.game.hostile(self.side, its_side)

    def engage(self, found: Collection[Entity], weapons: Collection[str] | None = None) -> None:
        """Fire each weapon that is ready at the nearest that it may, and an ordered target first.

        The kit flies the shots, and bursts each when its time is up.
        """
        step, ordered = self._ledger.step, self.order and self.order.target
        targets = sorted(
            (other.id != ordered, self.range_m((other.lon, other.lat)), other.id, other)
            for other in found
            if self.may_engage(other.id)
        )
        for name, weapon in self.type.weapons.items() if targets else ():
            ready_s = max(
                self.kit.get("ready_s", {}).get(name, 0.0), step.time - max(step.dt - weapon.reload_s, 0)
            )
            for _, range_m, id, other in targets if weapons is None or name in weapons else ():
                is_in_range = (
                    other.domain in weapon.attacks and weapon.min_range_m <= range_m <= weapon.range_m
                )
                is_engaged = any(
                    each["target"] == id and each["shooter"] == self.id for each in self._ledger.shots
                )
                if ready_s <= step.time and is_in_range and not is_engaged and self.spend(name):
                    ready_s += weapon.reload_s
                    self.kit["ready_s"] = self.kit.get("ready_s", {}) | {name: ready_s}
                    self._shoot(name, weapon, other, range_m)

    def _shoot(self, name: str, weapon: WeaponType, target: Entity, range_m: float) -> None:
        step = self._ledger.step
        shot = {"shooter": self.id, "side": self.side, "weapon": name, "target": target.id}
        step.emit(Fire(**shot, lon=self.lon, lat=self.lat, alt_m=self.alt_m))
        effect = {"damage": weapon.damage, "radius_m": weapon.blast_m, "penetration": weapon.penetration}
        place = {"lon": target.lon, "lat": target.lat, "alt_m": target.alt_m}
        flight = {"due_s": step.time + range_m / weapon.speed_m_per_s, "hit_chance": weapon.hit_chance}
        self._ledger.shots = [*self._ledger.shots, shot | effect | place | flight]

    def quarry(self) -> Position | None:
        """Return where its side believes that its order's target is. If it is seen to be gone, finish the order."""
        order, step = self.order, self._ledger.step
        if order is None or order.target is None:
            return None
        sighting = self.track_of(order.target)
        place = sighting.reckoned(step.time) if sighting else order.points[0] if order.points else None
        target = step.entity(order.target)
        if place and self.range_m(place) <= self.type.reach_m and (target is None or target.health <= 0):
            self.finish(why="the target is destroyed or gone")
            return None
        return place


def _can_sense(sensor: SensorType, own_alt_m: float, other: Stranger, range_m: float) -> bool:
    if not sensor.can_notice(other.label.attributes):
        return False
    return sensor.kind not in ("radar", "esm") or range_m <= radar_horizon_m(own_alt_m, other.alt_m)
