"""How a game is to be played: everything that the hub takes from the scenario."""

import math
from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from ..clock.probe import DEFAULT_LIMIT
from ..model.fields import PlainMap
from ..model.game import Game
from ..model.injects import Inject
from ..model.interactions import Order
from ..model.tempo_rules import TempoRule
from ..model.turns import TurnRule

HUB, DIRECTOR = "hub", "director"
SCRIPT = "scenario"  # the source of scripted orders
MAX_FEDERATES = 500


@dataclass(frozen=True)
class Listing:
    """A federate that the scenario names. Time does not start without it."""

    settings: PlainMap = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    simulator: str | None = None


class Earlier(NamedTuple):
    """The game as it was set up when its record was made, if it is to go on otherwise."""

    game: Game
    listed: dict[str, Listing]
    standby: dict[str, Listing]
    unlisted: dict[str, Listing]
    injects: list[Inject]
    overridden_injects: Container[str] = ()  # by id


@dataclass
class HubOptions:
    listed: dict[str, Listing] = field(default_factory=dict)
    # Simulators that the host can start, each under its own name, for a unit that nobody in the game plays.
    standby: dict[str, Listing] = field(default_factory=dict)
    # What the game gives to a federate that it does not list, by the simulator that this plays.
    unlisted: dict[str, Listing] = field(default_factory=dict)
    rate: float = math.inf
    controller: str = "predictive"
    tardiness_limit: float = DEFAULT_LIMIT
    cycle_s: float = 0.25
    until_us: int | None = None
    max_lag_us: int | None = None
    record_every_us: int = 60_000_000
    checkpoint_every_us: int | None = None
    rolling_every_s: float | None = None
    checkpoint_at_end: bool = False
    drop_after_s: float | None = None
    start_paused: bool = False
    keeps_log: bool = False  # the record of inputs, and what rebuilds a federate
    tempo: list[TempoRule] = field(default_factory=list)
    # What a resumed game takes from its checkpoint, as the director left it, and not from here.
    resumed: frozenset[str] = frozenset()  # of "rate", "tempo" and "pause"
    earlier: Earlier | None = None
    orders: list[tuple[int, Order]] = field(default_factory=list)
    injects: list[Inject] = field(default_factory=list)
    # As written, less its forces, for a director to save. Its spelling makes no other game.
    scenario: PlainMap = field(default_factory=dict, compare=False)
    turns: TurnRule | None = None
    interactions: dict[str, type[BaseModel]] = field(default_factory=dict)

    def for_playing_again(self) -> "HubOptions":
        """Return those of a hub that only follows a record of inputs, and then stands."""
        return replace(
            self,
            keeps_log=True,
            until_us=None,
            checkpoint_every_us=None,
            tempo=[],
            drop_after_s=None,
            start_paused=True,
            resumed=frozenset(),
        )
