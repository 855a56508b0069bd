"""What a scenario can say about a naval federate. Every figure is notional."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ...federate import (
    Angle,
    Distance,
    Duration,
    Game,
    Name,
    Position,
    Section,
    Settings,
    Several,
    Speed,
    TurnRate,
)

KNOT = 1852 / 3600
MAX_OF_A_KIND = 2000
MAX_POINTS = 1000

Kind = Literal["merchant", "escort", "submarine"]
KINDS: tuple[Kind, ...] = ("merchant", "escort", "submarine")
MunitionKind = Literal["torpedo", "missile", "shell"]
Weapons = Literal["free", "hold"]
Points = Annotated[tuple[Position, ...], Field(max_length=MAX_POINTS)]
Lane = Annotated[Points, Field(min_length=2)]
Count = Annotated[int, Field(ge=0, le=MAX_OF_A_KIND)]


class Sensor(Section):
    range_m: Distance = Field(default=15_000, alias="range", ge=0, le=1e6)
    mean_time_s: Duration = Field(default=60, alias="mean_time", gt=0)
    error_share: float = Field(default=0.04, alias="error", ge=0, le=1)
    classify_m: Distance | None = Field(default=None, alias="classify", ge=0)
    identify_m: Distance | None = Field(default=None, alias="identify", ge=0)


class ActiveSonar(Sensor):
    mean_time_s: Duration = Field(default=15, alias="mean_time", gt=0)


class Radar(Sensor):
    range_m: Distance = Field(default=80_000, alias="range", ge=0, le=1e6)
    mean_time_s: Duration = Field(default=3, alias="mean_time", gt=0)
    error_share: float = Field(default=0.005, alias="error", ge=0, le=1)


class Torpedo(Section):
    rounds: int = Field(default=12, ge=0)
    speed_m_per_s: Speed = Field(default=45 * KNOT, alias="speed", ge=1, le=200)
    range_m: Distance = Field(default=10_000, alias="range", gt=0, le=1e6)
    seeker_m: Distance = Field(default=2000, alias="seeker", ge=0)
    reload_s: Duration = Field(default=300, alias="reload", ge=1)
    hit_chance: float = Field(default=0.7, ge=0, le=1)
    damage: float = Field(default=1.0, ge=0)


class Missile(Section):
    rounds: int = Field(default=0, ge=0)
    speed_m_per_s: Speed = Field(default=900, alias="speed", ge=1, le=10_000)
    range_m: Distance = Field(default=25_000, alias="range", gt=0, le=1e6)
    reload_s: Duration = Field(default=20, alias="reload", ge=1)
    hit_chance: float = Field(default=0.6, ge=0, le=1)
    damage: float = Field(default=1.0, ge=0)


class Gun(Section):
    rounds: int = Field(default=0, ge=0)
    rounds_per_mission: int = Field(default=10, ge=1)
    speed_m_per_s: Speed = Field(default=500, alias="speed", ge=1, le=10_000)
    range_m: Distance = Field(default=22_000, alias="range", gt=0, le=1e6)
    reload_s: Duration = Field(default=5, alias="reload", ge=0.1)
    scatter_m: Distance = Field(default=50, alias="scatter", ge=0, le=10_000)
    blast_m: Distance = Field(default=80, alias="blast", ge=0)
    damage: float = Field(default=0.6, ge=0)


class WeaponFigures(Section):
    kind: MunitionKind | None = None
    seeker_m: Distance = Field(default=2000, alias="seeker", ge=0)
    scatter_m: Distance = Field(default=50, alias="scatter", ge=0, le=10_000)
    rounds_per_mission: int = Field(default=10, ge=1)


class _Hunting(Section):
    search_for_s: Duration = Field(default=5400, alias="search_for")
    converge_within_m: Distance | None = Field(default=None, alias="converge_within", ge=0)
    screen_m: Distance = Field(default=5000, alias="screen_distance", ge=0, le=200_000)
    leash_m: Distance = Field(default=20_000, alias="leash", ge=0)


class _Lurking(Section):
    attack_merchants: bool = True
    evade_for_s: Duration = Field(default=600, alias="evade_for")
    hide_for_s: Duration = Field(default=1200, alias="hide_for")


class ShipFigures(_Hunting, _Lurking):
    role: Kind | None = None
    attack_merchants: bool = False  # A type keeps to its rules of engagement, unless it is made a raider.
    acceleration_m_per_s2: float | None = Field(default=None, alias="acceleration", ge=0.001)
    turn_deg_per_s: TurnRate | None = Field(default=None, alias="turn_rate", ge=0.05)
    stale_after_s: Duration = Field(default=600, alias="stale_after", gt=0)


class Group(Section):
    """What all ships of one kind share, and how many to place at random."""

    count: Count | None = None
    side: Name = "neutral"
    speed_m_per_s: Speed = Field(default=12 * KNOT, alias="speed", ge=0, le=50)
    top_speed_m_per_s: Speed = Field(default=18 * KNOT, alias="top_speed", gt=0, le=50)
    acceleration_m_per_s2: float = Field(default=0.08, alias="acceleration", ge=0.001)
    turn_deg_per_s: TurnRate = Field(default=1.0, alias="turn_rate", ge=0.05)
    toughness: float = Field(default=1.0, gt=0)
    replace_after_s: Duration | None = Field(default=None, alias="replace_after")

    @model_validator(mode="after")
    def _speeds_in_order(self) -> Self:
        if self.speed_m_per_s > self.top_speed_m_per_s:
            raise ValueError(f"speed is over top_speed, {self.top_speed_m_per_s / KNOT:g} kn. Raise that too")
        return self


class Merchants(Group):
    lanes: tuple[Lane, ...] = Field(default=(), max_length=100)
    lane_width_m: Distance = Field(default=8000, alias="lane_width", ge=0, le=200_000)
    replace_after_s: Duration | None = Field(default=300, alias="replace_after")


class Warships(Group):
    zones: Several[Name] = Field(default=[], alias="zone")
    weapons: Weapons = "free"
    sonar: Sensor = Field(default_factory=Sensor)
    torpedo: Torpedo = Field(default_factory=Torpedo)
    stale_after_s: Duration = Field(default=600, alias="stale_after", gt=0)


class Escorts(Warships, _Hunting):
    side: Name = "blue"
    speed_m_per_s: Speed = Field(default=15 * KNOT, alias="speed", ge=0, le=50)
    top_speed_m_per_s: Speed = Field(default=28 * KNOT, alias="top_speed", gt=0, le=50)
    acceleration_m_per_s2: float = Field(default=0.2, alias="acceleration", ge=0.001)
    turn_deg_per_s: TurnRate = Field(default=3.0, alias="turn_rate", ge=0.05)
    sonar: ActiveSonar = Field(default_factory=ActiveSonar)  # pyright: ignore[reportIncompatibleVariableOverride]
    radar: Radar = Field(default_factory=Radar)
    missile: Missile = Field(default_factory=Missile)
    gun: Gun = Field(default_factory=Gun)
    screens: Name | None = None


class Submarines(Warships, _Lurking):
    side: Name = "red"
    speed_m_per_s: Speed = Field(default=5 * KNOT, alias="speed", ge=0, le=50)
    acceleration_m_per_s2: float = Field(default=0.1, alias="acceleration", ge=0.001)
    turn_deg_per_s: TurnRate = Field(default=2.0, alias="turn_rate", ge=0.05)
    depth_m: Distance = Field(default=50, alias="depth", ge=0, le=2000)


class NamedShip(Section):
    id: Name
    kind: Kind
    at: Position
    name: Name | None = None
    side: Name | None = None
    heading_deg: Angle | None = Field(default=None, alias="heading")
    speed_m_per_s: Speed | None = Field(default=None, alias="speed", ge=0)
    weapons: Weapons | None = None
    route: Points = ()
    patrol: Points = ()
    zone: Name | None = None
    screens: Name | None = None

    @model_validator(mode="after")
    def _one_duty(self) -> Self:
        duties = [key for key in ("route", "patrol", "zone", "screens") if getattr(self, key)]
        if len(duties) > 1:
            raise ValueError(f"a ship has one duty, but this has {' and '.join(duties)}. Keep one")
        if len(self.patrol) == 1:
            raise ValueError("a patrol needs two points, or three or more round an area")
        return self


class Convoy(Section):
    name: Name
    route: Lane
    side: Name = "blue"
    merchants: Count = Field(default=6, ge=1)
    escorts: Count = 0
    speed_m_per_s: Speed = Field(default=12 * KNOT, alias="speed", gt=0)
    spacing_m: Distance = Field(default=1000, alias="spacing", ge=0, le=20_000)


class NavalSettings(Settings):
    merchants: Merchants = Field(default_factory=Merchants)
    escorts: Escorts = Field(default_factory=Escorts)
    submarines: Submarines = Field(default_factory=Submarines)
    # So that `--set merchants.count=20` also does as it reads for a federate that is named merchants.
    count: Count | None = None
    ships: tuple[NamedShip, ...] = Field(default=(), max_length=MAX_OF_A_KIND)
    convoys: tuple[Convoy, ...] = Field(default=(), max_length=20)
    clearance_m: Distance = Field(default=2000, alias="clearance", ge=200, le=50_000)
    report_every_s: Duration = Field(default=120, alias="report_every")
    remove_on_leave: bool = True

    def group(self, kind: str) -> Merchants | Escorts | Submarines:
        return self.merchants if kind == "merchant" else self.escorts if kind == "escort" else self.submarines

    def numbered_forces(self, game: Game) -> list[tuple[Kind, str]]:
        """Return the kind and side of the ships that get numbers for ids, in the order of their placing."""
        forces: list[tuple[Kind, str]] = [("merchant", convoy.side) for convoy in self.convoys]
        forces.extend(("escort", convoy.side) for convoy in self.convoys if convoy.escorts)
        return forces + [(kind, self.group(kind).side) for kind in self.counts(game)]

    def forces(self, game: Game) -> list[tuple[Kind, str]]:
        """Return each kind and side that the settings ask for, even with a count of zero."""
        named: list[tuple[Kind, str]] = [
            (ship.kind, ship.side or self.group(ship.kind).side) for ship in self.ships
        ]
        return list(dict.fromkeys(self.numbered_forces(game) + named))

    def counts(self, game: Game) -> dict[Kind, int]:
        """Return how many of each kind to place at random. Settings that ask for no ship get a small hunt."""
        asked: dict[Kind, int] = {kind: n for kind in KINDS if (n := self.group(kind).count) is not None}
        if not (asked or self.ships or self.convoys or game.forces is not None):
            asked = {"merchant": 6, "escort": 2, "submarine": 2}
        return asked if self.count is None else dict.fromkeys(asked, self.count)
