"""The requests that only a director may make."""

from typing import Any

from pydantic import Field

from ..fields import Name
from ..injects import InjectEdit
from ..tempo_rules import MAX_TEMPO_RULES, TempoRule
from ..zones import Spell, Zone
from .to_hub import CheckedTemplate, LogEntry, Outgoing, Request


class Command(Request):
    """A mistake in one is its reply, and costs the session nothing."""


class Changing(Command):
    change: Name | None = None  # Those with the same one are undone together.


class GetStatus(Command):
    kind = "status"


class GetGame(Command):
    kind = "game"


class Look(Command):
    """Says how much the director has seen already."""

    kind = "look"
    events: int = 0
    descriptions: int = 0
    displays: int = 0
    layers: int = -1
    run: int | None = None


class Browse(Command):
    kind = "browse"
    template: CheckedTemplate | None
    most: int


class SetRate(Command):
    kind = "rate"
    rate: Any  # a number or text, or None for max


class Pause(Command):
    kind = "pause"


class Resume(Command):
    kind = "resume"


class RunUntil(Command):
    kind = "until"
    time: Any  # seconds, or text such as "20m"


class SetTempo(Command):
    kind = "tempo"
    rules: list[TempoRule] = Field(max_length=MAX_TEMPO_RULES)


class SetAudience(Command):
    kind = "audience"
    sides: frozenset[Name] = Field(max_length=1000)


class Send(Changing):
    kind = "send"
    message: Outgoing


class Log(Changing):
    """Records an event, which no federate receives."""

    kind = "log"
    event: LogEntry
    source: Name


class SetZone(Changing):
    kind = "zone"
    name: Name
    zone: Zone | None  # None deletes it.


class SetWeather(Changing):
    kind = "weather"
    spell: Spell


class EditInjects(Command):
    kind = "edit_injects"
    edit: InjectEdit


class GetScenario(Command):
    kind = "scenario"


class GetInjects(Command):
    kind = "injects"


class SetReady(Command):
    kind = "turn_ready"
    seat: Name
    ready: bool = True
    turn: int | None = None  # It is refused in any other.


class GetOrders(Command):
    """Those that match all that is given."""

    kind = "orders"
    id: Name | None = None
    entity: Name | None = None
    side: Name | None = None
    open: bool = False


class GetRepertoire(Command):
    kind = "repertoire"
    entity: Name


class GetKept(Command):
    kind = "kept"


class GetAct(Command):
    kind = "act"
    id: Name


class GetChanges(Command):
    kind = "changes"


class Drop(Command):
    kind = "drop"
    name: str


class Stop(Command):
    kind = "stop"


class Rewind(Command):
    kind = "rewind"
    time: float  # seconds


class TakeCheckpoint(Command):
    kind = "checkpoint"


COMMANDS = {
    command.kind: command
    for command in (*Command.__subclasses__(), *Changing.__subclasses__())
    if command is not Changing
}
