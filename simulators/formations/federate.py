"""Keeps units on the map, moves them by timetable or by order, and has them fight."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from ...federate import (
    STANDARD_ORDERS,
    Domain,
    Entity,
    Force,
    Game,
    Notes,
    Order,
    OrderKind,
    PlainMap,
    Position,
    Refusal,
    Saved,
    Step,
    Task,
    Unit,
    UnitSimulator,
    UnitType,
    named,
)
from . import battle
from .ground import Ground
from .movement import Place, follow, geodesic_m, timetabled
from .settings import FormationFigures, Stop, UnitSettings, UnitsSettings, check_settings

_CRUISING_M_PER_S: dict[Domain, float] = {"land": 8.0, "surface": 8.0, "subsurface": 5.0, "air": 150.0}
_FASTEST_M_PER_S = 100_000.0
_STRAYED_M = 1000.0
_TIMETABLE = "timetable"


class _Timetable(NamedTuple):
    force: Force
    times_s: list[float]
    positions: list[Position | None]


class _Away(Saved):
    """The health of each unit that its timetable has off the map just now."""

    health: dict[str, float]


class Units(UnitSimulator):
    Settings, Figures = UnitsSettings, FormationFigures
    settings: UnitsSettings
    step_s, longest_step_s = 10.0, 60.0

    @classmethod
    def check(cls, settings: UnitsSettings, game: Game) -> None:
        check_settings(settings, game)

    def prepare(self) -> None:
        self._timetables: dict[str, _Timetable] = {}
        for unit in self.settings.units:
            self._plain_type(unit.kind, unit.domain)
            if unit.timetable:
                self._enter_timetable(self._force(unit), unit.timetable)
        for force in super().forces:
            if stops := self._stops_of(force):
                self._enter_timetable(force, stops)
        self._away: dict[str, float] = {}
        self._notes, self._advanced_s = Notes(), 0.0
        self.entries_s = {
            time_s
            for _, times_s, positions in self._timetables.values()
            for time_s, before, position in zip(times_s[1:], positions, positions[1:], strict=False)
            if position and not before
        }

    def _stops_of(self, force: Force) -> list[Stop]:
        return self.figures_of(self.types[force.type or ""], force.figures).timetable if force.figures else []

    def _enter_timetable(self, force: Force, later: list[Stop]) -> None:
        stops = [(0.0, None)] if force.starts_s else []
        stops += [(force.starts_s, force.at), *((stop.time_s, stop.position) for stop in later)]
        figures = {key: each for key, each in force.figures.items() if key.lower() != _TIMETABLE}
        force = force.model_copy(
            update={"task": Task(action=_TIMETABLE), "starts_s": 0.0, "figures": figures}
        )
        self._timetables[force.id] = _Timetable(force, *map(list, zip(*stops, strict=True)))

    @property
    def forces(self) -> list[Force]:
        """Those with a timetable are deployed by it."""
        return [each for each in super().forces if not self._stops_of(each)]

    def _plain_type(self, kind: str, domain: Domain) -> UnitType:
        """Return the type of a unit of which nothing else is known."""
        name = f"{domain} {kind}"[:200]
        if name not in self.types:
            speeds = {"speed": _CRUISING_M_PER_S[domain], "top_speed": _FASTEST_M_PER_S}
            self.types[name] = UnitType.model_validate(
                {"name": name, "kind": kind, "domain": domain} | speeds
            )
        return self.types[name]

    @cached_property
    def _ground(self) -> Ground:
        return Ground(self.game)

    def orders_for(self, unit_type: UnitType) -> Sequence[OrderKind]:
        moves, fights = unit_type.top_speed_m_per_s, unit_type.weapons
        return (
            *super().orders_for(unit_type),
            *([STANDARD_ORDERS["attack"]] if moves and fights else []),
            *([battle.WITHDRAW] if moves and battle.massed_weapon(unit_type) else []),
        )

    def check_unit(self, force: Force, unit_type: UnitType) -> None:
        figures = self.figures_of(unit_type, force.figures)
        if stops := figures.timetable:
            times_s = [force.starts_s, *(stop.time_s for stop in stops)]
            if force.task or force.aboard or force not in super().forces:
                raise Refusal("a timetable is for one of the scenario's forces, with no task and no carrier")
            if times_s != sorted(times_s):
                raise Refusal("its timetable's times go backwards")
        if force.at and figures.keeps_to_land:
            self._ground.way(force.at, force.task.points if force.task else ())

    def type_for(self, entity: Entity) -> UnitType:
        known = self.types.get(str(entity.attributes.get("type")))
        return known or self._plain_type(entity.kind, entity.domain)

    def figures_of(self, unit_type: UnitType, own: PlainMap) -> FormationFigures:
        """Another simulator's type that is handed over is played without that simulator's figures."""
        if self.can_play(unit_type):
            return super().figures_of(unit_type, own)
        return FormationFigures(keeps_to_land=unit_type.domain == "land")

    def begin(self, step: Step) -> None:
        if "away" in step.kept:
            self._away = dict(_Away.read(step.kept["away"], self.name).health)

    def deploy(self, step: Step) -> Iterator[Force]:
        listed = {unit.id: unit for unit in self.settings.units}
        for id in listed | self._timetables:
            if id not in self._timetables:
                yield self._force(listed[id])
            elif (timetable := self._timetables[id]).positions[0]:
                yield timetable.force
            else:
                force = timetable.force
                self._away[id] = 1.0 if force.health is None else force.health
                step.count(**{self.loss_count(force.side or "neutral", self.types[force.type or ""]): 0})

    def _force(self, unit: UnitSettings) -> Force:
        keys = unit.model_dump(include={"id", "side", "alt_m", "heading_deg", "speed_m_per_s"})
        keys |= {"name": (unit.name or "")[:200] or None, "symbol": unit.sidc or None, "at": unit.position}
        return Force.model_validate(keys | {"type": self._plain_type(unit.kind, unit.domain).name})

    def obey(self, step: Step, unit: Unit, order: Order) -> None:
        if unit.task == _TIMETABLE and order.action == "speed":  # It keeps its way, but no longer its times.
            _, times_s, positions = self._timetables[unit.id]
            ahead = zip(times_s, positions, strict=True)
            unit.route = tuple(point for at_s, point in ahead if point and at_s > step.time - step.dt)
            unit.task = "go_to"
        if unit.route and unit.task == order.action:
            self._find_way(unit, unit.route)
        would_arrive = set(unit.route) == {unit.position}
        if unit.task != _TIMETABLE and not (would_arrive and self.may_be_undone):
            self._move(unit, 0.0)

    def _find_way(self, unit: Unit, points: Sequence[Position]) -> None:
        if not unit.figures.keeps_to_land:
            unit.route = tuple(points)
        elif unit.task == "patrol":  # The way to it is travelled once, and so is kept apart from its lap.
            unit.state["approach"] = self._ground.way(unit.position, points[:1])[:-1]
            unit.route = (points[0], *self._ground.way(points[0], (*points[1:], points[0]))[:-1])
        else:
            unit.route = self._ground.way(unit.position, points)

    def resupplied(self, step: Step, unit: Unit) -> None:
        """The units are the model."""

    def change(self, step: Step, unit: Unit) -> None:
        """One that the umpire has moved leaves its timetable. Moved or mended, a broken one stops falling back."""
        if unit.task == battle.WITHDRAW.action and unit.order is None and (was := step.entity(unit.id)):
            is_moved = unit.range_m((was.lon, was.lat)) > _STRAYED_M
            if is_moved or unit.health >= unit.figures.breaks_at:
                unit.finish()
        due = self._due(unit.id, step.time) if unit.task == _TIMETABLE else None
        if due and unit.range_m(due.position) > 1 + due.speed_m_per_s * self.step_s * 2:
            unit.finish()

    def _due(self, id: str, time_s: float) -> Place | None:
        return timetabled(*self._timetables[id][1:], time_s)

    def advance(self, step: Step) -> None:
        self._advanced_s = step.time
        for id, health in list(self._away.items()):
            if place := self._due(id, step.time):
                del self._away[id]
                force = self._timetables[id].force
                self.bring_on(step, force.model_copy(update={"at": place.position, "health": health}))
        for unit in self.units.living():
            found = unit.look() if unit.type.sensors else []
            is_held = bool(unit.type.weapons) and battle.fight(step, unit, found, self.types, self._fall_back)
            if unit.task == "attack":
                self._close_with_target(unit)
            if unit.task == _TIMETABLE:
                self._keep_time(step, unit)
            elif is_held:
                unit.speed_m_per_s = 0.0
            elif unit.route or unit.speed_m_per_s:
                self._move(unit, step.dt)

    def next_event_s(self) -> float:
        stops_s = (each for _, times_s, _ in self._timetables.values() for each in times_s)
        return min([super().next_event_s(), *(each for each in stops_s if each > self._advanced_s)])

    def _close_with_target(self, unit: Unit) -> None:
        if (goal := unit.quarry()) is None or (unit.route and geodesic_m(unit.route[-1], goal) <= _STRAYED_M):
            return
        is_there = not unit.route and unit.range_m(goal) <= _STRAYED_M
        if is_there and not unit.track_of(unit.order and unit.order.target):
            return unit.abandon("it cannot find the target")
        try:
            self._find_way(unit, (goal,))
        except Refusal as refusal:
            unit.abandon(str(refusal))

    def _fall_back(self, unit: Unit, goals: Sequence[Position]) -> None:
        for goal in goals:
            with suppress(Refusal):
                return self._find_way(unit, (goal,))

    def _keep_time(self, step: Step, unit: Unit) -> None:
        has_more = step.time < self._timetables[unit.id].times_s[-1]
        if place := self._due(unit.id, step.time):
            _put(unit, place)
            if not has_more:
                unit.finish()
            return
        self.take_off(step, unit)
        if has_more:
            self._away[unit.id] = unit.health

    def _move(self, unit: Unit, dt_s: float) -> None:
        approach = unit.state.get("approach") if unit.task == "patrol" else None
        repeats = unit.task == "patrol" and not approach
        place, left = follow(approach or unit.route, repeats, unit.position, unit.wanted_m_per_s, dt_s)
        _put(unit, place)
        if approach:
            unit.state["approach"] = left
        elif unit.route and not left and unit.task != "attack":
            unit.finish()
        else:
            unit.route = left

    def conclude(self, step: Step) -> None:
        if self._timetables:
            self._notes.keep(step, {"away": _Away(health=self._away)})

    def save_model(self) -> Any:
        return _Away(health=self._away).write()

    def restore_model(self, state: Any) -> None:
        self._away = dict(_Away.read(state, self.name).health)

    def save_unit(self, unit: Unit) -> PlainMap:
        """The units are the model, so an undo need not have one take up its task afresh."""
        return {}

    def restore_without_kit(self, state: Any) -> None:
        stored = "side kind domain attributes alt_m heading_deg ordered position speed_m_per_s health route"
        for id, values in state.items():
            old = named(stored, values)
            if old["position"] is None:
                self._away |= {id: old["health"]} if old["route"] is None else {}
                continue
            keys = {key: old[key] for key in ("side", "alt_m", "heading_deg")}
            keys |= {"name": old["attributes"].get("name"), "symbol": old["attributes"].get("sidc")}
            keys |= {
                "id": id,
                "at": old["position"],
                "health": min(old["health"], 1.0),
                "speed": old["ordered"],
            }
            unit = self.enrol(Force.model_validate(keys), self._plain_type(old["kind"], old["domain"]))
            unit.speed_m_per_s = old["speed_m_per_s"]
            points, repeats = old["route"] or ((), False)
            if points or old["route"] is None:
                unit.task, unit.route = "patrol" if repeats else "go_to" if points else _TIMETABLE, points
                unit.order = Order(entity=id, action=unit.task, points=points)


def _put(unit: Unit, place: Place) -> None:
    unit.lon, unit.lat = place.position
    unit.speed_m_per_s = min(place.speed_m_per_s, _FASTEST_M_PER_S)
    if place.heading_deg is not None:
        unit.heading_deg = place.heading_deg
