"""The simulator API: the one way in which scripts and the commander act on a battery."""

import math
from collections.abc import Callable
from typing import Any

from ...federate import Point, Refusal
from . import firing, positions
from .battery import Battery, Job, same_position
from .convoy import WINCH_SPEED_M_PER_S, Vehicle, drive, form_column, ring, way_left_m
from .environment import Answer, Environment, Given
from .ground import BAY_RADIUS_M, POSITION_RADIUS_M
from .rockets import RIPPLE_S

PARTY_SPEED_FACTOR = 1.5
_KINDS = {"launchers": "launcher", "resupply": "resupply", "command": "command"}


class Commands:
    """The convoy does one job at a time, and so does the recognition party.

    A command that cannot be done ends at once and leaves its reason in ``battery.trouble``. It is for the
    script's next assertion to decide how much that matters.
    """

    def __init__(self, battery: Battery, env: Environment) -> None:
        self.battery = battery
        self.env = env

    def start(
        self, command: str, arguments: tuple[Any, ...], by_hand: bool = False, order: Given | None = None
    ) -> int:
        self.battery.tickets += 1
        job = Job(command, arguments, self.battery.tickets, by_hand, order=order)
        jobs = self.battery.jobs
        # The commander's jobs go before a stopped script's.
        jobs.insert(sum(each.by_hand for each in jobs) if by_hand else len(jobs), job)
        self._work(0.0, scripts_stopped=by_hand)
        return job.ticket

    def busy_with(self, ticket: int) -> bool:
        return any(job.ticket == ticket for job in self.battery.jobs)

    def exposed(self, role: str) -> Point | None:
        return self.battery.sites.get(role)

    def report(self, text: str) -> None:
        self.battery.tell(self.env, text)

    def holds(self, condition: str, arguments: tuple[Any, ...]) -> bool:
        battery, assignment = self.battery, self.battery.assignment
        match condition:
            case "Placed":
                return arguments[0] in battery.sites
            case "Recognized":
                return same_position(battery.recognized, arguments[0])
            case "FullInside":
                kind = _KINDS.get(arguments[-1])
                return battery.inside(arguments[0], battery.living(kind) if kind else battery.convoy)
            case "Occupied":
                return same_position(battery.occupied, arguments[0])
            case "InRange":
                return bool(assignment and positions.in_range(battery, arguments[0], assignment.target))
            case "CrewsAboard":
                return all(each.crew_aboard for each in battery.convoy)
            case "Bogged":
                return bool(battery.bogged)
            case "Laid":
                return battery.laid
            case "Fired":
                return bool(assignment and assignment.fired)
            case "Loaded":
                return battery.loaded == battery.gear.rockets.tubes * len(battery.living("launcher"))
            case "CanReload":
                return battery.reserve > 0 and not self.holds("Loaded", ())
            case "RocketsAtLeast":
                return battery.loaded >= arguments[0]
            case "HasMission":
                return assignment is not None
            case "Threatened":
                return battery.is_threatened(self.env)
        raise AssertionError(condition)

    def cancel(self, which: Callable[[Job], bool] = lambda _: True) -> None:
        """Drop jobs, and halt the vehicles that they had set going."""
        for job in list(filter(which, self.battery.jobs)):
            for vehicle in self._crew_of(job) if job.begun else ():
                vehicle.halt()
            if job.order:
                self.env.outbox.append(Answer(job.order, False, "it was called off"))
            self.battery.jobs.remove(job)

    def next_event_s(self, scripts_stopped: bool) -> float:
        """Return the soonest that a job could begin, end or bog down."""
        jobs = [job for job in self._heads() if job and (job.by_hand or not scripts_stopped)]
        return min(map(self._soonest_s, jobs), default=math.inf)

    def _soonest_s(self, job: Job) -> float:
        battery, env = self.battery, self.env
        if not job.begun:
            launch_s = battery.assignment and firing.launch_time_s(battery, battery.assignment)
            return (launch_s or math.inf) if firing.waiting_for(battery, env) else 0.0
        ways_m = [way_left_m(each) for each in self._crew_of(job) if each.route]
        if not ways_m:
            return env.time_s + job.left_s
        fastest_m_per_s = max(battery.speed_m_per_s * PARTY_SPEED_FACTOR, WINCH_SPEED_M_PER_S)
        return 0.0 if env.ground.mud else env.time_s + max(ways_m) / fastest_m_per_s

    def advance(self, elapsed_s: float, scripts_stopped: bool) -> None:
        """While scripts are stopped, their jobs stand still and the commander's go on."""
        battery = self.battery
        convoy_job, party_job = self._heads()
        for vehicle in battery.vehicles:
            vehicle.speed_m_per_s = 0.0
            scouting = party_job is not None and vehicle is self._party()
            job = party_job if scouting else convoy_job
            if vehicle.route and vehicle.health > 0 and (not scripts_stopped or (job and job.by_hand)):
                speed_m_per_s = battery.speed_m_per_s * (PARTY_SPEED_FACTOR if scouting else 1)
                drive(vehicle, elapsed_s, self.env.ground, speed_m_per_s)
                if vehicle.footing == "bogged":
                    self._bog_down(vehicle)
        self._work(elapsed_s, scripts_stopped)

    def _party(self) -> Vehicle | None:
        return next(iter(self.battery.living("recon")), None)

    def _crew_of(self, job: Job) -> list[Vehicle]:
        return self.battery.living("recon") if job.is_for_party else self.battery.convoy

    def _heads(self) -> tuple[Job | None, Job | None]:
        """Return the convoy's job, and the party's."""
        heads = {job.is_for_party: job for job in reversed(self.battery.jobs)}
        return heads.get(False), heads.get(True)

    def _work(self, elapsed_s: float, scripts_stopped: bool) -> None:
        for lane in (0, 1):
            lane_s = elapsed_s
            while (job := self._heads()[lane]) and (job.by_hand or not scripts_stopped):
                try:
                    if not self._work_on(job, lane_s):
                        break
                    fault = self.battery.trouble if job.command == "Occupy" and self.battery.bogged else ""
                except Refusal as reason:
                    fault = self.battery.trouble = str(reason)
                    self.battery.tell(self.env, f"{job.command} failed: {reason}")
                if job.order:
                    self.env.outbox.append(Answer(job.order, not fault, fault))
                self.battery.jobs.remove(job)
                self.env.changed = True
                lane_s = 0.0

    def _work_on(self, job: Job, elapsed_s: float) -> bool:
        """Return whether the job is done."""
        if not job.begun:
            if job.command == "Fire" and self.battery.laid and firing.waiting_for(self.battery, self.env):
                return False
            job.begun, elapsed_s = True, 0.0
            self.env.changed = True
            if not job.is_for_party:
                self.battery.trouble = ""
            job.left_s = self._begin(job.command, *job.arguments)
        if any(vehicle.route for vehicle in self._crew_of(job)):
            return False
        job.left_s -= elapsed_s
        if job.left_s > 1e-9:
            return False
        self._finish(job.command, *job.arguments)
        return True

    def _begin(self, command: str, *arguments: Any) -> float:
        """Set vehicles going, and return how long the work takes once they have arrived."""
        battery, env, drills = self.battery, self.env, self.battery.gear.drills
        if not battery.convoy:
            raise Refusal("the battery is destroyed")
        match command:
            case "PlaceArea":
                self._place(arguments[2], positions.choose(battery, env, arguments[2]))
            case "PlaceByHand":
                self._place("firing", arguments[0])
            case "Recognize" if not self.holds("Recognized", arguments) and (party := self._party()):
                if not form_column([party], arguments, env.ground, battery.speed_m_per_s):
                    raise Refusal("the party has no way there")
                return drills.survey_s
            case "Embark" if not self.holds("CrewsAboard", ()):
                battery.occupied, battery.laid = None, False
                return drills.embark_s
            case "Disembark" if any(each.crew_aboard for each in battery.convoy):
                return drills.embark_s
            case "MoveTo" if arguments[1:] or not self.holds("FullInside", arguments):
                self._set_out(arguments)
            case "Recover":
                for vehicle in battery.bogged:
                    way_out = vehicle.last_firm or env.ground.firm_ground_near(vehicle.at) or vehicle.at
                    vehicle.crew_aboard, vehicle.footing, vehicle.route = True, "winching", [way_out]
            case "Occupy" if not self.holds("Occupied", arguments):
                self._drive_to_bays(arguments[0])
                return drills.occupy_s
            case "Lay" if not (battery.laid or self.holds("Fired", ())):
                firing.check_can_lay(battery, env)
                return drills.lay_s
            case "Fire" if not self.holds("Fired", ()):
                if not battery.laid:
                    raise Refusal("the launchers are not laid")
                firing.fire_volley(battery, env)
                return battery.gear.rockets.tubes * RIPPLE_S
            case "Reload" if not self.holds("Loaded", ()):
                if not battery.reserve:
                    raise Refusal("the resupply vehicles have no rockets left")
                if any(math.dist(each.at, battery.at) > 2 * POSITION_RADIUS_M for each in battery.convoy):
                    raise Refusal("the vehicles are not together")
                battery.laid = False
                return drills.reload_s
        return 0.0

    def _finish(self, command: str, *arguments: Any) -> None:
        battery = self.battery
        match command:
            case "Recognize":
                self._survey(arguments[0])
            case "Embark" | "Disembark":
                for vehicle in battery.convoy:
                    vehicle.crew_aboard = command == "Embark"
            case "Occupy" if not battery.bogged:
                battery.occupied = arguments[0]
                for vehicle in battery.convoy:
                    vehicle.crew_aboard = False
            case "Lay" if not self.holds("Fired", ()):
                battery.laid = True
            case "Reload":
                for launcher in battery.living("launcher"):
                    for truck in battery.carriers:
                        moved = min(battery.gear.rockets.tubes - launcher.rockets, truck.rockets)
                        launcher.rockets, truck.rockets = launcher.rockets + moved, truck.rockets - moved

    def _place(self, role: str, site: Point | None) -> None:
        if site is None:
            self.battery.sites.pop(role, None)
            reach = " in range of the target" if role == "firing" and self.battery.assignment else ""
            raise Refusal(f"its area has no flat, dry ground{reach} that it can drive to")
        self.battery.sites[role] = site

    def _check_can_move(self) -> None:
        if self.battery.bogged:
            raise Refusal("vehicles are bogged down")
        if not self.holds("CrewsAboard", ()):
            raise Refusal("the crews are not aboard")

    def _set_out(self, points: tuple[Point, ...]) -> None:
        self._check_can_move()
        battery = self.battery
        if self.env.ground.mud_at(points[-1]) in self.env.ground.known_mud:
            raise Refusal("the position is in mud: restore the action that chose it")
        column = battery.convoy if self._heads()[1] else battery.living()
        # A party that is already where the convoy is going waits for it there.
        column = [each for each in column if each.kind != "recon" or not battery.inside(points[-1], [each])]
        if not form_column(column, points, self.env.ground, battery.speed_m_per_s):
            raise Refusal("there is no way there")
        battery.occupied, battery.laid = None, False

    def _drive_to_bays(self, position: Point) -> None:
        self._check_can_move()
        convoy = self.battery.convoy
        if not self.battery.inside(position, convoy):
            self._set_out((position,))
        for vehicle, bay in zip(convoy, ring(position, BAY_RADIUS_M, len(convoy)), strict=True):
            vehicle.route.insert(0, bay)

    def _survey(self, position: Point) -> None:
        """A battery that has lost its party takes the position on trust."""
        mud = self.env.ground.mud_at(position, POSITION_RADIUS_M) if self._party() else None
        if mud is not None:
            self.env.ground.learn_of_mud(mud)
            self.battery.sites = {
                role: site for role, site in self.battery.sites.items() if not same_position(site, position)
            }
            raise Refusal("the position is in mud")
        self.battery.recognized = position

    def _bog_down(self, first: Vehicle) -> None:
        """The column halts, and heavy vehicles that stop in the mud sink too."""
        for vehicle in self.battery.living() if not self._heads()[1] else self.battery.convoy:
            vehicle.halt()
            vehicle.speed_m_per_s = 0.0
            if vehicle.in_mud_m > 0:
                vehicle.footing = "bogged"
        mud = self.env.ground.mud_at(first.at)
        assert mud is not None
        self.env.ground.learn_of_mud(mud)
        self.battery.trouble = f"{len(self.battery.bogged)} stuck in mud"
        self.battery.tell(self.env, f"Bogged down: {', '.join(v.id for v in self.battery.bogged)}", "bogged")
