"""The records that a viewer is sent. docs/http-api.md describes their fields."""

from datetime import datetime
from typing import Literal, NotRequired, TypedDict

from ..entities import Domain
from ..fields import PlainMap
from ..geodesy import Area
from ..messages.status import Score
from ..order_log import OrderEntry
from ..turns import TurnStatus

Affiliation = str  # APP-6's standard identity: friend, hostile, neutral or unknown


class SeenFeature(TypedDict):
    type: Literal["Feature"]
    geometry: PlainMap  # GeoJSON
    properties: PlainMap


class SeenOverlay(TypedDict):
    id: str
    title: str
    area: Area


class Scenery(TypedDict):
    name: str
    start: datetime
    area: Area | None
    features: list[SeenFeature]
    overlays: list[SeenOverlay]
    version: str


class PlayerStatus(TypedDict):
    sim_time: float | None
    rate: float | None
    paused: bool | None
    started: bool
    ended: bool
    turn: NotRequired[TurnStatus]
    stopped: NotRequired[bool]  # It is over for now, and may be resumed.
    # Once the game has finished:
    result: NotRequired[str]
    scores: NotRequired[dict[str, Score]]
    losses: NotRequired[dict[str, float]]


class EntityColumns(TypedDict):
    id: list[str]
    name: list[str]
    side: list[str]
    kind: list[str]
    type: list[str]
    domain: list[str]
    sidc: list[str]
    aboard: list[bool]
    lon: list[float]
    lat: list[float]
    heading_deg: list[float]
    speed_m_per_s: list[float]
    health: list[float]


class SeenContact(TypedDict):
    track: int
    time: float
    expires: float
    affiliation: Affiliation
    kind: str | None
    lon: float
    lat: float
    alt_m: float | None
    error_m: float | None
    domain: Domain | None
    heading_deg: float | None
    speed_m_per_s: float | None


class SeenPicture(TypedDict):
    time: float
    version: str  # the scenery's
    sides: dict[str, Affiliation]
    total: int
    entities: EntityColumns
    contacts: list[SeenContact]
    weather: dict[str, str]  # the spells in force


class SeenEvent(TypedDict):
    number: int
    time: float
    kind: str
    side: str | None
    text: str
    lon: float | None
    lat: float | None
    radius_m: NotRequired[float]  # a detonation's
    track: NotRequired[int]  # a contact's, in a side's view
    # The director's only:
    source: NotRequired[str]
    entity: NotRequired[str | None]
    data: NotRequired[PlainMap]


class SeenOrder(OrderEntry):
    waits: bool  # for its time or its turn, so that it can still be cancelled
    track: int | None
