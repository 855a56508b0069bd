"""Fire direction: gives missions to batteries, and reports how each ended."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from ...federate import FireMission, Refusal, format_duration
from .autonomy import Autonomy
from .battery import Assignment
from .environment import Answer, Environment, Given, LogEntry
from .rockets import Rocket
from .settings import MissionSettings

RESULTS_KEPT = 5


@dataclass
class Mission:
    plan: Assignment
    waiting: list[str]  # The batteries that have yet to fire.
    deadline_s: float | None
    call: FireMission | None = None
    fired: dict[str, int] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # Each begins with its battery's id.
    needless: bool = False  # Its target was destroyed, or was no enemy, before the battery fired.
    orders: list[Given] = field(default_factory=list)  # They end with it.


@dataclass
class MissionResult:
    name: str
    accomplished: bool
    text: str


@dataclass
class Sighting:
    time_s: float
    lon: float
    lat: float


@dataclass
class MissionLog:
    """Missions that are open, oldest first, and the tally of those that are closed."""

    open: dict[str, Mission] = field(default_factory=dict)
    planned_issued: int = 0
    results: list[MissionResult] = field(default_factory=list)
    accomplished: int = 0
    failed: int = 0
    calls_refused: int = 0
    calls_taken: int = 0
    orders_taken: int = 0
    booked: list[FireMission] = field(default_factory=list)  # Calls whose time is still far off.
    sightings: dict[str, Sighting] = field(default_factory=dict)  # By the target's id.


class FireDirection:
    def __init__(
        self, mission_log: MissionLog, env: Environment, batteries: dict[str, Autonomy], name: str
    ) -> None:
        self.mission_log = mission_log
        self.env = env
        self.batteries = batteries
        self.name = name
        listed = env.settings.named_missions if env.side == env.settings.side else []
        self._planned = sorted(listed, key=lambda each: each[1].at_s)

    @property
    def plan_is_done(self) -> bool:
        issued = self.mission_log.planned_issued == len(self._planned)
        return issued and all(each.call for each in self.mission_log.open.values())

    def next_event_s(self) -> float:
        deadlines_s = [each.deadline_s for each in self.mission_log.open.values()]
        coming = self._planned[self.mission_log.planned_issued :][:1]
        times_s = [*deadlines_s, *(each.at_s for _, each in coming)]
        return min((each for each in times_s if each is not None), default=math.inf)

    def issue_planned(self) -> None:
        while self.mission_log.planned_issued < len(self._planned):
            name, planned = self._planned[self.mission_log.planned_issued]
            if planned.at_s > self.env.time_s:
                return
            self.mission_log.planned_issued += 1
            names = planned.batteries or list(self.batteries) or ["a battery"]
            self.open(plan_of(planned, name, self.env), [each for each in names if each in self.batteries])
            absent = [f"{each} is not on the map" for each in names if each not in self.batteries]
            self.mission_log.open[name].faults += absent

    def has_name(self, name: str) -> bool:
        return name in self.mission_log.open or any(name == each for each, _ in self._planned)

    def next_name(self, stem: str, taken: int) -> tuple[int, str]:
        """Return the first number above ``taken`` that gives a free name, and that name."""
        number = next(n for n in count(taken + 1) if not self.has_name(f"{stem}-{n}"))
        return number, f"{stem}-{number}"

    def open(self, plan: Assignment, batteries: list[str], call: FireMission | None = None) -> None:
        settings = self.env.settings
        if plan.method == "at_time":
            deadline_s = (plan.time_on_target_s or plan.fire_at_s or 0) + settings.late_limit_s
        else:
            waits_for_ever = plan.method == "on_command" and call is None
            deadline_s = None if waits_for_ever else self.env.time_s + settings.give_up_after_s
        self.mission_log.open[plan.mission] = Mission(plan, batteries, deadline_s, call)
        text = f"{plan.mission} given to {self.names(batteries) or 'no battery'}: {describe(plan)}"
        text += f", for {self.env.name_of(call.caller)}" if call else ""
        self.env.outbox.append(LogEntry("mission_given", text, at=plan.target))
        self.env.changed = True

    def names(self, batteries: Iterable[str]) -> str:
        return ", ".join(map(self.env.name_of, batteries))

    def answer(self, call: FireMission, status: str, firer: str, reason: str = "") -> None:
        self.env.outbox.append(call.model_copy(update={"status": status, "firer": firer, "reason": reason}))

    def cause_of(self, rocket: Rocket) -> dict[str, str]:
        """Return the call or the order that a rocket is fired under, as a `Fire` has it."""
        mission = self.mission_log.open.get(rocket.mission)
        if mission and mission.call:
            return {"call": mission.call.id}
        return {"order": mission.orders[0][1]} if mission and mission.orders else {}

    def copies(self, mission: Mission) -> list[Assignment]:
        """Return a mission's plan, and the copy that each battery at work on it holds."""
        held = [self.batteries[name].battery.assignment for name in mission.waiting]
        return [mission.plan, *(each for each in held if each and each.mission == mission.plan.mission)]

    def current(self, battery: str) -> Mission:
        if missions := self.missions_of(battery):
            return missions[0]
        raise Refusal("it has no mission to fire")

    def release(self, mission: Mission) -> None:
        for plan in self.copies(mission):
            plan.released = True
        self.env.changed = True

    def excuse(self, mission: Mission, name: str, why: str) -> None:
        """Take a battery that has not fired off a mission."""
        mission.waiting.remove(name)
        mission.faults.append(f"{name} {why}")
        self.batteries[name].stand_down(mission.plan.mission)

    def missions_of(self, battery: str) -> list[Mission]:
        return [mission for mission in self.mission_log.open.values() if battery in mission.waiting]

    def review(self) -> None:
        """Note who has fired or never will, and close each mission whose last rocket has landed."""
        for name, mission in list(self.mission_log.open.items()):
            for battery in list(mission.waiting):
                self._review_battery(mission, self.batteries[battery])
            if not mission.waiting and not any(rocket.mission == name for rocket in self.env.rockets):
                self._close(name, self.mission_log.open.pop(name))

    def _review_battery(self, mission: Mission, autonomy: Autonomy) -> None:
        battery, held = autonomy.battery, autonomy.battery.assignment
        held = held if held and held.mission == mission.plan.mission else None
        if held and held.fired:
            mission.waiting.remove(battery.name)
            mission.fired[battery.name] = held.fired
            if held.late_s > 0:
                mission.faults.append(f"{battery.name} fired {held.late_s:.0f} s late")
        elif not battery.living("launcher"):
            self.excuse(mission, battery.name, "has no launchers left")
        elif not battery.rockets_left:
            self.excuse(mission, battery.name, "is out of rockets")
        elif held and not autonomy.running and not autonomy.stopped and not battery.jobs:
            self.excuse(mission, battery.name, "ended its script without firing")
        elif mission.deadline_s is not None and self.env.time_s > mission.deadline_s:
            self.excuse(mission, battery.name, "did not fire in time")

    def _close(self, name: str, mission: Mission) -> None:
        accomplished = not mission.faults
        rounds = f"{sum(mission.fired.values())} rockets from {self.names(sorted(mission.fired))}"
        faults = (
            f"{self.env.name_of(id)} {why}" for id, _, why in (each.partition(" ") for each in mission.faults)
        )
        details = "; ".join([*([rounds] if mission.fired else []), *faults])
        outcome = "accomplished" if accomplished else "called off" if mission.needless else "not accomplished"
        text = f"{outcome}: {details}"
        log = self.mission_log
        log.results = [*log.results[1 - RESULTS_KEPT :], MissionResult(name, accomplished, text)]
        log.accomplished += accomplished
        log.failed += not accomplished and not mission.needless
        log.calls_refused += mission.needless
        data = {"mission": name, "accomplished": accomplished}
        self.env.outbox.append(
            LogEntry("mission_result", f"{name} {text}", at=mission.plan.target, data=data)
        )
        self.env.outbox += [Answer(order, bool(mission.fired), details) for order in mission.orders]
        self.env.changed = True
        if mission.call:
            status = "complete" if mission.fired else "refused"
            self.answer(mission.call, status, next(iter(mission.fired), self.name), details)


def plan_of(given: MissionSettings, name: str, env: Environment) -> Assignment:
    timed = given.time_on_target_s is not None or given.fire_at_s is not None
    return Assignment(
        name,
        env.ground.point(given.target),
        given.radius_m,
        given.rounds,
        given.method or ("at_time" if timed else "when_ready"),
        given.time_on_target_s,
        given.fire_at_s,
    )


def describe(plan: Assignment) -> str:
    if plan.time_on_target_s is not None:
        return f"time on target {format_duration(plan.time_on_target_s)}"
    if plan.fire_at_s is not None:
        return f"fire at {format_duration(plan.fire_at_s)}"
    return "fire when ready" if plan.released or plan.method == "when_ready" else "fire on command"
