"""One side's batteries under one commander, stepped through simulated time."""

import hashlib
import math
from contextlib import suppress
from dataclasses import dataclass, replace

from ...federate import Detonation, Order, Point, Refusal
from . import orders
from .autonomy import Autonomy, Control
from .battery import Battery
from .calls import Calls
from .commands import Commands
from .environment import Environment, Given
from .firing import fly_rockets, why_unable
from .ground import around
from .language.program import Library
from .missions import FireDirection, Mission
from .settings import MAX_BATTERIES
from .solutions import Deed
from .state import GroupState
from .tasking import give_mission

THREAT_RADIUS_M = 1000.0


@dataclass
class Doctrine:
    library: Library
    own_scripts: dict[str, str]  # By battery, for its missions.
    usual_script: str
    stand_by: str | None

    @property
    def fingerprint(self) -> str:
        """Changes with any edit that would make a saved place in a script mean something else."""
        lines = [(file, [each.text for each in script.instructions]) for file, script in self.library.items()]
        return hashlib.sha256(repr(sorted(lines)).encode()).hexdigest()


class Group:
    def __init__(self, name: str, state: GroupState, env: Environment, doctrine: Doctrine) -> None:
        self.state = state
        self.env = env
        self.doctrine = doctrine
        for index in state.known_mud:
            if index < len(env.ground.mud):
                env.ground.learn_of_mud(index)
        env.rockets, state.known_mud = state.rockets, env.ground.known_mud
        self.batteries: dict[str, Autonomy] = {}
        self._working: set[str] = set()  # As the last step began.
        self.direction = FireDirection(state.mission_log, env, self.batteries, name)
        self.calls = Calls(self.direction)
        self._take_command()
        if state.doctrine not in ("", doctrine.fingerprint):
            for autonomy in self.batteries.values():
                self.start_scripts_again(autonomy)
        state.doctrine = doctrine.fingerprint

    def _take_command(self) -> None:
        """Give each of the state's batteries its `Autonomy`, in their order."""
        state, had = self.state, dict(self.batteries)
        self.batteries.clear()
        for battery, control in zip(state.batteries, state.controls, strict=True):
            self.batteries[battery.name] = had.get(battery.name) or Autonomy(
                control, Commands(battery, self.env), self.doctrine.library, state.solutions
            )
        self.env.changed = True

    def enlist(self, battery: Battery, control: Control, place: int = MAX_BATTERIES) -> Autonomy:
        self.state.batteries.insert(place, battery)
        self.state.controls.insert(place, control)
        self._take_command()
        return self.batteries[battery.name]

    def dismiss(self, name: str, why: str) -> list[Given]:
        """Its rockets in flight go on, and its missions fail. Return the orders that it leaves unanswered."""
        autonomy, index = self.batteries[name], list(self.batteries).index(name)
        battery = autonomy.battery
        # The hub may have ended its orders. A late answer would end one that an undo has given back.
        orders = [job.order for job in battery.jobs if job.order]
        for job in battery.jobs:
            job.order = None
        for mission in self.direction.missions_of(name):
            orders += filter(battery.has_taken, mission.orders)
            mission.orders = [each for each in mission.orders if not battery.has_taken(each)]
            self.direction.excuse(mission, name, why)
        autonomy.commands.cancel()
        battery.assignment = None
        del self.batteries[name], self.state.batteries[index], self.state.controls[index]
        self.env.changed = True
        return orders

    def _begin_mission(self, autonomy: Autonomy) -> None:
        script = self.doctrine.own_scripts.get(autonomy.battery.name, self.doctrine.usual_script)
        autonomy.begin(script, standing_by=False)

    def start_scripts_again(self, autonomy: Autonomy) -> None:
        autonomy.control.issue = None
        if autonomy.battery.assignment:
            self._begin_mission(autonomy)
        else:
            autonomy.abandon()
        autonomy.battery.tell(self.env, "The scripts were edited, so they start again")

    def move_area(self, autonomy: Autonomy, centre: Point) -> None:
        """Its area and its firing position are now there. It starts its mission again, if it still can."""
        battery, (west, south, east, north) = autonomy.battery, autonomy.battery.area
        battery.area = around(centre, max(east - west, north - south) / 2)
        battery.sites, battery.recognized, battery.fired_from = {"firing": centre}, centre, []
        battery.assignment, battery.occupied, battery.laid = None, None, False
        autonomy.abandon()
        autonomy.control.issue = None
        if autonomy.control.mode == "IssueHandling":
            autonomy.control.mode = "End"
        for mission in self.direction.missions_of(battery.name):
            if why_unable(battery, self.env, mission.plan) == "out of range":
                self.direction.excuse(mission, battery.name, "has moved out of range")

    @property
    def finished(self) -> bool:
        """Whether every planned mission is over, and no battery is still winding one up."""
        winding_up = any(each.battery.assignment and not each.stopped for each in self.batteries.values())
        return self.direction.plan_is_done and not winding_up and not self.env.rockets

    def may_have_changed(self, battery: Battery) -> bool:
        """Say whether the step that has just been taken can have changed a battery, or its place in a script."""
        env = self.env
        is_engaged = battery.assignment or battery.is_threatened(env)
        return bool(env.changed or env.outbox or is_engaged or battery.name in self._working)

    def next_event_s(self) -> float:
        """Return the soonest that it could have something to tell, if nothing changed in the last step."""
        parts = (self.direction, self.calls, *self.batteries.values())
        return 0.0 if self.env.rockets else min(each.next_event_s() for each in parts)

    def obey(self, autonomy: Autonomy, order: Order) -> None:
        """Carry out an order, or raise `Refusal`."""
        battery, action = autonomy.battery, order.action
        given = (order.entity, order.id) if order.id else None
        if not battery.convoy:
            raise Refusal("the battery is destroyed")
        mission = None
        if action in ("fire", "fire_all") and order.points:
            mission = self._give_mission(order, battery)
        elif action == "fire_all":
            self.direction.release(mission := self.direction.current(battery.name))
        elif action == "cancel_mission":
            cancelled = self.direction.current(battery.name)
            for name in list(cancelled.waiting):
                self.direction.excuse(cancelled, name, "was called off")
        else:
            points = tuple(self.env.ground.local(*point) for point in order.points)
            deed = Deed(action, points, str(order.details.get("text", ""))[:200], order.speed_m_per_s)
            if battery.gear.is_listed or action not in ("go_to", "stop", "resume"):
                orders.obey(autonomy, deed, None if action == "go_to" else given)
            else:
                self._redeploy(autonomy, deed)
            if action in ("fire", "fire_on_time") and battery.assignment:
                mission = self.state.mission_log.open.get(battery.assignment.mission)
            # A path with no id is one that `resume` has gone back to.
            if action == "go_to" and not given and autonomy.stopped:
                autonomy.hand_back()
        if mission and given:
            mission.orders.append(given)

    def _redeploy(self, autonomy: Autonomy, deed: Deed) -> None:
        """A battery from the forces takes its area with it, and runs itself wherever it comes to rest."""
        battery, is_stop = autonomy.battery, deed.action == "stop"
        is_held = is_stop and autonomy.control.mode == "Interaction"  # The commander keeps what was taken.
        is_in_position = battery.occupied and not (battery.assignment and battery.assignment.fired)
        points = orders.firm_points(autonomy, deed.points)
        # Left to its scripts, one that is out of position, or has fired, would drive on.
        halts = is_stop and not (is_held or is_in_position)
        if points or halts or battery.drive_by_hand:
            autonomy.commands.cancel()
            self.move_area(autonomy, points[-1] if points else battery.vehicles[0].at)
        if is_held:
            orders.obey(autonomy, deed)
        elif autonomy.stopped:
            autonomy.hand_back()
        drills = [*orders.GET_READY_TO_MOVE, ("MoveTo", points)] if points else []
        if halts and battery.reserve and not battery.loaded:  # Its scripts would go elsewhere to reload.
            drills = [*orders.GET_READY_TO_MOVE, ("Occupy", (battery.sites["firing"],)), ("Reload", ())]
        for command, arguments in drills:
            autonomy.commands.start(command, arguments, by_hand=True)

    def _give_mission(self, order: Order, battery: Battery) -> Mission:
        armed = [each.name for each in self.state.batteries if each.living("launcher")]
        mission = give_mission(
            self.direction, order, armed if order.action == "fire_all" and armed else [battery.name]
        )
        for autonomy in (self.batteries[name] for name in mission.waiting):
            if autonomy.stopped and not autonomy.battery.gear.is_listed:
                autonomy.hand_back()
            self._find_work(autonomy)  # A later order in this step may be the command to fire.
        return mission

    def advance(self, elapsed_s: float) -> list[str]:
        """Bring everything up to ``env.time_s``. Return the rockets that have left the map."""
        self._working = {name for name, each in self.batteries.items() if each.is_working}
        self.direction.issue_planned()
        for autonomy in self.batteries.values():
            autonomy.advance(elapsed_s)
            self._apply_remedy(autonomy)
        landed = fly_rockets(self.env, self.direction.cause_of)
        self.direction.review()
        for autonomy in self.batteries.values():
            self._find_work(autonomy)
        return landed

    def _apply_remedy(self, autonomy: Autonomy) -> None:
        issue, unattended = autonomy.issue, autonomy.control.mode == "IssueHandling"
        allowed = self.env.settings.remembered == "apply" and unattended
        if allowed and issue and autonomy.remedy and not issue.remedy_applied:
            with suppress(Refusal):  # The issue then stays, for the commander.
                orders.apply_solution(autonomy)

    def _find_work(self, autonomy: Autonomy) -> None:
        battery, control = autonomy.battery, autonomy.control
        if not battery.living("launcher"):
            if control.mode != "End":
                battery.assignment, control.mode = None, "End"
                autonomy.abandon()
            return
        if control.mode == "Interaction":
            # It takes its next mission too, and the script waits at its start for a hand-back.
            if not battery.assignment or battery.assignment.fired:
                self._take_next_mission(autonomy)
            return
        on_a_mission = autonomy.running and not control.standing_by
        if autonomy.stopped or on_a_mission or any(job.by_hand for job in battery.jobs):
            return
        if self._take_next_mission(autonomy):
            return
        if battery.assignment:
            battery.assignment, self.env.changed = None, True
        has_stood_by = control.run is not None and control.standing_by
        game_is_ending = self.env.settings.ends_game and self.direction.plan_is_done
        if self.doctrine.stand_by and not has_stood_by and not game_is_ending:
            autonomy.begin(self.doctrine.stand_by, standing_by=True)

    def _take_next_mission(self, autonomy: Autonomy) -> bool:
        battery = autonomy.battery
        if missions := self.direction.missions_of(battery.name):
            battery.assignment, battery.laid = replace(missions[0].plan), False
            self._begin_mission(autonomy)
        return bool(missions)

    def hear(self, detonation: Detonation) -> None:
        centre = self.env.ground.local(detonation.lon, detonation.lat)
        for battery in self.state.batteries if detonation.side != self.env.side else ():
            if any(math.dist(each.at, centre) < THREAT_RADIUS_M for each in battery.living()):
                battery.note_threat(self.env)
