"""Injects: what the umpire has prepared, each to happen at a time, on an event, or by hand."""

from collections.abc import Callable, Container, Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self, TypedDict

from pydantic import Field, model_validator

from ..common.errors import UserError
from ..common.quantities import Distance, Duration, as_validator
from ..common.settings import FOLDED, Section, Several
from ..common.times import format_duration, parse_time, write_duration
from .acts import INTELLIGENCE
from .entities import Domain
from .fields import Model, Name, PlainMap, Position
from .forces import Changes, Task
from .interactions import Contact
from .tempo_rules import ZONE_ENTRY
from .weather import describe_spell
from .words import format_position, with_article
from .written_forces import ForceSpec
from .zones import Spell, Zone

MAX_INJECTS = 10_000
MAX_ACTS = 200  # of one kind, in one inject
MAX_UNITS_ADDED = 2000  # by one inject
MAX_TEXT_LENGTH = 7500
EDITED, FIRED, FAILED = "inject_edit", "inject", "inject_failed"  # kinds of event
EVERY_SIDE = "all"  # as a reader, unless a side, seat or federate has that name
RELATIONS = ("hostile", "neutral", "allied")
# In the order in which they are done.
ACT_KEYS = (
    *RELATIONS,
    "draw",
    "erase",
    "weather",
    "add",
    "set",
    "order",
    "reveal",
    "plant",
    "hide",
    "remove",
    "text",
)
State = Literal["waiting", "held", "fired", "failed"]


class InjectedOrder(Task):
    entity: Name
    after: bool = False


class InjectedChange(Changes):
    entity: Name


NameOf = Callable[[str], str]  # It gives what the map calls the unit with an id.


class NamedZone(Zone):
    name: Name

    def zone(self) -> Zone:
        return Zone.model_validate(self.model_dump(exclude={"name"}, exclude_defaults=True))


class Sighting(Section):
    """A unit, and the side that gains or loses its track."""

    entity: Name
    side: Name


class FalseTrack(Section):
    side: Name
    at: Position
    domain: Domain | None = None
    kind: Name | None = None
    of_side: Name | None = None
    error_m: Distance = Field(default=0.0, alias="error", ge=0)

    def report(self, target: str) -> Contact:
        identity = {"domain": self.domain, "target_kind": self.kind, "target_side": self.of_side}
        place = {"lon": self.at[0], "lat": self.at[1], "error_m": self.error_m}
        return Contact.model_validate(
            {"observer": INTELLIGENCE, "side": self.side, "target": target} | place | identity
        )


def _acts() -> Any:
    return Field(default_factory=list, max_length=MAX_ACTS)


class Act(NamedTuple):
    key: str
    given: Any
    place: int = 0  # among those of its key


