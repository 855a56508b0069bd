"""One battery: its vehicles, its positions and its share of a mission."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ...federate import Domain, Point, format_duration
from .convoy import Vehicle
from .environment import Environment, Given, LogEntry
from .ground import POSITION_RADIUS_M, Box
from .settings import Drills, Method, Rockets

MESSAGES_KEPT = 6
THREAT_LASTS_S = 300.0


@dataclass
class Assignment:
    """A battery's share of a fire mission."""

    mission: str
    target: Point
    radius_m: float
    rounds: int | None
    method: Method
    time_on_target_s: float | None = None
    fire_at_s: float | None = None
    drift_m_per_s: Point = (0.0, 0.0)
    seen_s: float = 0.0  # When a drifting target was at ``target``.
    released: bool = False
    fired: int = 0
    late_s: float = 0.0


@dataclass
class Job:
    """One command in a battery's queue. It drives, then takes its time, then has its effect."""

    command: str
    arguments: tuple[Point | str, ...]
    ticket: int
    by_hand: bool
    begun: bool = False
    left_s: float = 0.0
    order: Given | None = None  # It ends with this job.

    @property
    def is_for_party(self) -> bool:
        return self.command == "Recognize"


class Gear(NamedTuple):
    """What a battery's type says of it."""

    weapon: str
    attacks: list[Domain]
    rockets: Rockets
    drills: Drills
    is_listed: bool  # One from the settings keeps to its area, and each of its vehicles is on the map.


class _Equipped:
    gear: Gear  # It comes from the battery's unit, and is not saved.


@dataclass
class Battery(_Equipped):
    name: str
    area: Box
    vehicles: list[Vehicle]
    speed_m_per_s: float
    sites: dict[str, Point] = field(default_factory=dict)  # By role: firing, waiting, reload.
    fired_from: list[Point] = field(default_factory=list)
    recognized: Point | None = None
    occupied: Point | None = None
    laid: bool = False
    holds_fire: bool = False
    threatened_until_s: float = -1.0
    assignment: Assignment | None = None
    jobs: list[Job] = field(default_factory=list)
    tickets: int = 0
    rockets_fired: int = 0
    trouble: str = ""  # Why the last command failed, if it did.
    messages: list[str] = field(default_factory=list)

    def living(self, *kinds: str) -> list[Vehicle]:
        return [each for each in self.vehicles if each.health > 0 and (not kinds or each.kind in kinds)]

    @property
    def convoy(self) -> list[Vehicle]:
        """All but the recognition party."""
        return self.living("command", "launcher", "resupply")

    @property
    def at(self) -> Point:
        return (self.living("launcher") or self.living() or self.vehicles)[0].at

    @property
    def head(self) -> str:
        """The vehicle that takes its orders. The command vehicle is the first, and bears the battery's name."""
        return (self.living() or self.vehicles)[0].id

    @property
    def loaded(self) -> int:
        return sum(each.rockets for each in self.living("launcher"))

    @property
    def carriers(self) -> list[Vehicle]:
        """Those that hold the reserve. With no resupply vehicle, what is delivered waits with the command."""
        return self.living("resupply", "command")

    @property
    def reserve(self) -> int:
        return sum(each.rockets for each in self.carriers)

    @property
    def rockets_left(self) -> int:
        return sum(each.rockets for each in self.living())

    @property
    def bogged(self) -> list[Vehicle]:
        return [each for each in self.living() if each.footing != "free"]

    @property
    def moving(self) -> bool:
        return any(each.route or each.speed_m_per_s for each in self.vehicles)

    @property
    def drive_by_hand(self) -> Job | None:
        return next((job for job in self.jobs if job.by_hand and job.command == "MoveTo"), None)

    def has_taken(self, order: Given) -> bool:
        return any(each.id == order[0] for each in self.vehicles)

    def inside(self, position: Point, vehicles: list[Vehicle]) -> bool:
        return all(math.dist(each.at, position) <= POSITION_RADIUS_M for each in vehicles)

    def is_threatened(self, env: Environment) -> bool:
        return env.time_s <= self.threatened_until_s

    def note_threat(self, env: Environment) -> None:
        self.threatened_until_s = env.time_s + THREAT_LASTS_S

    def tell(self, env: Environment, text: str, kind: str = "battery_report", **data: object) -> None:
        """Tell the commander, on the panel and in the record."""
        self.note(env, text)
        env.outbox.append(LogEntry(kind, f"{env.name_of(self.name)}: {text}", self.name, self.at, data))

    def note(self, env: Environment, text: str) -> None:
        """Tell the commander on the panel alone."""
        self.messages = [*self.messages[1 - MESSAGES_KEPT :], f"{format_duration(env.time_s)}\t{text}"]
        env.changed = True


def same_position(one: Point | None, other: Point) -> bool:
    return one is not None and math.dist(one, other) <= POSITION_RADIUS_M / 2
