"""The state of a game, as `warclock ctl status --json` prints it."""

from typing import TypedDict

from ..fields import PlainMap
from ..turns import TurnStatus

Score = int | float | str | None


class FederateStatus(TypedDict):
    name: str
    state: str
    sim_time: float
    lag_s: float
    step_s: float | None
    tardiness: float
    period_s: float
    capacity: float | None
    round_trip_s: float
    measures: int
    measures_over_limit: int
    observer: bool
    can_save: bool
    problem: str | None
    command: str | None


class EndStatus(TypedDict):
    outcome: str
    reason: str
    not_saved: str | None


class Status(TypedDict):
    name: str
    start: str
    lockstep: bool
    controller: str
    sim_time: float
    horizon: float
    wall_time: float
    requested_rate: float | None
    rate: float
    recent_rate: float
    achieved_rate: float
    started: bool
    paused: bool
    pausing: bool
    pause_at: float | None
    until: float | None
    ended: EndStatus | None
    limited_by: str | None
    holding: str
    warning: str | None
    tardiness_limit: float
    tardiness: float
    b: float
    mt: float
    nt: int
    h: int
    measures: int
    measures_over_limit: int
    tempo: list[PlainMap]  # rules, as a scenario writes them
    tempo_quiet_at: float | None
    players_present: list[str]
    last_checkpoint: float | None
    run: int | None  # its number in the store, once the hub has played its record again
    differs: list[str]  # the federates whose steps then came out otherwise
    turn: TurnStatus | None
    hub_pid: int | None
    entities: int
    tuples: int
    events: dict[str, int]
    scores: dict[str, Score]
    losses: dict[str, float]  # by side, the sum of its scores that count lost units
    federates: list[FederateStatus]
