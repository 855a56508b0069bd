"""Tells the rest of the game what one side's batteries and their rockets have done."""

from statistics import fmean

import numpy as np

from ...federate import Panel, Point, Repertoire, Step, Unit, UnitTable
from .battery import Battery
from .convoy import Vehicle
from .environment import Answer, LogEntry
from .ground import Ground
from .group import Group
from .missions import MissionLog
from .mud_map import mud_overlay
from .panel import autonomy_panel


def place_of(battery: Battery) -> Point:
    """Return where its unit is: at its command vehicle if that is on the map, or else at its middle."""
    if battery.gear.is_listed:
        return battery.vehicles[0].at
    x_m, y_m = zip(*(each.at for each in battery.convoy), strict=True)
    return battery.occupied or (fmean(x_m), fmean(y_m))


def _put(unit: Unit, at: Point, vehicle: Vehicle, ground: Ground) -> None:
    unit.speed_m_per_s = vehicle.speed_m_per_s
    if (position := ground.lon_lat(at)) != unit.position or not unit.alt_m:
        (unit.lon, unit.lat), unit.alt_m = position, ground.height_m(at)
        unit.heading_deg = ground.true_deg(vehicle.heading_deg, *position)


def tell_units(battery: Battery, ground: Ground, units: UnitTable, is_new: bool = False) -> None:
    """Set a battery's units as its vehicles stand. One that ``is_new`` has yet to be given its task."""
    whole, head = units[battery.name], units[battery.head]
    if not battery.living():
        return
    whole.stores[battery.gear.weapon] = battery.rockets_left
    mission = battery.assignment and battery.assignment.mission
    whole.attributes.update(mission=mission or "none", rockets_fired=battery.rockets_fired)
    if head.weapons_free == battery.holds_fire:
        head.weapons_free = not battery.holds_fire
    if head.order is None:
        head.task = "fire" if mission else "hold"
    if battery.speed_m_per_s != head.wanted_m_per_s:
        head.ordered_m_per_s = battery.speed_m_per_s
    if head.task == "go_to" and not is_new:
        _follow_path(battery, ground, head)
    if not battery.gear.is_listed:
        _put(whole, place_of(battery), max(battery.convoy, key=lambda each: each.speed_m_per_s), ground)
        return
    for vehicle in battery.living():
        unit = units[vehicle.id]
        _put(unit, vehicle.at, vehicle, ground)
        crew = "aboard" if vehicle.crew_aboard else "out"
        unit.attributes.update(battery=battery.name, crew=crew, footing=vehicle.footing)
        if vehicle.heavy:
            unit.attributes["rockets"] = vehicle.rockets
    pass_orders_on(battery, units)


def note_orders_fired(log: MissionLog, units: UnitTable) -> None:
    """Those orders stay open until their rockets land, and a saved game must not give them again."""
    fired = [order for each in log.open.values() if each.fired for order in each.orders]
    for id in {id for id, _ in fired} & units.keys():
        units[id].kit["fired_under"] = tuple(order for taker, order in fired if taker == id)


def pass_orders_on(battery: Battery, units: UnitTable) -> None:
    """The first of a listed battery's vehicles that is left takes the orders given to any."""
    head = battery.head
    for unit in (units[each.id] for each in battery.living() if battery.gear.is_listed):
        if unit.id == head:
            unit.repertoire = units[battery.name].repertoire
        elif unit.repertoire.whole != head:
            unit.repertoire = Repertoire(whole=head)


def _follow_path(battery: Battery, ground: Ground, unit: Unit) -> None:
    drive = battery.drive_by_hand
    if drive is None:
        end = ground.firm_ground_near(ground.local(*unit.route[-1]), battery.at)
        if end and battery.inside(end, battery.convoy):
            unit.finish()
        else:
            unit.abandon(battery.trouble or "it was halted")
    elif drive.begun and len(unit.route) > 1:
        corners = set(battery.convoy[0].route)
        points = [each for each in drive.arguments if not isinstance(each, str)]
        passed = next(
            (n for n, each in enumerate(points) if ground.on_grid(each) in corners), len(points) - 1
        )
        unit.route = unit.route[passed - len(points) :]


class Reports:
    """Sends only what has changed. A game ``resumed`` from a checkpoint already has the mud."""

    def __init__(self, group: Group, resumed: bool) -> None:
        env = group.env
        self._group, self._ground, self._side = group, env.ground, env.side
        self._suffix = "" if env.side == env.settings.side else f": {env.side[:180]}"
        self._mud_shown = len(group.state.known_mud) if resumed else 0
        self._panel: Panel | None = None
        self._counted = self._totals()  # The game already has what a checkpoint or a predecessor did.

    def report(self, step: Step, units: UnitTable) -> None:
        env = self._group.env
        if step.dt:
            self._publish_rockets(step)
        for item in env.outbox:
            if isinstance(item, LogEntry):
                lon, lat = self._ground.lon_lat(item.at) if item.at else (None, None)
                where = {"side": self._side, "entity": item.entity, "lon": lon, "lat": lat}
                step.log(item.kind, item.text, **where | (item.data or {}))
            elif isinstance(item, Answer):
                self._answer(item, units.get(item.order[0]))
            else:
                step.emit(item)
        if env.changed or env.outbox:
            self._show(step)
            self._count(step)
        env.outbox, env.changed = [], False

    def _answer(self, answer: Answer, unit: Unit | None) -> None:
        if unit is None or unit.health <= 0 or unit.side != self._side:  # The hub has ended its orders.
            return
        if answer.is_done:
            unit.finish(answer.order[1], answer.why)
        else:
            unit.abandon(answer.why, answer.order[1])

    def _publish_rockets(self, step: Step) -> None:
        if flying := [rocket for rocket in self._group.env.rockets if rocket.launched]:
            places, alt_m, heading_deg, pitch_deg, speed = zip(
                *(each.state_at(min(step.time, each.impact_s)) for each in flying), strict=True
            )
            lon, lat = self._ground.terrain.to_lon_lat(*np.transpose(places))
            step.publish_many(
                [rocket.id for rocket in flying],
                side=self._side,
                kind="rocket",
                domain="air",
                lon=lon,
                lat=lat,
                alt_m=alt_m,
                heading_deg=np.add(heading_deg, self._ground.terrain.convergence_deg(lon, lat)) % 360,
                pitch_deg=pitch_deg,
                speed_m_per_s=speed,
            )

    def _show(self, step: Step) -> None:
        panel = autonomy_panel(self._group, f"Autonomy{self._suffix}")
        if panel != self._panel:
            self._panel = panel
            step.show(panel)
        if self._mud_shown != len(self._ground.known_mud):
            self._mud_shown = len(self._ground.known_mud)
            step.show(mud_overlay(self._ground, f"Mud{self._suffix}", self._side))

    def _totals(self) -> dict[str, int]:
        log = self._group.state.mission_log
        return {
            "missions_accomplished": log.accomplished,
            "missions_failed": log.failed,
            "calls_refused": log.calls_refused,
        }

    def _count(self, step: Step) -> None:
        totals, counts = self._totals(), self._group.env.counts
        step.count(**{name: total - self._counted[name] for name, total in totals.items()})
        step.count(**{name: counts.pop(name, 0) for name in ("rockets_fired", "batteries_fired")})
        self._counted = totals