class Inject(Section):
    id: Name | None = None
    at: Annotated[str, as_validator(lambda given: str(given).strip().removeprefix("T+"))] | None = None
    when: Annotated[Name, FOLDED] | None = None
    side: Name | None = None
    entity: Name | None = None
    zone: Name | None = None
    after: Name | None = None
    delay_s: Duration = Field(default=0.0, alias="delay")
    held: bool = False
    to: Several[Name] = _acts()
    sender: Name | None = Field(default=None, alias="from")
    text: str | None = Field(default=None, min_length=1, max_length=MAX_TEXT_LENGTH)
    add: Several[ForceSpec] = _acts()
    set: Several[InjectedChange] = _acts()
    order: Several[InjectedOrder] = _acts()
    remove: Several[Name] = _acts()
    reveal: Several[Sighting] = _acts()
    hide: Several[Sighting] = _acts()
    plant: Several[FalseTrack] = _acts()
    hostile: tuple[Name, Name] | None = None
    neutral: tuple[Name, Name] | None = None
    allied: tuple[Name, Name] | None = None
    draw: Several[NamedZone] = _acts()
    erase: Several[Name] = _acts()
    weather: Spell | None = None
    notes: str = Field(default="", max_length=MAX_TEXT_LENGTH)  # for the umpire alone

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if len(given := [key for key in ("at", "when", "after") if getattr(self, key) is not None]) > 1:
            raise ValueError(f"an inject has one trigger, but this has {' and '.join(given)}. Keep one")
        if self.when is None and (stray := [key for key in ("side", "entity", "zone") if getattr(self, key)]):
            raise ValueError(
                f"{stray[0]!r} narrows 'when', and there is none. A message's readers go in 'to'"
            )
        if (self.when == ZONE_ENTRY) != (self.zone is not None):
            raise ValueError(f"'zone' and 'when: {ZONE_ENTRY}' go together. Give both or neither")
        if self.delay_s and not (self.when or self.after):
            raise ValueError("'delay' counts from 'when' or 'after'. Give one of those, or use 'at'")
        if (self.to or self.sender) and not self.text:
            raise ValueError("a message needs its 'text'")
        if not any(self.acts()):
            raise ValueError(f"an inject must do something. Give it one of: {', '.join(sorted(ACT_KEYS))}")
        if sum(each.count or 1 for each in self.add) > MAX_UNITS_ADDED:
            raise ValueError(f"an inject may add {MAX_UNITS_ADDED:,} units at most. Split it up")
        return self

    def acts(self) -> Iterator[Act]:
        for key in ACT_KEYS:
            if given := getattr(self, key):
                for index, each in enumerate(given if isinstance(given, list) else [given]):
                    yield Act(key, each, index)

    def places(self) -> Iterator[Position]:
        """Yield where it puts or sends units."""
        for force in self.add:
            yield from (*filter(None, [force.at]), *(force.duty.points if force.duty else ()))
        yield from (each.at for each in self.set if each.at)
        yield from (point for each in self.order for point in each.points)

    def time_s(self, start: datetime) -> float | None:
        return None if self.at is None else parse_time(self.at, start)

    def as_written(self) -> PlainMap:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def as_typed(self) -> PlainMap:
        """Return it as a person would write it, with no list for one thing."""
        written = self.as_written() | (
            {"delay": write_duration(self.delay_s)} if self.delay_s >= 1 and self.delay_s.is_integer() else {}
        )
        return {
            key: each[0] if isinstance(each, list) and len(each) == 1 else each
            for key, each in written.items()
        }

    def content(self) -> str:
        """Return what tells it from another inject, whatever its id and whether or not it is held."""
        return self.model_dump_json(exclude={"id", "held"}, exclude_defaults=True)

    def describe_trigger(self, start: datetime, name_of: NameOf) -> str:
        if (time_s := self.time_s(start)) is not None:
            return f"at T+{format_duration(time_s)}"
        delay = f"{format_duration(self.delay_s)} after" if self.delay_s else ""
        if self.after:
            return f"{delay or 'after'} inject {self.after}"
        if self.when:
            narrowed = ", ".join(filter(None, (self.side, self.entity and name_of(self.entity), self.zone)))
            return f"{delay or 'on'} {self.when.replace('_', ' ')}{f' ({narrowed})' if narrowed else ''}"
        return "by hand"

    def describe(self, name_of: NameOf) -> str:
        return "; ".join(self._describe_act(key, given, name_of) for key, given, _ in self.acts())

    def _describe_act(self, key: str, given: Any, name_of: NameOf) -> str:
        match key:
            case "text":
                return f"tell {', '.join(self.to) or 'all sides'}: {self.message}"
            case "add":
                what = f"{given.side} {given.type}"
                what = f"{given.count} × {what}" if given.count else with_article(what)
                return f"add {given.name or given.id}, {what}"
            case "set":
                values = given.model_dump(by_alias=True, exclude_defaults=True, exclude={"entity"})
                values |= {"at": format_position(given.at)} if given.at else {}
                return f"set {name_of(given.entity)}: {', '.join(f'{name} {each}' for name, each in values.items())}"
            case "order":
                return f"order {name_of(given.entity)}: {given.action.replace('_', ' ')}"
            case "reveal":
                return f"reveal {name_of(given.entity)} to {given.side}"
            case "hide":
                return f"hide {name_of(given.entity)} from {given.side}"
            case "plant":
                return f"plant a false track for {given.side} at {format_position(given.at)}"
            case "draw" | "erase":
                return f"{key} the zone {given if key == 'erase' else given.name}"
            case "weather":
                return f"change the weather to {describe_spell(given.model_dump())}"
            case "remove":
                return f"remove {name_of(given)}"
        return f"make {' and '.join(given)} {key}"

    @property
    def message(self) -> str:
        return f"{self.sender}: {self.text}" if self.sender else self.text or ""


class InjectEdit(Model):
    """A change to the list. An inject that is put in takes the place of any with its id."""

    put: tuple[Inject, ...] = Field(default=(), max_length=MAX_INJECTS)
    remove: tuple[Name, ...] = Field(default=(), max_length=MAX_INJECTS)
    hold: tuple[Name, ...] = Field(default=(), max_length=MAX_INJECTS)
    release: tuple[Name, ...] = Field(default=(), max_length=MAX_INJECTS)
    fire: tuple[Name, ...] = Field(default=(), max_length=MAX_INJECTS)


class InjectEntry(TypedDict):
    id: str
    state: State
    time: float | None  # when it fired or is due, if that is known
    trigger: str
    text: str
    reason: str  # why it failed
    inject: PlainMap  # as in a scenario


def entry_for(
    inject: Inject, start: datetime, state: State, time_s: float | None, name_of: NameOf, reason: str = ""
) -> InjectEntry:
    return {
        "id": inject.id or "",
        "state": state,
        "time": time_s,
        "trigger": inject.describe_trigger(start, name_of),
        "text": inject.describe(name_of),
        "reason": reason,
        "inject": inject.as_written(),
    }


def check_none_follows(injects: Mapping[str, Inject], removed: Container[str | None]) -> None:
    for id, each in injects.items():
        if each.after in removed and id not in removed:
            raise UserError(f"Inject {id} comes after {each.after}. Change or delete it first.")


def numbered(injects: list[Inject], taken: set[str]) -> list[Inject]:
    """Give each that has no id the first number that is free."""
    taken = taken | {each.id for each in injects if each.id}
    if len(taken) + sum(each.id is None for each in injects) > MAX_INJECTS:
        raise UserError(f"A game may have {MAX_INJECTS:,} injects at most.")
    free = (id for number in range(1, MAX_INJECTS + 1) if (id := str(number)) not in taken)
    return [each if each.id else each.model_copy(update={"id": next(free)}) for each in injects]
