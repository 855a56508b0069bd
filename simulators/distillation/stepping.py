"""A battle in a game, step by step."""

import numpy as np

from ...federate import Notes, Step, UnitTable, UserError
from . import layout
from .battle import Battle
from .contacts import Contacts
from .field import Battlefield
from .field_picture import field_overlay
from .layout import Table
from .logs import LogWriter
from .orders import Orders
from .outlook import is_at_rest, quiet_steps
from .outsiders import Outsiders
from .reports import Reports
from .restarting import MAX_ROUNDS_KEPT, notes_of, take_up_notes
from .roster import Roster
from .saving import RosterNote, SavedAgent, SavedCalls, SavedLand, SavedOrders, SavedOutsiders, SavedShots
from .shots import Shots
from .undoing import put_agent_back, save_agent
from .unit_types import LandTypes
from .weather import heed_weather
from .world import World
from .wounds import Wounds

# With shots unreported, since publishing each unit that fires would cost as much as reporting them.
_STEPS_BETWEEN_STOCKTAKES = 30


class FederatedBattle:
    def __init__(self, land: LandTypes, units: UnitTable, seed: int, note: RosterNote | None) -> None:
        world, self._name = land.world, land.federate
        self.battle = Battle(world, seed, log=False)
        self._events: list[Table] = [self.battle.events]  # That have yet to be told.
        self.roster = roster = Roster(self.battle, land, units, note)
        self._outsiders = outsiders = Outsiders(roster)
        self.reports, self.wounds = Reports(roster), Wounds(roster, self._events)
        self.orders, self._contacts = Orders(roster, outsiders), Contacts(roster, outsiders)
        self._shots = Shots(roster, outsiders)
        self._notes = Notes(["flying"])
        folder = world.game.output_folder
        self._writer = LogWriter(world, folder, self._name) if folder else None
        self._layers = world.field.layers_read
        self._inherited: set[str] = set()
        self._faults_told, self._stop_told, self._steps_told = 0, False, -1

    @property
    def world(self) -> World:
        return self.battle.world

    def take_over(self, step: Step, steps: int, has_notes: bool) -> None:
        """Empty the battle, for the units of a federate that is restarted."""
        battle, roster = self.battle, self.roster
        battle.agents["health"], roster.is_as_deployed, roster.has_changed = 0, False, True
        battle.set_clock(steps)
        if has_notes:
            take_up_notes(battle, step.kept, self._name)
            self._shots.restore(SavedShots.read(step.kept["shots"], self._name))
            self._contacts.calls = SavedCalls.read(step.kept["calls"], self._name)
        self._inherited, self._stop_told = set(step.own.ids) - self._shots.shown_ids, bool(battle.stopped)
        self._shots.show_flying(step)

    def _place_newcomers(self, step: Step) -> None:
        roster, before = self.roster, self.world
        if not self._inherited:
            self._tell_events(step)  # They go by agents' numbers, which may be about to change.
        placed = roster.place_newcomers()
        if self.world is not before:
            self._contacts.grow(before)
        for unit in placed:
            self.orders.take_on(unit)

    def save_agent(self, id: str) -> SavedAgent | None:
        row = self.roster.row_of.get(id)
        return None if row is None else save_agent(self.battle, self.orders, row)

    def put_back(self, step: Step, id: str, saved: SavedAgent) -> None:
        """It is placed at once, so that an order which comes later in the step is not overwritten."""
        self._place_newcomers(step)
        put_agent_back(self.battle, self.orders, self.roster.row_of[id], saved)

    def _catch_up(self, step: Step) -> None:
        """Bring the agents into line with whatever has been done to the units."""
        roster, is_setup = self.roster, self._steps_told < 0
        self._place_newcomers(step)
        if not (roster.has_changed or is_setup):
            return
        self.reports.move()
        if step.dt or is_setup:
            roster.recount()
            self._events.append(self.battle.events)
        else:  # Nothing is decided until time runs, since the umpire may yet undo it.
            self.battle.count_teams()

    def next_event_step(self) -> float:
        quiet = 0 if self.roster.has_changed else quiet_steps(self.battle)
        return min(self.battle.steps + 1 + quiet, self.orders.next_event_step())

    def advance(self, step: Step, steps: int) -> None:
        """Fight so many of the battle's steps. Those with nothing to tell are not reported, or not even fought."""
        battle, last = self.battle, self.battle.steps + steps
        self._take_layers(step)
        self._catch_up(step)
        heed_weather(self.roster, step.time)
        self._outsiders.admit(step)
        while battle.steps < last:
            battle.advance()
            has_news = len(battle.events) or len(battle.fired) or len(battle.ended) or self.orders.hunters
            if has_news or battle.steps == last:
                self._report(step)
            self.orders.follow()
            if battle.steps + 1 < last and not self.orders.are_in_hand and is_at_rest(battle):
                battle.set_clock(int(max(battle.steps, min(last, self.next_event_step()) - 1)))

    def _report(self, step: Step) -> None:
        battle = self.battle
        self.reports.move()
        self._shots.report(step)
        self._contacts.report(step)
        if self.world.settings.report_shots:
            self.reports.stock(np.unique(battle.fired["shooter"]))
        elif battle.steps % _STEPS_BETWEEN_STOCKTAKES == 0:
            self.reports.stock(np.flatnonzero(self.roster.unit_rows != layout.NOBODY))
        if len(events := battle.events):
            self.reports.harm(events, self._shots.causes(events.compress(events["kind"] == layout.DEATH)))
            self._events.append(events)

    def conclude(self, step: Step) -> None:
        battle, roster = self.battle, self.roster
        self._catch_up(step)
        if self._inherited:
            for id in sorted(self._inherited - roster.units.keys()):
                step.remove(id)
            self._inherited.clear()
            self._events.clear()  # Its predecessor has told of them.
        self._tell_events(step)
        if roster.land.of_families:
            self.reports.scores(step)
        notes = {
            "roster": roster.note,
            "shots": self._shots.save(MAX_ROUNDS_KEPT),
            "calls": self._contacts.calls,
        }
        self._notes.keep(step, notes | notes_of(battle, len(roster.land.of_families)))
        for fault in battle.faults[self._faults_told :]:
            side = self.world.teams[battle.kit.families["team"][self.world.family_names.index(fault.family)]]
            step.log("brain_fault", f"The brain of {fault.family} is idled: {fault.reason}", side=side)
        has_stopped = battle.stopped and not self._stop_told
        if self._writer:
            if battle.steps != self._steps_told:
                self._writer.add_step(
                    battle.steps, *(battle.scene.teams[name].tolist() for name in ("alive", "health"))
                )
            if (self._writer.is_due or has_stopped) and (problem := self.flush()):
                step.log("notice", problem)
        if has_stopped:
            step.log("battle_over", f"The land battle is decided: {battle.stopped}")
            if self.world.settings.stop.ends_game:
                step.end_game(battle.stopped or "")
        self._take_as_told()

    def _take_as_told(self) -> None:
        battle = self.battle
        self._faults_told = len(battle.faults)
        self._stop_told = bool(battle.stopped)
        self._steps_told = battle.steps

    def _tell_events(self, step: Step) -> None:
        if self._writer:
            self._writer.follow(self.world)
        for events in filter(len, self._events):
            self.reports.news(step, events)
            if self._writer:
                self._writer.add_events(events, self._outsiders.name_of)
        self._events.clear()

    def show_field(self, step: Step) -> None:
        field = self.world.field
        if (field.has_terrain or self.world.settings.features) and field.terrain.is_worth_drawing:
            step.show(field_overlay(field, "Terrain"))
        for notice in field.notices:
            step.log("notice", notice)

    def _take_layers(self, step: Step) -> None:
        """Take up features that were edited in the store during the game."""
        world = self.world
        latest = {layer: world.game.layers.get(layer) for layer in self._layers}
        if all(latest[layer] is known or latest[layer] == known for layer, known in self._layers.items()):
            return
        self._layers = latest
        try:
            field = Battlefield(world.settings, world.terrain_settings, world.game, world.near)
            if field.objectives != world.field.objectives:
                raise UserError("objectives cannot change once the battle has begun.")
        except UserError as error:
            return step.log("notice", f"The edited features are ignored: {error}")
        world.field = field
        self.battle.take_ground()
        self.show_field(step)

    def flush(self) -> str | None:
        """Write out the CSV rows so far. A full disk is reported, and does not stop the game."""
        try:
            if self._writer:
                self._writer.flush()
        except OSError as error:
            return f"{self._name} could not write part of its CSV logs: {error}"
        return None

    def save(self) -> SavedLand:
        self.flush()
        return SavedLand(
            battle=self.battle.save(),
            roster=self.roster.note,
            outsiders=SavedOutsiders.model_validate(self._outsiders),
            shots=self._shots.save(),
            contacts=self._contacts.save(),
            orders=SavedOrders.model_validate(self.orders),
            needs_recount=self.roster.has_changed,
        )

    def restore(self, saved: SavedLand) -> None:
        self.battle.restore(saved.battle)
        self.roster.bind_all()
        self.roster.take_strengths()
        self.reports.show_media()
        self.roster.has_changed = saved.needs_recount
        saved.outsiders.give_to(self._outsiders)
        self._shots.restore(saved.shots)
        self._contacts.restore(saved.contacts)
        saved.orders.give_to(self.orders)
        self._events.clear()
        self._take_as_told()
