"""What federates tell each other: shots, contacts, orders, calls for fire and handovers."""

from typing import ClassVar, Literal

from pydantic import Field

from ..common.times import MAX_TIME_S
from .entities import Domain, Entity
from .fields import Latitude, Longitude, Model, Name, PlainMap, Position

MAX_POINTS = 1000


class Interaction(Model):
    """Something that one federate tells others. Each is recorded as an event of kind `event_kind`."""

    event_kind: ClassVar[str]


class Fire(Interaction):
    event_kind = "fire"
    shooter: Name
    side: Name
    weapon: Name
    lon: Longitude
    lat: Latitude
    alt_m: float = 0.0
    target: Name | None = None
    munition: Name | None = None  # The weapon's own entity, if it has one.
    order: Name | None = None  # The id of the order that it is fired under,
    call: Name | None = None  # or of the call for fire. With neither, the hub gives the shooter's task.


class Detonation(Interaction):
    """A weapon's end. Each owner decides what it does to its own entities.

    ``target`` is the entity struck directly, and None for a miss or a blast alone. ``damage`` is the share
    of a typical target's health that a direct hit takes; blast fades to nothing at ``radius_m``.
    ``penetration`` is on the seven-point armour scale.
    """

    event_kind = "detonation"
    shooter: Name
    side: Name
    weapon: Name
    lon: Longitude
    lat: Latitude
    alt_m: float = 0.0
    target: Name | None = None
    munition: Name | None = None
    radius_m: float = Field(default=0.0, ge=0)
    damage: float = Field(default=1.0, ge=0)
    penetration: int = Field(default=7, ge=0, le=7)
    # The hub gives the shooter's task, for a weapon that is no entity and so may have had no `Fire`.
    order: Name | None = None
    is_missile: bool = (
        False  # Defences may shoot it down. So they may any with "missile" in its weapon's name.
    )


class Contact(Interaction):
    """What ``side`` believes of ``target``, with the sensor's error. Players never see the target's id."""

    event_kind = "contact"
    observer: Name
    side: Name
    target: Name
    lon: Longitude
    lat: Latitude
    alt_m: float = 0.0
    error_m: float = Field(default=0.0, ge=0)
    domain: Domain | None = None
    target_kind: Name | None = None
    target_side: Name | None = None
    heading_deg: float | None = None
    speed_m_per_s: float | None = None


class Order(Interaction):
    """An instruction to one entity. It starts at once, ``at`` a time, or ``after`` the last task is done."""

    event_kind = "order"
    entity: Name
    action: Name
    points: tuple[Position, ...] = Field(default=(), max_length=MAX_POINTS)
    speed_m_per_s: float | None = Field(default=None, ge=0)
    details: PlainMap = Field(default_factory=dict)
    target: Name | None = None
    at: float | None = Field(default=None, ge=0, le=MAX_TIME_S)
    after: bool = False
    id: Name | None = None  # The hub gives it.
    author: Name | None = None  # The hub gives it, unless the director names one.


class FireMission(Interaction):
    """A call for fire, with status ``requested``, and each answer to it, under the same ``id``."""

    event_kind = "fire_mission"
    id: Name
    caller: Name  # The entity or federate that answers go to.
    side: Name
    lon: Longitude
    lat: Latitude
    status: Literal["requested", "accepted", "refused", "complete"] = "requested"
    reason: str = ""
    # In a call, who should fire (None: any rocket battery). In an answer, who speaks.
    firer: Name | None = None
    target: Name | None = None
    radius_m: float = Field(default=0.0, ge=0)
    rounds: int | None = Field(default=None, ge=1)
    method: Literal["when_ready", "at_time", "on_command"] = "when_ready"
    time_on_target: float | None = None


class Supply(Interaction):
    """Stock that its giver has already parted with. The taker's owner adds it, and returns what does not fit."""

    event_kind = "supply"
    giver: Name
    taker: Name
    side: Name
    store: Name
    amount: float = Field(gt=0)
    is_return: bool = False


class Handover(Interaction):
    """Tells a federate that it now owns ``entity``. A ``reason`` says why its own handover came back."""

    event_kind = "handover"
    entity: Entity
    previous_owner: str
    reason: str = ""


INTERACTIONS: dict[str, type[Interaction]] = {
    model.event_kind: model for model in (Fire, Detonation, Contact, Order, FireMission, Supply, Handover)
}
