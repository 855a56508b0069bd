"""All that changes in a group's game."""

from dataclasses import dataclass, field

from .autonomy import Control
from .battery import Battery
from .missions import MissionLog
from .rockets import Rocket
from .solutions import Memory


@dataclass
class GroupState:
    batteries: list[Battery] = field(default_factory=list)
    controls: list[Control] = field(default_factory=list)
    mission_log: MissionLog = field(default_factory=MissionLog)
    solutions: Memory = field(default_factory=dict)
    rockets: list[Rocket] = field(default_factory=list)
    known_mud: list[int] = field(default_factory=list)
    doctrine: str = ""
