"""Keeps the rows of a fight in step with the units that fly in it."""

import math
from collections.abc import Callable

import numpy as np

from ...federate import Game, SensorType, Step, Unit, UnitTable
from .briefing import NO_FIGHT, Briefing, assemble, fill, is_missile, radar_for, station_m
from .orders import ATTACK, freedom_of, is_armed_for
from .outsiders import Outsiders
from .rule_files import RuleBase
from .settings import Duel
from .state import NOBODY, Diversion, Freedom, Radar, Rows, Shot

_DIVERSIONS = {Diversion.ENGAGING: "it is engaging an enemy", Diversion.EVADING: "it is evading"}
_SHOWN_WITHIN_M = 2000.0  # An attacker's route is drawn again when its target has moved so far.
_SEARCH_S = 120.0
_WITH_ITS_LEADER_M = 5000.0


class Sky:
    """The units say what each aircraft is, has and is told. The rows add only what it is doing just now.

    So after any change to a unit, set `is_stale`, and the rows are made again.
    """

    def __init__(self, units: UnitTable, base_of: Callable[[Unit], RuleBase]) -> None:
        self.units, self.base_of = units, base_of
        self.fight = NO_FIGHT
        self.roster: list[Unit] = []  # By row. It may hold those that have gone since the rows were made.
        self.row_of: dict[str, int] = {}  # Of every living aircraft. A newcomer's is `NOBODY`.
        self.outsiders = Outsiders()
        self.is_stale = False

    def flight_of(self, unit: Unit) -> list[Unit]:
        mates = (each for each in self.living() if each.state["flight"] == unit.state["flight"])
        return sorted(mates, key=lambda each: each.state["place"])

    def living(self) -> list[Unit]:
        return [self.units[id] for id in self.row_of]

    def script_of(self, unit: Unit) -> Rows:
        base = self.base_of(unit)
        rules = base.table.copy()
        if drawn := unit.state.get("script"):
            rules["in_script"] |= [rule.name in drawn for rule in base.rules]
        return rules

    def _briefing(self, unit: Unit) -> Briefing:
        state = unit.state
        if not (unit.route or state.get("orbit")):
            state["orbit"] = unit.position
        return Briefing(
            unit.side,
            unit.type,
            unit.figures,
            self.script_of(unit),
            flight=state["flight"],
            place=state["place"],
            at=unit.position,
            alt_m=unit.alt_m,
            heading_deg=unit.heading_deg,
            speed_m_per_s=unit.wanted_m_per_s,
            route=unit.route or [state["orbit"]],
            route_loops=unit.task == "patrol",
            weapons_free=unit.weapons_free or unit.task == ATTACK.action,
            stores=unit.stores,
            health=unit.health,
            detached=state["detached"] or unit.task == ATTACK.action,
            freedom=freedom_of(unit),
            row=self.row_of[unit.id],
        )

    def refresh(self, game: Game, duel: Duel | None) -> None:
        if self.is_stale:
            self.roster = sorted(self.living(), key=lambda each: (each.state["flight"], each.state["place"]))
            self.fight = assemble(list(map(self._briefing, self.roster)), game, duel, self.fight)
            self.row_of, self.is_stale = {unit.id: row for row, unit in enumerate(self.roster)}, False

    def id_at(self, row: int) -> str | None:
        entity = self.outsiders.entities.get(row - len(self.fight.pilots))
        return self.roster[row].id if row < len(self.roster) else entity and entity.id

    def row_at(self, id: str) -> int:
        slot = self.outsiders.slot_of.get(id)
        return self.row_of.get(id, NOBODY if slot is None else len(self.fight.pilots) + slot)

    def look_round(self, step: Step, game: Game) -> None:
        """Bring in the other federates' entities, and point each attacker at its target."""
        attackers = [(unit, unit.order) for unit in self.roster if unit.task == ATTACK.action and unit.order]
        wanted = {order.target or "" for _, order in attackers}
        missiles = self.fight.missiles
        rows = missiles["target"][missiles["status"] == Shot.FLYING.value].tolist()
        wanted |= {id for id, slot in self.outsiders.slot_of.items() if len(self.fight.pilots) + slot in rows}
        others = [self._others_to_engage(step, game, unit) for unit in self.roster]
        wanted.update(*others)
        sides = [each.side for each in self.roster]
        self.fight = self.outsiders.bring_in(step, self.fight, sides, game, wanted)
        self.outsiders.warn_of_shots(step, self.fight, self.row_of)
        for unit, order in attackers:
            self._hunt(step, unit, order.target or "")
            self.is_stale |= unit.order is None
        for row, unit in enumerate(self.roster):
            radars = [radar_for(unit.type, domain) for domain in ("air", "surface")]
            if any(each and each.kind for each in radars):
                self._tune(row, unit, radars)
            rules, pairs = unit.engagement_in_force, self.fight.pairs[row]
            for id in others[row]:
                if (other := self.row_at(id)) != NOBODY:
                    pairs["hostile"][other] = True
                    self.is_stale |= id in self.row_of  # Only new rows would take that back.
            limits_m = [each.identify_m for each in radars if each and each.identify_m is not None]
            pairs["barred"] = rules == "self_defence" or (rules == "identified" and bool(limits_m))
            # Within this range it sees for itself whose a target is, with no wait for the step's end.
            self.fight.pilots[row]["identifies_m"] = min(limits_m, default=0.0) * (rules == "identified")
            for other in np.flatnonzero(pairs["barred"] & pairs["tracked"]).tolist():
                pairs["barred"][other] = not unit.may_engage(self.id_at(other) or "")

    @staticmethod
    def _others_to_engage(step: Step, game: Game, unit: Unit) -> list[str]:
        """Return those of sides that are not hostile on which its rules let it fire: attackers, and the unknown."""
        others = [id for id in unit.kit.get("attackers", ()) if unit.may_engage(id)]
        for domain in ("air", "surface") if unit.type.weapons and unit.engagement_in_force == "free" else ():
            if (radar := radar_for(unit.type, domain)) and radar.identify_m is not None:
                others += [
                    each.id
                    for each in step.visible(*unit.position, radar.range_m, domains=[domain])
                    if each.side not in unit.friends
                    and not game.hostile(unit.side, each.side)
                    and unit.may_engage(each.id)
                    and unit.range_m((each.lon, each.lat)) > radar.identify_m
                ]
        return others

    def _tune(self, row: int, unit: Unit, radars: list[SensorType | None]) -> None:
        """The weather and an order to switch it off both shorten a radar."""
        aircraft_m, ships_m = (unit.reach_of(each) if each else 0.0 for each in radars)
        fill(self.fight.pilots[row], sees_aircraft_m=aircraft_m, sees_ships_m=ships_m)
        self.fight.bodies[row]["radar_range_m"] = unit.attributes["radar_range_m"] = max(aircraft_m, ships_m)

    def use_other_sensors(self) -> None:
        """The kit finds and attacks what is on land or under water. An unarmed aircraft looks at everything."""
        for unit in (each for each in self.roster if each.health > 0):
            weapons = unit.type.weapons
            unit.keep_lookout(("land", "subsurface") if weapons else None)
            for name, weapon in weapons.items():
                found = [] if is_missile(weapon) else unit.tracked(weapon.attacks, weapon.range_m)
                if freedom_of(unit) > Freedom.ENGAGES:
                    found = [each for each in found if unit.order and each.id == unit.order.target]
                unit.engage(found, [name])

    def _hunt(self, step: Step, unit: Unit, target: str) -> None:
        fight, row = self.fight, self.row_of[unit.id]
        pilot, sighting = fight.pilots[row], unit.track_of(target)
        if (entity := step.entity(target)) and entity.side == unit.side:
            pilot["quarry"] = NOBODY
            return unit.abandon("the target is on its own side")
        quarry = pilot["quarry"] = self.row_at(target)
        if quarry != NOBODY:
            fight.pairs["hostile"][row, quarry] = True
        goal = unit.quarry() or next(iter(unit.route), None)
        own = fight.missiles["status"][pilot["first_missile"] : pilot["missile_stop"]]
        if goal is None:
            return
        fight.points[pilot["route_start"]] = goal
        if not unit.route or abs(unit.range_m(goal) - unit.range_m(unit.route[0])) > _SHOWN_WITHIN_M:
            unit.route = (goal,)
        is_in_view = pilot["enemy"] != NOBODY or (sighting and step.time - sighting.time_s < _SEARCH_S)
        # New rows forget that it has arrived, so its unit keeps the end of its search.
        until_s = unit.state.get("searches_until_s")
        if is_in_view or not (until_s or pilot["arrived"]):
            pilot["arrived"], unit.state["searches_until_s"] = False, None
        elif not until_s:
            unit.state["searches_until_s"] = step.time + _SEARCH_S
        elif step.time > until_s:
            unit.abandon("it cannot find the target")
        if not (is_armed_for(unit, sighting and sighting.contact.domain) or (own == Shot.FLYING.value).any()):
            unit.finish(why="it has nothing left to fire at the target")

    def tell_units(self) -> None:
        """Set each unit as its row has flown."""
        fight, count = self.fight, len(self.roster)
        bodies = fight.bodies[:count]
        columns = {name: bodies[name] for name in ("lon", "lat", "speed_m_per_s")}
        self.units.move(
            [unit.row for unit in self.roster], heading_deg=bodies["heading_deg"] % 360, **columns
        )
        names = "leader waypoint arrived route_start route_length freedom diversion rule".split()  # noqa: SIM905
        pilots = list(zip(*(fight.pilots[name].tolist() for name in names), strict=True))
        radars = zip(bodies["radar"].tolist(), bodies["beam_deg"].tolist(), strict=True)
        for unit, pilot, (radar, beam_deg) in zip(self.roster, pilots, radars, strict=False):
            leader, *_, freedom, diversion, rule = pilot
            _, waypoint, arrived, start, length, *_ = pilot if leader == NOBODY else pilots[leader]
            if unit.task in ("go_to", "patrol") and (waypoint or length > 1):
                self._pass_points(unit, fight.points[start : start + length], waypoint)
            is_with_it = leader == NOBODY or (arrived and self._is_on_station(unit, self.roster[leader]))
            if arrived and is_with_it and unit.task == "go_to":
                unit.state["orbit"], self.is_stale = unit.route[-1], True
                unit.finish()
            is_attacking = diversion == Diversion.ENGAGING and unit.task == ATTACK.action
            if freedom == Freedom.ON_DUTY or diversion == Diversion.NONE or is_attacking:
                unit.go_back()
            elif not unit.broken_off:
                unit.break_off(_DIVERSIONS[diversion])
            self.describe(unit, rule, radar, beam_deg)

    @staticmethod
    def _is_on_station(unit: Unit, leader: Unit) -> bool:
        stations = (station_m(unit.figures, each.state["place"]) for each in (unit, leader))
        return unit.range_m(leader.position) <= math.dist(*stations) + _WITH_ITS_LEADER_M

    @staticmethod
    def _pass_points(unit: Unit, points: Rows, waypoint: int) -> None:
        if unit.route[0] != tuple(points[waypoint]) or len(unit.route) > len(points) - waypoint * (
            unit.task == "go_to"
        ):
            left = np.roll(points, -waypoint, axis=0) if unit.task == "patrol" else points[waypoint:]
            unit.route = tuple(map(tuple, left.tolist()))

    def show_missiles(self) -> None:
        for unit in (each for each in self.units.changed() if each.id in self.row_of):
            left = (unit.stores[name] for name, kind in unit.type.weapons.items() if "air" in kind.attacks)
            unit.attributes["missiles"] = int(sum(left))

    def describe(self, unit: Unit, rule: int, radar: int, beam_deg: float) -> None:
        shown = unit.attributes
        shown["rule"] = "none" if rule == NOBODY else self.base_of(unit).rules[rule].name
        radar = radar if shown["radar_range_m"] else Radar.OFF
        shown["radar"] = Radar(radar).name.lower()
        if radar == Radar.LOCK:
            shown["radar_bearing_deg"] = round(beam_deg) % 360
        else:
            shown.pop("radar_bearing_deg")
