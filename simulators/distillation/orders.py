"""Steers agents as their units are ordered. One that is on its duty is left to its brain."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...federate import MAX_NAME_LENGTH, Order, Position, Refusal, Unit, UserError
from . import layout
from .outsiders import Outsiders
from .roster import Roster
from .routes import Router, router_for
from .state import Goal
from .world import find_quarry

_HUNTS = ("attack", "destroy")
_MOST_POINTS = 1000  # That an order may have.
_STEPS_TO_STALL = 30  # With no progress in so many, a unit is stuck.
_CROWD_RADII = 50  # One that is stuck this near its point, among others, is there.
_STEPS_TO_RETHINK = 5
_DRIFT = 0.2  # A hunter plans again when its quarry has moved by this share of the range.


class Orders:
    def __init__(self, roster: Roster, outsiders: Outsiders) -> None:
        self._roster, self._outsiders, self._battle = roster, outsiders, roster.battle
        # By agent with a task: how far off its point was at the last check.
        self.gaps: dict[int, float] = {}
        self.hunters: dict[int, float] = {}  # By agent: until when it stands, having fired on its quarry.

    @property
    def are_in_hand(self) -> bool:
        return bool(self.gaps or self.hunters)

    def next_event_step(self) -> float:
        """Return the first step at which a task could end, other than by arriving."""
        next_check = (self._battle.steps // _STEPS_TO_STALL + 1) * _STEPS_TO_STALL
        return 0 if self.hunters else next_check if self.gaps else math.inf

    def _router(self, unit: Unit) -> Router:
        media = self._roster.land.family(unit.type, unit.own_figures).agent.media
        return router_for(self._battle.field, media)

    def _way(self, unit: Unit, places: Sequence[Position]) -> tuple[Position, ...]:
        """Return the places after the first, with the corners that lie between them."""
        field, router, way = self._battle.field, self._router(unit), list[Position]()
        for start, end in pairwise(places):
            corners = router.corners(field.local(start), field.local(end))
            way += [*(corners and field.mapped(corners)), end]
        return tuple(way)

    def obey(self, unit: Unit, order: Order, rng: np.random.Generator) -> None:
        here, points, router = self._battle.field.local(unit.position), list(order.points), self._router(unit)
        if order.action == "patrol" and len(points) > 2:
            points = self._battle.field.mapped(router.stops_within(here, points, rng))
        elif order.action != "attack":
            router.check_points(here, points)
        if order.action in ("go_to", "patrol"):
            loops = order.action == "patrol"
            approach = self._way(unit, [unit.position, points[0]])
            route = approach + self._way(unit, [*points, *points[:loops]])
            if len(route) > _MOST_POINTS + loops:
                raise Refusal(f"its way would have over {_MOST_POINTS:,} points")
            unit.route = route[:-1] if loops else route
            unit.state["approach"] = len(approach) - 1 if loops else 0
        elif order.action in _HUNTS:
            self._check_quarry(unit, order)
            unit.route = self._way(unit, [unit.position, *points]) if unit.type.top_speed_m_per_s else ()
        if not unit.state.get("approach"):
            unit.state.pop("approach")
        self.name_task(unit)
        if (row := self._roster.row_of.get(unit.id)) is not None:
            kind = unit.repertoire.kind_of(order.action)
            self._limit(unit, row)
            if kind and kind.aspect == "task":
                self._steer(unit, row)

    def name_task(self, unit: Unit) -> None:
        """An agent of the settings' families may be on the move with no order in hand."""
        is_left_to_brain = unit.is_on_duty and not unit.order and unit.type.top_speed_m_per_s
        if is_left_to_brain and self._roster.land.family_number(unit.type) is not None:
            unit.task = "own_plan"

    def take_on(self, unit: Unit) -> None:
        """Set a unit that has just been placed to its task. One that a commander has given a goal keeps that."""
        row = self._roster.row_of[unit.id]
        self._limit(unit, row)
        is_own = row < self._roster.land.world.fighters and not self._battle.agents["steered"][row]
        if unit.order or not (unit.is_on_duty and is_own):
            self._steer(unit, row)

    def _limit(self, unit: Unit, row: int) -> None:
        agent, is_free = self._battle.agents[row], unit.wanted_m_per_s >= unit.type.top_speed_m_per_s
        agent["speed_limit"] = np.inf if is_free else unit.wanted_m_per_s / self._battle.world.m_per_s
        agent["holds_fire"] = not unit.weapons_free

    def _steer(self, unit: Unit, row: int) -> None:
        battle, agent = self._battle, self._battle.agents[row]
        self.gaps.pop(row, None)
        self.hunters.pop(row, None)
        if unit.is_on_duty and not unit.order:
            battle.assign(row, battle.world.goals[agent["family"]])
            agent["offered_order"] = 0  # Its commander's goal is offered to it again.
            return
        kind, target = layout.REACH, layout.NOBODY
        if unit.order and unit.task in _HUNTS:
            self.hunters[row] = 0.0
            kind, target = self._mission(unit, unit.order)
        if unit.route:
            self.gaps[row] = math.inf
        x, y = self._battle.field.local(unit.route[0]) if unit.route else (agent["x"], agent["y"])
        within = max(4 * agent["radius"], battle.kit.families["top_speed"][agent["family"]] * battle.dt / 2)
        battle.assign(row, Goal(kind, target, x, y, within))
        agent["steered"] = not (unit.is_on_duty and unit.figures.behaviour and unit.task not in _HUNTS)

    def follow(self) -> None:
        """After a step, take each unit on to its next point, or to the end of its task."""
        if not self.are_in_hand:
            return
        agents, is_in = self._battle.agents, self._roster.unit_rows != layout.NOBODY
        rows = np.sort(np.fromiter(self.gaps, np.intp, len(self.gaps)))
        is_check = self._battle.steps % _STEPS_TO_STALL == 0
        for row in (rows if is_check else rows[agents["arrived"][rows]]).tolist():
            if is_in[row] and agents["health"][row] > 0:
                self._march(self._roster.unit_at(row), row)
            else:
                del self.gaps[row]
        for row in sorted(self.hunters):
            if is_in[row] and agents["health"][row] > 0:
                self._pursue(self._roster.unit_at(row), row)
            else:
                del self.hunters[row]

    def _march(self, unit: Unit, row: int) -> None:
        agent = self._battle.agents[row]
        gap = math.hypot(agent["goal_x"] - agent["x"], agent["goal_y"] - agent["y"])
        if not agent["arrived"]:
            is_trying = agent["steered"] and agent["speed_limit"] > 0
            is_stuck, self.gaps[row] = is_trying and gap >= self.gaps[row], gap if is_trying else math.inf
            if not is_stuck:
                return
            if gap > _CROWD_RADII * agent["radius"]:
                return self._give_up(unit, row, "its way is blocked")
        approach = unit.state.pop("approach", 0)  # Corners before a patrol, which are passed only once.
        if approach > 1:
            unit.state["approach"] = approach - 1
        comes_round_again = unit.task == "patrol" and not approach
        unit.route = unit.route[1:] + (unit.route[:1] if comes_round_again else ())
        if unit.route or unit.task in _HUNTS:
            return self._steer(unit, row)
        unit.finish()
        del self.gaps[row]  # It keeps its goal, and so comes to rest on the very point if it can.
        if not agent["arrived"]:
            agent["goal_x"], agent["goal_y"] = agent["x"], agent["y"]

    def _give_up(self, unit: Unit, row: int, why: str) -> None:
        if not (unit.order and unit.order.id):
            unit.log("task_abandoned", f"{unit.name} cannot go on with {unit.task}: {why}")
        unit.abandon(why)
        self._steer(unit, row)

    def _pursue(self, unit: Unit, row: int) -> None:
        battle, agent, order = self._battle, self._battle.agents[row], unit.order
        assert order
        kind, target = self._mission(unit, order)
        agent["mission_target"] = target
        place = unit.quarry()
        if (kind == layout.DESTROY_OBJECTIVE and battle.scene.agents["health"][target] <= 0) or (
            kind == layout.DESTROY_FAMILY and not battle.scene.progress["alive"][target]
        ):
            unit.finish()
        if not unit.order:
            return self._steer(unit, row)
        try:
            self._check_quarry(unit, order, is_under_way=True)
            if order.target:
                if not unit.route and not unit.track_of(order.target):
                    raise Refusal("the target is lost")
            elif battle.steps % _STEPS_TO_RETHINK == 0 and not (order.points and unit.route):
                place = min(self._whereabouts(unit, kind, target), key=unit.range_m, default=None)
        except Refusal as refusal:
            return self._give_up(unit, row, str(refusal))
        aimed_at = battle.fired["target"][battle.fired["shooter"] == row]
        by = {layout.DESTROY_TEAM: "team", layout.DESTROY_FAMILY: "family"}.get(kind)
        if target in (battle.scene.agents[by][aimed_at[aimed_at >= 0]] if by else aimed_at):
            self.hunters[row] = float(battle.knowledge.arms["ready_at"][row].max()) + battle.dt
        if unit.weapons_free or order.target:
            unit.go_back()
        else:
            unit.break_off("its weapons are held")
        if battle.time < self.hunters[row] or unit.broken_off:
            agent["goal_x"], agent["goal_y"] = agent["x"], agent["y"]
            self.gaps.pop(row, None)
        elif place and unit.type.top_speed_m_per_s and self._is_astray(unit, row, place):
            unit.route = self._way(unit, [unit.position, place])
            self._steer(unit, row)
        elif unit.route and row not in self.gaps:
            self._steer(unit, row)

    def _is_astray(self, unit: Unit, row: int, place: Position) -> bool:
        field = self._battle.field
        here, there = field.local(unit.position), field.local(place)
        miss = math.dist(field.local(unit.route[-1]) if unit.route else here, there)
        return miss > max(_DRIFT * math.dist(here, there), self._battle.agents["goal_within"][row])

    def _mission(self, unit: Unit, order: Order) -> tuple[int, int]:
        if order.action == "attack":
            return layout.DESTROY_AGENT, self._outsiders.agent_of(order.target or "")
        return find_quarry(self._battle.world, _text_of(order), self._battle.world.teams, ())

    def _whereabouts(self, unit: Unit, kind: int, target: int) -> list[Position]:
        """A player watches where a hunter goes, so it knows only what its side has been told."""
        agents = self._battle.scene.agents
        if kind == layout.DESTROY_OBJECTIVE:  # Objectives are drawn on every side's map.
            return self._battle.field.mapped([agents[["x", "y"]][target].tolist()])
        is_family = kind == layout.DESTROY_FAMILY
        return [
            (contact.lon, contact.lat)
            for _, contact in self._roster.units.tracks.of(unit.side).values()
            if (row := self._outsiders.agent_of(contact.target)) != layout.NOBODY
            and agents["family" if is_family else "team"][row] == target
            and (contact.target_kind or not is_family)
        ]

    def _is_enemy(self, side: str, other: str) -> bool:
        world = self._battle.world
        if side in world.teams and other in world.teams:
            relation = self._battle.kit.relations[world.teams.index(side), world.teams.index(other)]
            return relation == layout.ENEMY
        return world.game.hostile(side, other)

    def _check_quarry(self, unit: Unit, order: Order, is_under_way: bool = False) -> None:
        """Refuse what a unit cannot hunt, by what its side knows."""
        loaded = [each for name, each in unit.type.weapons.items() if unit.stores.get(name, 1)]
        if unit.type.weapons and not loaded:
            raise Refusal("it has no rounds left")
        if order.action == "destroy":
            return self._check_named(unit, order, is_under_way)
        sighting = unit.track_of(order.target)
        if not (sighting or order.points):
            raise Refusal("its side has no track of the target")
        place = order.points[0] if order.points else unit.position
        if sighting:
            contact = sighting.contact
            place = contact.lon, contact.lat
            if contact.target_side and not self._is_enemy(unit.side, contact.target_side):
                raise Refusal("the target is not hostile")
            if not (loaded := [each for each in loaded if contact.domain in (None, *each.attacks)]):
                raise Refusal("it has no weapon for such a target")
        if not unit.type.top_speed_m_per_s and unit.range_m(place) > max(each.range_m for each in loaded):
            raise Refusal("the target is out of its range")

    def _check_named(self, unit: Unit, order: Order, is_under_way: bool) -> None:
        world, name = self._battle.world, _text_of(order)
        if not name:
            raise Refusal("give the name of a team, family or objective as its text")
        # A right guess at the name of an unseen family must get the same answer as a wrong one.
        unknown = Refusal(f"it knows of no enemy team, family or objective {name!r}")
        try:
            kind, target = self._mission(unit, order)
        except UserError:
            raise unknown from None
        if kind == layout.DESTROY_OBJECTIVE:
            if world.field.objectives[target - world.fighters].health is None:
                raise Refusal(f"{name} cannot be destroyed")
            return
        is_family = kind == layout.DESTROY_FAMILY
        team = world.kit.families["team"][target] if is_family else target
        if not self._is_enemy(unit.side, world.teams[team]):
            raise Refusal("the target is not hostile") if is_under_way else unknown
        if is_family and not (is_under_way or self._whereabouts(unit, kind, target)):
            raise unknown


def _text_of(order: Order) -> str:
    return str(order.details.get("text") or order.details.get("target") or "")[:MAX_NAME_LENGTH]
