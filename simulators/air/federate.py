"""The air simulator as a federate."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...federate import (
    Detonation,
    Entity,
    Fire,
    Force,
    Game,
    Message,
    Order,
    OrderKind,
    PlainMap,
    Refusal,
    Repertoire,
    Step,
    Unit,
    UnitSimulator,
    UnitType,
    UserError,
)
from . import first_format, orders, reports
from .briefing import NO_FIGHT, radar_for
from .checking import check_aircraft, check_settings, slowest_m_per_s
from .deployment import (
    AIR_TO_AIR,
    ANTI_SHIP,
    flight_forces,
    flight_type,
    named_flights,
    rule_files_of,
    rule_names,
)
from .panel import PilotPanels
from .rule_files import MIXED, TACTICS, RuleBase, bundled_name, load_rules
from .saving import SavedAir, SavedPilot
from .scripting import draw_script
from .settings import MAX_AIRCRAFT, AirFigures, AirSettings, Flight
from .sky import Sky
from .state import NOBODY, TICK_S, Radar
from .undoing import put_pilots_back, save_pilot

_OTHER_FLIGHTS = "was saved with other flights or rules. Resume it with those it had."


class Air(UnitSimulator):
    Settings = AirSettings
    Figures = AirFigures
    settings: AirSettings
    step_s, longest_step_s = TICK_S, 60.0
    domains = ("air", "surface")
    settles_own_shots = True

    @classmethod
    def check(cls, settings: AirSettings, game: Game) -> None:
        check_settings(settings, game)

    @cached_property
    def _flights(self) -> dict[str, Flight]:
        return named_flights(self.settings.flights_in(self.game), self.name)

    @cached_property
    def _files(self) -> dict[str, Path]:
        return rule_files_of(self.settings, self._flights)

    def prepare(self) -> None:
        from .kernels.fight import advance

        self._fly = advance
        advance(NO_FIGHT, np.random.default_rng(0), 0.0, ticks=0)  # Compiles it.
        self._bases = {name: load_rules(path) for name, path in self._files.items()}
        self.report_every_s = self.settings.report_every_s
        if not self._flights:  # Its first aircraft may be placed on a base, which it must see by then.
            self.domains = None
        for name, flight in self._flights.items():
            unit_type = flight_type(name, flight)
            self.types[unit_type.name], self.reach_m = unit_type, max(self.reach_m, unit_type.reach_m)

    def _base(self, name: str) -> RuleBase:
        if name not in self._bases:
            if not (bundled := bundled_name(name)):
                raise UserError(f"{self.name} {_OTHER_FLIGHTS}")
            self._bases[name] = load_rules(bundled)
        return self._bases[name]

    def _open_sky(self) -> None:
        self.sky = Sky(self.units, lambda unit: self._base(unit.state.get("tactic") or unit.figures.rules))
        self._panels = PilotPanels()
        self._launches: dict[int, reports.Launch] = {}  # By the missile's serial.
        self._late: list[Force] = []  # From an old checkpoint, until there is a step to bring them on in.
        self._returning: dict[str, SavedPilot] = {}  # By an undo, until they have rows.
        self._decided = False

    def begin(self, step: Step) -> None:
        self._open_sky()
        self._decided = bool(step.kept.get("decided"))
        reports.lose_inherited_missiles(step)
        for side in dict.fromkeys(each.side for each in (*self._flights.values(), *self.forces)):
            self._start_counts(step, side or "neutral")

    @staticmethod
    def _start_counts(step: Step, side: str) -> None:
        step.count(**{f"{side}_air_missiles_fired": 0, f"{side}_air_missile_hits": 0})

    def deploy(self, step: Step) -> list[Force]:
        mixes = [flight.rules == [MIXED] for flight in self._flights.values()]
        return list(self._listed([int(step.rng.integers(len(TACTICS))) if each else 0 for each in mixes]))

    def _listed(self, tactics: Sequence[int]) -> Iterator[Force]:
        """Return the aircraft of the settings. ``tactics`` has the choice of each flight that mixes them."""
        for (name, flight), tactic in zip(self._flights.items(), tactics, strict=True):
            rules = [TACTICS[tactic]] if flight.rules == [MIXED] else rule_names(name, flight)
            forces = flight_forces(name, flight, self.game, self._base(rules[0]).reverse_route)
            for force, own in zip(forces, rules + rules[-1:] * flight.size, strict=False):
                yield force.model_copy(update={"figures": {"rules": own}})

    def loss_count(self, side: str, unit_type: UnitType) -> str:
        return f"{side}_aircraft_losses"

    def orders_for(self, unit_type: UnitType) -> Sequence[OrderKind]:
        return (*super().orders_for(unit_type), *([orders.ATTACK] if unit_type.weapons else []))

    def repertoire_for(self, unit_type: UnitType) -> Repertoire:
        usual = super().repertoire_for(unit_type)
        return usual.model_copy(update={"slowest_m_per_s": slowest_m_per_s(unit_type)})

    def check_unit(self, force: Force, unit_type: UnitType) -> None:
        check_aircraft(force, unit_type, self.figures_of(unit_type, force.figures), self._files)

    def type_for(self, entity: Entity) -> UnitType:
        """An aircraft of another federate's ``flights`` has a type that is known only there. It keeps its load."""
        name, load = entity.attributes.get("type"), entity.attributes.get("ammunition", {})
        if not (isinstance(name, str) and name.endswith(" aircraft")) or name in self.types:
            return super().type_for(entity)
        try:
            counts = {"missiles": AIR_TO_AIR, "anti_ship": ANTI_SHIP}
            flight = Flight.model_validate(
                {key: {"count": load.get(each, (0, 0))[1]} for key, each in counts.items()}
            )
        except (AttributeError, LookupError, TypeError, ValueError):
            return super().type_for(entity)
        return flight_type(name.removesuffix(" aircraft"), flight)

    def add(self, step: Step, unit: Unit) -> None:
        sky, state = self.sky, unit.state
        self._check_room()
        if "flight" not in state:
            orders.join_flight(unit, sky.living())
        if bundled_name(unit.figures.rules) == MIXED and "tactic" not in state:
            chosen = (each.state["tactic"] for each in sky.flight_of(unit) if "tactic" in each.state)
            state["tactic"] = next(chosen, None) or TACTICS[int(step.rng.integers(len(TACTICS)))]
        base = sky.base_of(unit)
        if "script" not in state and not base.script and base.weighted:
            draw_script(rules := base.table.copy(), base.draw, step.rng)
            state["script"] = tuple(base.rules[index].name for index in np.flatnonzero(rules["in_script"]))
        fell_from_m = state.pop("alt_m")
        unit.alt_m, unit.speed_m_per_s = unit.alt_m or fell_from_m or 0.0, unit.wanted_m_per_s
        sky.row_of[unit.id], sky.is_stale = NOBODY, True
        self._fit_out(unit)
        sky.describe(unit, NOBODY, Radar.SEARCH, 0.0)
        self._start_counts(step, unit.side)

    def _check_room(self) -> None:
        if len(self.sky.row_of) >= MAX_AIRCRAFT:
            raise Refusal(f"{self.name} has its limit of {MAX_AIRCRAFT} aircraft in flight")

    def save_unit(self, unit: Unit) -> PlainMap | None:
        if self.sky.row_of.get(unit.id, NOBODY) == NOBODY:
            return None
        return save_pilot(self.sky, unit.id, self._launches).write()

    def restore_unit(self, step: Step, unit: Unit, state: PlainMap) -> None:
        self._check_room()
        self.sky.row_of[unit.id], self._returning[unit.id] = NOBODY, SavedPilot.read(state, self.name)
        self._take_up(step, unit)

    def _refresh(self) -> None:
        self.sky.refresh(self.game, self.settings.duel)
        if self._returning:
            put_pilots_back(self.sky, self._returning, self._launches)
            self._returning = {}
            self.sky.refresh(self.game, self.settings.duel)

    def _fit_out(self, unit: Unit) -> None:
        """Set what follows from its type and its place in its flight."""
        if "radar_range_m" not in unit.attributes:
            radars = (radar_for(unit.type, domain) for domain in ("air", "surface"))
            unit.attributes["radar_range_m"] = max((each.range_m for each in radars if each), default=0.0)
        if not all({"air", "surface"}.issuperset(each.detects) for each in unit.type.sensors.values()):
            self.domains = None
        usual = tuple(each for each in unit.repertoire.orders if each != orders.REJOIN)
        kinds = (*usual, orders.REJOIN) if unit.state["place"] else usual
        if kinds != unit.repertoire.orders:
            unit.repertoire = unit.repertoire.model_copy(update={"orders": kinds})

    def remove(self, step: Step, unit: Unit) -> None:
        del self.sky.row_of[unit.id]
        self._returning.pop(unit.id, None)
        self.sky.is_stale = True
        if unit.health <= 0:
            unit.state["alt_m"], unit.alt_m = unit.alt_m, 0.0
        for key in ("flight", "orbit"):
            unit.state.pop(key)
        unit.attributes.clear()

    def change(self, step: Step, unit: Unit) -> None:
        sky, row = self.sky, self.sky.row_of[unit.id]
        if row == NOBODY or tuple(sky.fight.bodies[["lon", "lat"]][row].tolist()) != unit.position:
            unit.state["orbit"] = None
        self._take_up(step, unit)

    def _take_up(self, step: Step, unit: Unit) -> None:
        sky = self.sky
        if any((mate.side, mate.parent) != (unit.side, unit.parent) for mate in sky.flight_of(unit)):
            orders.join_flight(unit, [each for each in sky.living() if each is not unit])
        sky.is_stale = True
        self._fit_out(unit)
        self._start_counts(step, unit.side)

    def sides_changed(self, step: Step) -> None:
        self.sky.is_stale = True

    def obey(self, step: Step, unit: Unit, order: Order) -> None:
        target = self.units.get(order.target or "") or step.entity(order.target or "")
        if target and target.side == unit.side:
            raise Refusal("the target is on its own side")
        orders.obey(unit, order, self.sky.flight_of(unit))
        self.sky.is_stale = True

    def has_settled(self, detonation: Detonation) -> bool:
        return detonation.munition is not None

    def damaged(self, step: Step, unit: Unit, detonation: Detonation) -> None:
        self.sky.is_stale = True

    def hear(self, step: Step, message: Message) -> None:
        body, outsiders = message.body, self.sky.outsiders
        if isinstance(body, Fire) and body.target in self.sky.row_of and message.sender != self.name:
            outsiders.hear(step, body)
        elif isinstance(body, Detonation):
            outsiders.shots.pop(body.munition or body.shooter, None)

    def advance(self, step: Step) -> None:
        sky, duel = self.sky, None if self._decided else self.settings.duel
        self._refresh()
        start_s = step.time - step.dt
        to_come = duel is not None and any(
            each.starts_s > start_s and self.game.hostile(duel.side, each.side or "neutral")
            for each in (*self._flights.values(), *self.forces)
        )
        if len(sky.fight.pilots):
            sky.look_round(step, self.game)
            status_before, ticks = sky.fight.missiles["status"].copy(), math.ceil(step.dt / TICK_S)
            self._fly(sky.fight, step.rng, start_s, ticks, step.dt / ticks, duel=bool(duel and not to_come))
            sky.tell_units()
            reports.report_contacts(step, sky, self.game.seed)
            reports.report_missiles(step, sky, status_before, self._launches)
        sky.use_other_sensors()
        if duel:
            self._judge(step, duel.side, duel.time_limit_s, to_come)

    def next_event_s(self) -> float:
        return 0.0 if self._launches or self.settings.duel else super().next_event_s()

    def _judge(self, step: Step, side: str, time_limit_s: float, enemies_to_come: bool) -> None:
        won = False
        if any(each.side == side and each.health <= 0 for each in self.units.values()):
            ending = "lost: one of its aircraft was shot down"
        elif not (enemies_to_come or any(self.game.hostile(side, each.side) for each in self.units.living())):
            won, ending = True, "won: its enemy was shot down"
        elif step.time >= time_limit_s:
            ending = "lost: time ran out"
        else:
            return
        self._decided = True
        step.keep(decided=True)
        step.score(**{f"{side}_won": int(won), "duration_s": step.time})
        step.end_game(f"{side} {ending}")

    def conclude(self, step: Step) -> None:
        while self._late:
            self.bring_on(step, self._late.pop(0))
        self._refresh()
        self.sky.show_missiles()
        self._panels.show(step, self.sky)

    def save_model(self) -> Any:
        sky = self.sky
        self._refresh()
        return SavedAir(
            roster=list(sky.row_of),
            tables=SavedAir.tables_of(sky.fight),
            points=sky.fight.points.tolist(),
            outsider_slots=sky.outsiders.slot_of,
            shots=sky.outsiders.shots,
            launches=list(self._launches.items()),
            late=self._late,
            decided=self._decided,
        ).write()

    def restore_model(self, state: Any) -> None:
        self._open_sky()
        saved, sky = SavedAir.read(state, self.name), self.sky
        sky.row_of = {id: row for row, id in enumerate(saved.roster)}
        sky.roster = sky.living()
        sky.fight = saved.fight(list(map(sky.script_of, sky.roster)))
        sky.outsiders.slot_of, sky.outsiders.shots = saved.outsider_slots, saved.shots
        self._launches, self._late, self._decided = dict(saved.launches), saved.late, saved.decided
        for unit, pilot in zip(sky.roster, sky.fight.pilots, strict=False):
            if pilot["rule"] >= len(sky.base_of(unit).rules):  # Its file has been edited since.
                pilot["rule"] = NOBODY
            self._fit_out(unit)

    def restore_without_kit(self, state: Any) -> None:
        self._open_sky()
        flights = self._flights.values()
        sizes = [each.size * (len(TACTICS) if each.rules == [MIXED] else 1) for each in flights]
        if not isinstance(state, dict) or list(map(len, state.get("crews", ()))) != sizes:
            raise UserError(f"{self.name} {_OTHER_FLIGHTS}")
        forces = list(self._listed(state["choices"]))
        self._late, self._launches = first_format.restore(state, forces, self.enrol, self.sky)
        self._decided = state["decided"]
        for unit in self.sky.living():
            self._fit_out(unit)
