"""What a scenario can say to the air federate. docs/air.md gives the grounds for the defaults."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from ...federate import (
    Angle,
    Distance,
    Duration,
    Game,
    InputPath,
    Longitude,
    Name,
    Section,
    Settings,
    Several,
    Speed,
    TurnRate,
    suggest,
)
from .rule_files import BUNDLED, MIXED, bundled_name

MAX_AIRCRAFT = 400
MAX_MISSILES = 20  # Of each kind, on one aircraft.
MAX_ROUTE_POINTS = 1000
MAX_LATITUDE_DEG = 85
SLOWEST_M_PER_S, FASTEST_M_PER_S = 50.0, 700.0

Label = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]*$")]
Point = tuple[Longitude, Annotated[float, Field(ge=-MAX_LATITUDE_DEG, le=MAX_LATITUDE_DEG)]]


def _name_or_file(given: Any, find_file: ValidatorFunctionWrapHandler) -> str | Path:
    if isinstance(given, Path):
        return find_file(given)
    if name := bundled_name(given):
        return name
    if not Path(str(given)).suffix:
        raise ValueError(
            f"{given!r} is not a .yaml file or a bundled rule base. {suggest(str(given), BUNDLED)}"
        )
    return find_file(given)


# After validation, a bundled rule base is a str and a user's is a Path.
RuleSource = Annotated[InputPath, WrapValidator(_name_or_file)]


class Radar(Section):
    range_m: Distance = Field(default=120_000, alias="range", gt=0, le=1e6)
    detection_chance: float = Field(default=0.25, ge=0, le=1)  # In one second.
    warning_error_deg: Angle = Field(default=10, alias="warning_error", ge=0, le=180)


class Missiles(Section):
    count: int = Field(default=4, ge=0, le=MAX_MISSILES)
    speed_m_per_s: Speed = Field(default=1000, alias="speed", ge=1, le=10_000)
    range_m: Distance = Field(default=90_000, alias="range", gt=0, le=1e6)
    hit_chance: float = Field(default=0.7, ge=0, le=1)


class AirMissiles(Missiles):
    coast_s: Duration = Field(default=5, alias="coast")


class ShipMissiles(Missiles):
    count: int = Field(default=0, ge=0, le=MAX_MISSILES)
    speed_m_per_s: Speed = Field(default=300, alias="speed", ge=1, le=10_000)
    range_m: Distance = Field(default=40_000, alias="range", gt=0, le=1e6)
    damage: float = Field(default=0.5, ge=0, le=100)


class _Handling(Section):
    turn_deg_per_s: TurnRate = Field(default=8, alias="turn_rate", ge=0.5, le=90)
    spacing_m: Distance = Field(default=3000, alias="spacing", gt=0, le=50_000)
    wingman: Literal["right", "left"] = "right"


class AirFigures(_Handling):
    rules: Name = "fighter"  # A bundled rule base, or one of the federate's ``rule_bases``.
    warning_error_deg: Angle = Field(default=10, alias="warning_error", ge=0, le=180)
    coast_s: Duration = Field(default=5, alias="coast")


class Flight(_Handling):
    name: Label | None = None
    side: Label = "blue"
    size: int = Field(default=2, ge=1, le=MAX_AIRCRAFT)
    rules: Several[RuleSource] = Field(default=["fighter"], min_length=1, validate_default=True)
    at: Point | None = None
    go_to: list[Point] = Field(default=[], max_length=MAX_ROUTE_POINTS)
    patrol: list[Point] = Field(default=[], max_length=MAX_ROUTE_POINTS)
    starts_s: Duration = Field(default=0, alias="starts")
    weapons: Literal["free", "hold"] = "free"
    alt_m: Distance = Field(default=9000, alias="altitude", ge=0, le=30_000)
    speed_m_per_s: Speed = Field(default=270, alias="speed", ge=SLOWEST_M_PER_S, le=FASTEST_M_PER_S)
    radar: Radar = Field(default_factory=Radar)
    missiles: AirMissiles = Field(default_factory=AirMissiles)
    anti_ship: ShipMissiles = Field(default_factory=ShipMissiles)

    @model_validator(mode="after")
    def _check(self) -> "Flight":
        if self.go_to and self.patrol:
            raise ValueError("a flight cannot both go_to and patrol. Keep one")
        if len(self.rules) > self.size:
            raise ValueError(
                f"there are {len(self.rules)} rule bases for {self.size} aircraft. Give one each at most"
            )
        if MIXED in self.rules and len(self.rules) > 1:
            raise ValueError("'mixed' picks one tactic for a whole flight. Write just 'rules: mixed'")
        return self


class Duel(Section):
    """Ends the game as a learning trial ends. ``side`` wins or loses, and is the one that learns."""

    side: Label = "blue"
    time_limit_s: Duration = Field(default=1200, alias="time_limit", ge=1, le=86_400)


class AirSettings(Settings):
    step_s: Duration | None = Field(default=None, alias="step", ge=1e-6, le=3600)
    flights: list[Flight] = Field(default_factory=lambda: [Flight()], max_length=MAX_AIRCRAFT)
    rule_bases: dict[Name, InputPath] = Field(default={}, max_length=MAX_AIRCRAFT)
    duel: Duel | None = None
    report_every_s: Duration = Field(default=30, alias="report_every", ge=1)

    def flights_in(self, game: Game) -> list[Flight]:
        """The default pair flies only in a game that lists no forces."""
        return self.flights if game.forces is None or "flights" in self.model_fields_set else []
