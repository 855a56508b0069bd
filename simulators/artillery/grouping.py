"""A federate's ground, and its group of batteries for each side: made, found and saved."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from ...federate import Notes, Overlay, Position, Step, Unit, UnitSimulator, UserError
from ..terrain import TerrainSettings, follows_units, shaded_overlay
from . import deployment
from .autonomy import Autonomy
from .battery import Battery
from .checking import listed_batteries, load_doctrine
from .convoy import Vehicle
from .deployment import PART_TYPES, force_of, gear_of, listed_type_name
from .environment import Environment, Given
from .ground import Ground
from .group import Group
from .reports import Reports, pass_orders_on, tell_units
from .restarting import from_notes
from .rockets import Rocket
from .saving import SavedArtillery, from_release_1
from .settings import ArtillerySettings, BatterySettings
from .siting import lay_ground
from .state import GroupState

_STRAY_CEPS = 4  # No rocket lands further than this from its aim, to speak of.
_picture = lru_cache(maxsize=1)(shaded_overlay)  # The games of a batch share their ground.


class Groups(UnitSimulator):
    plays = "artillery"
    settings: ArtillerySettings

    _laid_round: Sequence[Position] = ()  # The first unit's place, if nothing else says where the ground is.
    _is_inheriting = False

    @cached_property
    def _listed(self) -> dict[str, BatterySettings]:
        return listed_batteries(self.settings, self.game, self.name)

    @cached_property
    def _ground(self) -> Ground:
        places = [each.at for each in self.forces if each.at]
        return lay_ground(self.settings, self.game, places or self._laid_round)

    @cached_property
    def _waits_for_a_unit(self) -> bool:
        """Whether only the first unit to come can say where the ground is to be."""
        terrain = self.settings.terrain
        is_placed = terrain.whole_area or terrain.centre or terrain.file
        is_loose = follows_units(terrain, self.game.area) or not is_placed
        return is_loose and not (self._listed or self.forces or self.settings.missions)

    def prepare(self) -> None:
        from ..terrain.paths import compile_search  # Checking a scenario need not load the compiler.

        has_joined_by_hand = self.game.forces is not None and "terrain" not in self.settings.model_fields_set
        if has_joined_by_hand:
            self.settings = self.settings.model_copy(update={"terrain": TerrainSettings(whole_area=True)})
        self._doctrine = load_doctrine(self.settings, self.game, self.name)
        self.types.update(deployment.types_in(self.settings, self._listed))
        compile_search()
        if not self._waits_for_a_unit:
            self._ground.route([(0.0, 0.0), (0.0, 0.0)])
        self._forget_groups()

    def _forget_groups(self) -> None:
        self.groups: dict[str, Group] = {}  # By side.
        self._reports: dict[str, Reports] = {}
        self._notes = Notes()
        self._has_just_changed = True  # Scripts may then have more to do at once.
        self._unanswered: list[Given] = []  # The orders of those that have left the model in this step.
        self._handed_on: dict[str, int] = {}  # How many rockets a battery had fired for its last owner.

    def _open_group(self, side: str, saved: GroupState | None = None) -> Group:
        # Each step brings the game's own generator.
        env = Environment(self.settings, side, self._ground.for_another_side(), np.random.default_rng(0))
        group = self.groups[side] = Group(self.name, saved or GroupState(), env, self._doctrine)
        self._reports[side] = Reports(group, resumed=saved is not None)
        return group

    def _reopen(self, saved: SavedArtillery) -> None:
        self._forget_groups()
        self._laid_round = saved.laid_round
        for side, state in saved.groups.items():
            self._open_group(side, state)

    def _group(self, step: Step, side: str) -> Group:
        if not self.groups and self._ground.terrain.is_worth_drawing:
            step.show(self._ground_picture(side))
        group = self.groups.get(side) or self._open_group(side)
        group.env.time_s, group.env.step_s, group.env.rng = step.time, self.step_s, step.rng
        group.env.name_of = partial(self._name_of, step)
        return group

    def _name_of(self, step: Step, id: str) -> str:
        if unit := self.units.get(id):
            return unit.name
        return str(entity.attributes.get("name") or id) if (entity := step.entity(id)) else id

    def _ground_picture(self, side: str) -> Overlay:
        """Ground that is cut to fit the batteries would show their enemy where they are."""
        terrain, picture = self.settings.terrain, _picture(self._ground.terrain)
        if terrain.whole_area or (terrain.centre and terrain.size_m):
            return picture
        sides = {each.side for each in self.forces} | {self.settings.side if self._listed else side}
        return picture.model_copy(update={"public": False, "side": side if sides == {side} else None})

    def _batteries(self) -> list[tuple[Group, Battery]]:
        return [(group, battery) for group in self.groups.values() for battery in group.state.batteries]

    def _rockets(self) -> list[Rocket]:
        return [rocket for group in self.groups.values() for rocket in group.env.rockets]

    def _find(self, id: str) -> tuple[Group, Autonomy, Vehicle] | None:
        """Return the vehicle that a unit is, with its battery. One that is a whole battery is its command vehicle."""
        is_part = id in self.units and self.units[id].type.name in PART_TYPES.values()
        for group in self.groups.values():
            for autonomy in group.batteries.values():
                vehicles = autonomy.battery.vehicles
                for vehicle in vehicles[1:] if is_part else vehicles[:1]:
                    if vehicle.id == id:
                        return group, autonomy, vehicle
        return None

    def begin(self, step: Step) -> None:
        self._is_inheriting = "sides" in step.kept
        if self._is_inheriting:
            self._reopen(from_notes(step.kept, self.name))
        elif self._listed or self.settings.missions:
            self._group(step, self.settings.side)
        in_flight = {rocket.id for rocket in self._rockets()}
        for entity in step.own:
            if entity.kind == "rocket" and entity.id not in in_flight:
                step.remove(entity.id)

    def _equip(self, battery: Battery, unit: Unit) -> None:
        is_listed = unit.id in self._listed and unit.type.name == listed_type_name(unit.id)
        gear = battery.gear = gear_of(unit.type, unit.figures, is_listed)
        if is_listed:
            battery.gear = gear._replace(drills=self.settings.drills)
        # Its next rockets must not take the ids of any that it still has in flight.
        flying = [int(each.id.rpartition("-")[2]) for each in self._rockets() if each.battery == unit.id]
        battery.rockets_fired, rockets = max([battery.rockets_fired, *flying]), gear.rockets
        furthest_m = rockets.max_range_m * (1 + _STRAY_CEPS * rockets.dispersion) + rockets.blast_radius_m
        self.reach_m = max(self.reach_m, furthest_m)
        if any(not {"land", "surface"}.issuperset(each.detects) for each in unit.type.sensors.values()):
            self.domains = None

    def _equip_all(self) -> None:
        for _, battery in self._batteries():
            if battery.name in self.units:
                self._equip(battery, self.units[battery.name])

    def save_model(self) -> Any:
        groups = {side: group.state for side, group in self.groups.items()}
        return SavedArtillery(groups=groups, laid_round=list(self._laid_round)).write()

    def restore_model(self, state: Any) -> None:
        self._reopen(SavedArtillery.read(state, self.name))
        self._equip_all()
        for _, battery in self._batteries():
            pass_orders_on(battery, self.units)

    def restore_without_kit(self, state: Any) -> None:
        if not isinstance(state, dict) or "group" not in state:
            super().restore_without_kit(state)
        saved, side = from_release_1(state, self.settings, self.name), self.settings.side
        if [each.name for each in saved.groups[side].batteries] != list(self._listed):
            raise UserError(f"{self.name} was saved with other batteries. Resume it with those it had.")
        self._reopen(saved)
        for group, battery in self._batteries():
            for vehicle in battery.vehicles:
                unit = self.enrol(force_of(battery, vehicle, side, self._ground))
                unit.alt_m = self._ground.height_m(vehicle.at)
            self._equip(battery, self.units[battery.name])
            tell_units(battery, group.env.ground, self.units)
