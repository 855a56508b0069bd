"""What the batteries of one side share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...federate import Interaction, PlainMap, Point
from .ground import Ground
from .rockets import Rocket
from .settings import ArtillerySettings


class LogEntry(NamedTuple):
    """Something for the game's record."""

    kind: str
    text: str
    entity: str | None = None
    at: Point | None = None
    data: PlainMap | None = None


Given = tuple[str, str]  # The unit that took an order, and the order's id.


class Answer(NamedTuple):
    """How an order that took time has ended."""

    order: Given
    is_done: bool
    why: str = ""


@dataclass
class Environment:
    settings: ArtillerySettings
    side: str
    ground: Ground
    rng: np.random.Generator
    time_s: float = 0.0
    step_s: float = 0.0
    rockets: list[Rocket] = field(default_factory=list)
    outbox: list[LogEntry | Answer | Interaction] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # Not yet added to the game's.
    name_of: Callable[[str], str] = str  # What the map calls the unit with an id.
    changed: bool = True  # Whether the commander may have something new to see.
