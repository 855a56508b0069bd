"""Answers calls for fire, and keeps each called mission on its target."""

import math
from collections.abc import Callable, Container

from ...federate import Contact, Entity, FireMission, Point, Refusal, fault_in_call
from .autonomy import Autonomy
from .battery import Assignment
from .firing import why_unable
from .missions import FireDirection, Mission, Sighting
from .positions import in_range

SAME_TARGET_M = 300.0
NOTICE_S = 1800.0  # Time enough for a battery that has just fired to reload and take a new position.
MAX_BOOKINGS = 100
WATCHED_FOR_S = 90.0  # A side that has reported an enemy this lately would see it destroyed.

Lookup = Callable[[str], Entity | None]


class Calls:
    def __init__(self, direction: FireDirection) -> None:
        self._direction = direction
        self._log = direction.mission_log
        self._env = direction.env
        self._batteries = direction.batteries

    def hear(self, call: FireMission, domain: str | None) -> None:
        """Answer its side's call for fire, unless that is meant for another. ``domain`` is the target's."""
        direction, log = self._direction, self._log
        for_us = call.firer in (None, direction.name) or call.firer in self._batteries
        if call.status != "requested" or not (for_us and self._batteries):
            return
        for mission in log.open.values():
            if mission.call and _same_call(mission.call, call):
                if mission.plan.method == "on_command" and call.method == "when_ready":
                    direction.release(mission)
                firers = [*mission.waiting, *mission.fired, direction.name]
                direction.answer(call, "accepted", firers[0])
                return
        log.booked = [each for each in log.booked if not _same_call(each, call)]
        if call.target:
            log.sightings[call.target] = Sighting(self._env.time_s, call.lon, call.lat)
        self._take(call, self._is_far_off(call), domain)

    def _is_far_off(self, call: FireMission) -> bool:
        return call.method != "on_command" and (call.time_on_target or 0) > self._env.time_s + NOTICE_S

    def _take(self, call: FireMission, may_queue: bool, domain: str | None = None) -> None:
        direction, log = self._direction, self._log
        self._env.changed = True
        try:
            plan = self._plan(call)
            battery = self._best_battery(plan, call.firer, may_queue, domain)
            if self._is_far_off(call):
                self._book(call)
                battery = call.firer or direction.name
            else:
                log.calls_taken, plan.mission = direction.next_name("call", log.calls_taken)
                direction.open(plan, [battery], call)
        except Refusal as reason:
            log.calls_refused += 1
            direction.answer(call, "refused", call.firer or direction.name, str(reason))
        else:
            direction.answer(call, "accepted", battery)

    def _book(self, call: FireMission) -> None:
        if len(self._log.booked) >= MAX_BOOKINGS:
            raise Refusal(f"the limit of {MAX_BOOKINGS} calls are already booked for later")
        self._log.booked.append(call)
        self._log.booked.sort(key=lambda each: each.time_on_target or 0)

    def _plan(self, call: FireMission) -> Assignment:
        if not self._env.settings.answers_calls:
            raise Refusal("these batteries do not answer calls for fire")
        if fault := fault_in_call(call, self._env.time_s):
            raise Refusal(fault)
        target = self._env.ground.local(call.lon, call.lat)
        method = "at_time" if call.method == "when_ready" and call.time_on_target is not None else call.method
        engaged = any(
            each.call
            and each.plan.method == "when_ready"
            and math.dist(each.plan.target, target) < SAME_TARGET_M
            for each in self._log.open.values()
        )
        if engaged and method == "when_ready" and call.firer is None:
            raise Refusal("that target is already being engaged")
        time_on_target_s = call.time_on_target if method == "at_time" else None
        rounds = call.rounds or self._env.settings.rounds_per_call
        return Assignment("", target, call.radius_m, rounds, method, time_on_target_s)

    def _best_battery(self, plan: Assignment, firer: str | None, may_queue: bool, domain: str | None) -> str:
        reasons: dict[str, list[str]] = {}
        able = []
        for name in [firer] if firer and firer in self._batteries else self._batteries:
            reason = self._cannot_take(self._batteries[name], plan, may_queue)
            if domain not in (None, *self._batteries[name].battery.gear.attacks):
                reason = "cannot attack such a target"
            if reason:
                reasons.setdefault(reason, []).append(name)
            else:
                able.append(self._batteries[name].battery)
        if not able:
            said = "; ".join(f"{self._direction.names(names)}: {reason}" for reason, names in reasons.items())
            raise Refusal(said or "there is no battery")
        queued = self._direction.missions_of
        return min(
            able, key=lambda its: (len(queued(its.name)), bool(its.assignment), not its.occupied, -its.loaded)
        ).name

    def _cannot_take(self, autonomy: Autonomy, plan: Assignment, may_queue: bool) -> str:
        battery, issue = autonomy.battery, autonomy.issue
        if battery.rockets_left and battery.living("launcher"):
            if battery.holds_fire:
                return "weapons on hold"
            if autonomy.control.mode == "Interaction" or (issue and issue.failure.fatal):
                return "waiting for the commander to hand it back, or order resume"
            if self._direction.missions_of(battery.name) and not may_queue:
                return "busy with another mission"
        return why_unable(battery, self._env, plan)

    def follow(self, contact: Contact) -> None:
        """Keep a called mission's aim on its target, as its own side reports it."""
        env = self._env
        self._log.sightings[contact.target] = Sighting(env.time_s, contact.lon, contact.lat)
        for mission in self._log.open.values():
            if mission.call and mission.call.target == contact.target:
                heading = math.radians(contact.heading_deg or 0)
                speed = 0 if contact.heading_deg is None else contact.speed_m_per_s or 0
                drift = (speed * math.sin(heading), speed * math.cos(heading))
                self._aim(mission, env.ground.local(contact.lon, contact.lat), drift)

    def _aim(self, mission: Mission, target: Point, drift_m_per_s: Point) -> None:
        firers = [self._batteries[name].battery for name in mission.waiting]
        if all(in_range(each, each.sites.get("firing", each.at), target) for each in firers):
            for plan in self._direction.copies(mission):
                plan.target, plan.drift_m_per_s, plan.seen_s = target, drift_m_per_s, self._env.time_s

    def next_event_s(self) -> float:
        if self._log.open and self._log.sightings:  # A target may be seen destroyed at any time.
            return 0.0
        return (self._log.booked[0].time_on_target or 0) - NOTICE_S if self._log.booked else math.inf

    def review(self, lookup: Lookup, friends: Container[str]) -> None:
        """Give out the booked calls that are near, and spend no rockets on a known wreck or a friend."""
        log, since_s = self._log, self._env.time_s - WATCHED_FOR_S
        while log.booked and not self._is_far_off(log.booked[0]):
            self._take(log.booked.pop(0), may_queue=True)
        log.sightings = {id: seen for id, seen in log.sightings.items() if seen.time_s > since_s}
        for mission in log.open.values():
            target = mission.call.target if mission.call and mission.waiting else None
            if not (target and (found := lookup(target))):
                continue
            if found.side in friends:
                self._call_off(mission, "the target is not hostile")
            elif target in log.sightings and found.health <= 0:
                self._shift_or_call_off(mission, found, lookup)

    def cease_fire(self, lookup: Lookup, hostile: Callable[[str, str], bool]) -> None:
        """The sides have changed. Give up the calls whose targets are now no enemies."""

        def is_spared(call: FireMission) -> bool:
            return bool((target := lookup(call.target or "")) and not hostile(self._env.side, target.side))

        for mission in self._log.open.values():
            if mission.call and mission.waiting and is_spared(mission.call):
                self._call_off(mission, "the target is not hostile")
        for call in [*filter(is_spared, self._log.booked)]:
            self._log.booked.remove(call)
            self._direction.answer(
                call, "refused", call.firer or self._direction.name, "the target is not hostile"
            )

    def _shift_or_call_off(self, mission: Mission, wreck: Entity, lookup: Lookup) -> None:
        """A call names one of a group, so another that was seen beside it takes its place."""
        assert mission.call
        ground, near = self._env.ground, []
        seen = self._log.sightings[wreck.id]
        centre = ground.local(seen.lon, seen.lat)
        for id, sighting in self._log.sightings.items():
            place = ground.local(sighting.lon, sighting.lat)
            if (apart_m := math.dist(place, centre)) <= mission.plan.radius_m + SAME_TARGET_M:
                other = lookup(id)
                if other and other.health > 0 and (other.side, other.domain) == (wreck.side, wreck.domain):
                    near.append((apart_m, id, place))
        if near:
            _, id, place = min(near)
            mission.call = mission.call.model_copy(update={"target": id})
            self._aim(mission, place, (0.0, 0.0))
            return
        self._call_off(mission, "the target is destroyed")

    def _call_off(self, mission: Mission, why: str) -> None:
        mission.needless = True
        for name in list(mission.waiting):
            self._direction.excuse(mission, name, f"stood down, because {why}")


def _same_call(one: FireMission, other: FireMission) -> bool:
    return (one.caller, one.id) == (other.caller, other.id)
