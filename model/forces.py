"""A unit as it is to be placed, whoever places it: a scenario, a simulator's settings, or the umpire."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, model_validator

from ..common.quantities import Angle, Distance, Duration, Share, Speed
from ..common.settings import FOLDED, Section
from .catalogue import Figures
from .fields import Name, Position
from .interactions import MAX_POINTS, Order

MAX_FORCES = 200_000
AMMUNITION = "ammunition"  # stands for the rounds of every weapon
Engagement = Literal["hold", "self_defence", "identified", "free"]  # the rules, from the strictest
ENGAGEMENTS: tuple[Engagement, ...] = get_args(Engagement)
ENGAGEMENT_AFTER: dict[str, Engagement] = {  # each order
    "weapons_hold": "hold",
    "self_defence": "self_defence",
    "weapons_tight": "identified",
    "weapons_free": "free",
}


class Task(Section):
    """An order, without the unit that it is for."""

    action: Annotated[Name, FOLDED]
    points: list[Position] = Field(default_factory=list, max_length=MAX_POINTS)
    speed_m_per_s: Speed | None = Field(default=None, alias="speed", ge=0)
    target: Name | None = None
    details: Figures = Field(default_factory=dict)

    def order_for(self, entity: str) -> Order:
        return Order(entity=entity, **self.model_dump(include=set(Task.model_fields)))


class _Settable(Section):
    """What is given when a unit is placed, and can be changed later."""

    side: Name | None = None
    name: Name | None = None
    parent: Name | None = None
    at: Position | None = None
    heading_deg: Angle | None = Field(default=None, alias="heading")
    alt_m: Distance | None = Field(default=None, alias="altitude", ge=-12_000, le=1e8)
    health: Share | None = None
    fuel: Share | None = None
    ammunition: Share | None = None
    stores: dict[Name, Share] = Field(default_factory=dict, max_length=100)
    federate: Name | None = None
    aboard: Name | None = None

    @property
    def shares(self) -> dict[str, float]:
        """The share of full that each store is to have. A weapon's own comes after that for all ammunition."""
        usual = {"fuel": self.fuel, AMMUNITION: self.ammunition}
        return {name: share for name, share in usual.items() if share is not None} | self.stores


class Changes(_Settable):
    """What is not given stays as it is. A ``parent`` that is given as None takes the unit out of its command."""

    no_parent: bool = False

    @model_validator(mode="before")
    @classmethod
    def _null_parent(cls, given: Any) -> Any:
        is_cleared = (
            isinstance(given, dict) and "no_parent" not in given and given.get("parent", "x") in (None, "")
        )
        return given | {"parent": None, "no_parent": True} if is_cleared else given


class Force(_Settable):
    """One with no type is a headquarters: it is in the chain of command, and not on the map."""

    id: Name
    type: Name | None = None
    symbol: Name | None = None
    speed_m_per_s: Speed | None = Field(default=None, alias="speed", ge=0)
    weapons: Engagement = "identified"
    starts_s: Duration = Field(default=0.0, alias="starts")
    task: Task | None = None
    figures: Figures = Field(default_factory=dict)


def force_names(forces: Iterable[Force] | None) -> dict[str, str]:
    """Return the names that forces have, by id."""
    return {each.id: each.name for each in forces or () if each.name}


def all_under(id: str, parents: Mapping[str, object]) -> set[str]:
    """Return a force, and all those below it."""
    under = {id}
    while (
        more := {each for each, parent in parents.items() if isinstance(parent, str) and parent in under}
        - under
    ):
        under |= more
    return under
