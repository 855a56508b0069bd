"""Rocket batteries as a federate."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from ...federate import (
    Contact,
    Detonation,
    Entity,
    FireMission,
    Force,
    Game,
    Message,
    Order,
    OrderKind,
    PlainMap,
    Position,
    Refusal,
    Repertoire,
    Step,
    Unit,
    UnitType,
    format_position,
)
from . import deployment, orders, positions, undoing
from .autonomy import Control
from .battery import Battery
from .checking import check_settings
from .convoy import Vehicle
from .deployment import PART_TYPES, emplace, force_of, gear_of, listed_type_name, load, man_launchers
from .ground import around
from .grouping import Groups
from .reports import note_orders_fired, place_of, tell_units
from .restarting import notes_of
from .saving import SavedBattery
from .settings import MAX_BATTERIES, ArtillerySettings, BatteryFigures
from .sight import LOOK_EVERY_S, look
from .siting import lay_ground, starting_point

_SLOWEST_M_PER_S = 0.1
_MOVED_M = 1.0


class Artillery(Groups):
    Settings = ArtillerySettings
    Figures = BatteryFigures
    step_s, longest_step_s = 5.0, 60.0
    domains = ("land", "surface")

    @classmethod
    def check(cls, settings: ArtillerySettings, game: Game) -> None:
        check_settings(settings, game)

    def deploy(self, step: Step) -> Iterator[Force]:
        for index, (name, its) in enumerate(self._listed.items()):
            at = self._ground.lon_lat(starting_point(self._ground, its, index))
            yield Force(id=name, type=listed_type_name(name), side=self.settings.side, at=at)

    def loss_count(self, side: str, unit_type: UnitType) -> str:
        return f"{side}_artillery_losses"

    def orders_for(self, unit_type: UnitType) -> Sequence[OrderKind]:
        drills = () if unit_type.fuel_use_per_h else (orders.CREWS_EMBARK,)
        return (*orders.ORDERS, *drills) if unit_type.weapons else ()

    def repertoire_for(self, unit_type: UnitType) -> Repertoire:
        return super().repertoire_for(unit_type).model_copy(update={"slowest_m_per_s": _SLOWEST_M_PER_S})

    def type_for(self, entity: Entity) -> UnitType:
        if type(fired := entity.attributes.get("rockets_fired")) is int:
            self._handed_on[entity.id] = fired
        if "rockets_fired" in entity.attributes and entity.attributes.get("type") not in self.types:
            entity = entity.model_copy(update={"kind": "artillery"})  # Another federate's listed battery.
        return super().type_for(entity)

    def check_unit(self, force: Force, unit_type: UnitType) -> None:
        if unit_type.name in PART_TYPES.values():
            if force.id not in self.units or self.units[force.id].side != force.side:
                raise Refusal("it is one of a battery's vehicles, which stay together")
        else:
            gear_of(unit_type, self.figures_of(unit_type, force.figures))
        if force.speed_m_per_s == 0:
            raise Refusal("it needs a speed above zero")
        if force.at:
            task = force.task
            self._check_places(force.at, task.points if task and task.action == "go_to" else ())

    def _check_places(self, at: Position, path: Sequence[Position]) -> None:
        if self._waits_for_a_unit and not self._laid_round:
            if lay_ground(self.settings, self.game, [at]).terrain.impassable.all():
                raise Refusal("the point is not on land")
            self._laid_round = [at]
        ground, start = self._ground, self._ground.local(*at)
        if not ground.terrain.contains(*start):
            raise Refusal("the point is off the terrain")
        if not ground.is_land(start):
            raise Refusal("the point is not on land")
        for point in path:
            if not ground.firm_ground_near(ground.local(*point), start):
                raise Refusal(f"it cannot drive to {format_position(point)}")

    def add(self, step: Step, unit: Unit) -> None:
        if self._find(unit.id):
            if not self._is_inheriting:
                self.change(step, unit)
            return
        if unit.type.name in PART_TYPES.values():
            raise Refusal("its battery has gone")
        self._check_room()
        if self._waits_for_a_unit and not self._laid_round:
            self._laid_round = [unit.position]
        group = self._group(step, unit.side)
        ground, at = group.env.ground, self._ground.local(*unit.position)
        # On coarse ground an area must still hold some of the grid's nodes.
        area = around(at, max(unit.figures.area_m / 2, 3 * ground.terrain.cell_m))
        battery = deployment.new_battery(unit, area, at)
        battery.rockets_fired = unit.attributes.get("rockets_fired", self._handed_on.pop(unit.id, 0))
        self._equip(battery, unit)
        its = self._listed[unit.id] if battery.gear.is_listed else None
        group.enlist(battery, Control("Interaction" if its and its.manual else "Idle"))
        if its:
            battery.area = ground.box(its.area)
            if site := its.in_position and positions.choose(battery, group.env, "firing"):
                emplace(battery, site)
        else:
            man_launchers(battery, unit.health)
            emplace(battery, at)
        load(battery, int(unit.stores[battery.gear.weapon]))
        battery.holds_fire = not unit.weapons_free
        for vehicle in battery.vehicles[1:] if its else ():
            self._place_part(step, battery, vehicle, unit.health)
        tell_units(battery, ground, self.units, is_new=True)

    def _check_room(self) -> None:
        if len(self._batteries()) >= MAX_BATTERIES:
            raise Refusal(f"{self.name} has its limit of {MAX_BATTERIES} batteries")

    def save_unit(self, unit: Unit) -> PlainMap | None:
        found = self._find(unit.id)
        return found and undoing.as_saved(found[0], found[1]).write()

    def restore_unit(self, step: Step, unit: Unit, state: PlainMap) -> None:
        saved, found = SavedBattery.read(state, self.name), self._find(unit.id)
        group = self._group(step, unit.side)
        if unit.id != saved.battery.name:
            if not (found and found[0] is group):
                raise Refusal("its battery has gone")
            undoing.put_vehicle_back(group, found[1].battery, saved, unit.id)
            return
        if found:  # It was a wreck, which the kit takes off with no word.
            self._group(step, found[0].env.side).dismiss(unit.id, "has left the map")
        self._check_room()
        self._equip(saved.battery, unit)
        undoing.put_battery_back(group, saved)

    def parts_of(self, unit: Unit) -> list[Unit]:
        found = self._find(unit.id)
        vehicles = found[1].battery.vehicles[1:] if found and found[1].battery.name == unit.id else []
        units = (self.units.get(each.id) for each in vehicles)
        return [each for each in units if each and each.type.name in PART_TYPES.values()]

    def _place_part(self, step: Step, battery: Battery, vehicle: Vehicle, health: float) -> None:
        """Put one of a listed battery's vehicles on the map, in place of itself."""
        if vehicle.id in self.units:
            self.take_off(step, self.units[vehicle.id])
        vehicle.health = health
        self.bring_on(step, force_of(battery, vehicle, self.units[battery.name].side, self._ground))

    def damaged(self, step: Step, unit: Unit, detonation: Detonation) -> None:
        self._take_health(unit)

    def _take_health(self, unit: Unit) -> None:
        if found := self._find(unit.id):
            group, autonomy, vehicle = found
            group.env.changed = True
            if autonomy.battery.gear.is_listed:
                vehicle.health = unit.health
            elif unit.health > 0:
                man_launchers(autonomy.battery, unit.health)

    def remove(self, step: Step, unit: Unit) -> None:
        if not (found := self._find(unit.id)):
            return
        group, autonomy, vehicle = found
        battery, is_whole = autonomy.battery, unit.id == autonomy.battery.name
        self._group(step, group.env.side).env.changed = True
        if is_whole and not (battery.gear.is_listed and unit.health <= 0):
            self._unanswered += group.dismiss(
                battery.name, "is destroyed" if unit.health <= 0 else "has left the map"
            )
            return
        vehicle.wreck()
        if is_whole and self.is_umpiring:  # The umpire's word is for the whole battery.
            for each in battery.living():
                self._place_part(step, battery, each, 0.0)
                each.wreck()

    def change(self, step: Step, unit: Unit) -> None:
        if not (found := self._find(unit.id)):
            return
        group, autonomy, vehicle = found
        battery, at = autonomy.battery, self._ground.local(*unit.position)
        self._group(step, group.env.side).env.changed = True
        if unit.id != battery.name:
            if math.dist(at, vehicle.at) > _MOVED_M:
                vehicle.halt()
                vehicle.at, vehicle.footing = at, "free"
            vehicle.health = unit.health
            return
        rockets = int(unit.stores[battery.gear.weapon])
        has_moved = math.dist(at, place_of(battery)) > _MOVED_M
        is_restocked = rockets != battery.rockets_left
        if unit.side != group.env.side:
            group.dismiss(battery.name, "has changed sides")
            group = self._group(step, unit.side)
            autonomy, battery.speed_m_per_s = group.enlist(battery, Control()), unit.wanted_m_per_s
        if battery.gear.is_listed:
            self._change_parts(step, unit, battery)
        else:
            man_launchers(battery, unit.health)
        if has_moved:
            autonomy.commands.cancel()
            emplace(battery, at)
            group.move_area(autonomy, at)
            battery.occupied = at
        if is_restocked:
            load(battery, rockets)

    def resupplied(self, step: Step, unit: Unit) -> None:
        if found := self._find(unit.id):
            autonomy, battery = found[1], found[1].battery
            self._take_health(unit)
            if unit.id == battery.name:
                load(battery, int(unit.stores[battery.gear.weapon]), battery.loaded)
            if autonomy.control.standing_by and not autonomy.running:
                autonomy.control.run = None  # It stands by afresh, and so fills any empty tubes.

    def _change_parts(self, step: Step, whole: Unit, battery: Battery) -> None:
        has_new_health = whole.health != battery.vehicles[0].health
        battery.vehicles[0].health = whole.health
        for vehicle in battery.vehicles[1:]:
            if not (part := self.units.get(vehicle.id)):
                continue
            if has_new_health and part.health <= 0:
                vehicle.at = battery.vehicles[0].at
                self._place_part(step, battery, vehicle, whole.health)
            elif part.health > 0:
                vehicle.health = part.health = whole.health if has_new_health else part.health
                part.side, part.loss_count = whole.side, whole.loss_count

    def obey(self, step: Step, unit: Unit, order: Order) -> None:
        if self._is_inheriting or not (found := self._find(unit.id)):
            return
        group, autonomy, _ = found
        battery, group = autonomy.battery, self._group(step, group.env.side)
        try:
            if order.target and not order.points:
                if not (sighting := unit.track_of(order.target)):
                    raise Refusal("its side does not know where the target is. Give a point")
                order = order.model_copy(update={"points": (sighting.reckoned(step.time),)})
            details = {key: value for key, value in order.details.items() if key != "track"}
            speed_m_per_s = order.speed_m_per_s and unit.wanted_m_per_s
            action = "embark" if order.action == "mount" else order.action
            as_taken = {"action": action, "details": details, "speed_m_per_s": speed_m_per_s}
            group.obey(autonomy, order.model_copy(update=as_taken))
        except Refusal as reason:
            battery.note(group.env, f"Cannot obey {order.action.replace('_', ' ')}: {reason}")
            raise
        if not self.may_be_undone:
            group.direction.review()
        if order.action != "apply_solution":
            battery.speed_m_per_s = unit.wanted_m_per_s
        if unit.order and unit.task != "go_to":  # A task from the scenario, which must not be given twice.
            unit.finish()
        group.env.changed = True
        self.units[battery.name].stores[battery.gear.weapon] = battery.rockets_left

    def hear(self, step: Step, message: Message) -> None:
        match body := message.body:
            case Detonation():
                for side in self.groups:
                    self._group(step, side).hear(body)
            case FireMission() if body.side in self.groups:
                target = step.entity(body.target or "")
                self._group(step, body.side).calls.hear(body, target and target.domain)
            case Contact() if body.side in self.groups:
                self._group(step, body.side).calls.follow(body)

    def sides_changed(self, step: Step) -> None:
        for side in self.groups:
            self._group(step, side).calls.cease_fire(step.entity, self.game.hostile)

    def track_lost(self, step: Step, side: str, target: str) -> None:
        if side in self.groups:
            self.groups[side].state.mission_log.sightings.pop(target, None)

    def _sweep(self) -> None:
        """The kit does not say when a wreck is taken off the map, and a battery goes with its command vehicle."""
        for group, battery in self._batteries():
            if battery.name not in self.units:
                group.dismiss(battery.name, "has left the map")

    def next_event_s(self) -> float:
        """A step with an event in it is an ordinary one, since timers that start then count its whole length."""
        if self._has_just_changed:
            return 0.0
        events_s = [each.next_event_s() - self.step_s for each in self.groups.values()]
        return min([super().next_event_s(), *events_s])

    def advance(self, step: Step) -> None:
        self._sweep()
        self._has_just_changed = False
        is_time_to_look = step.time // LOOK_EVERY_S > (step.time - step.dt) // LOOK_EVERY_S
        for side in self.groups:
            group = self._group(step, side)
            group.calls.review(step.entity, (side, *self.game.allies_of(side)))
            for rocket in group.advance(step.dt):
                step.remove(rocket)
            for battery in filter(Battery.living, group.state.batteries if is_time_to_look else ()):
                for sensor in self.units[battery.name].type.sensors.values():
                    look(step, self.game, battery, group.env, self.units[battery.head], sensor)

    def conclude(self, step: Step) -> None:
        self._sweep()
        for id, order_id in self._unanswered:
            if (unit := self.units.get(id)) and unit.aboard:
                unit.abandon("it has gone aboard", order_id)
        self._unanswered = []
        if self._is_inheriting:
            self._is_inheriting = False
            self._equip_all()
        self._has_just_changed |= any(each.env.changed or each.env.outbox for each in self.groups.values())
        self._notes.keep(step, notes_of(self.groups, self._laid_round))
        for side, group in self.groups.items():
            group.env.name_of = partial(self._name_of, step)  # A restart comes here with no `advance`.
            for battery in group.state.batteries:
                if step.inbox or group.may_have_changed(battery):
                    tell_units(battery, group.env.ground, self.units)
            note_orders_fired(group.state.mission_log, self.units)
            self._reports[side].report(step, self.units)
        if step.dt and self.settings.ends_game and (group := self.groups[self.settings.side]).finished:
            results = group.state.mission_log.results
            step.end_game("; ".join(f"{each.name} {each.text}" for each in results) or "No missions")
