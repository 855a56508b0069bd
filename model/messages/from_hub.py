"""What the hub sends to federates, clients and directors."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from ...bus.space import Item
from ...clock.timeline import Segment
from ...common.file_transfer import Parcels
from ..events import Event
from ..fields import PlainMap
from ..frames import Description
from ..game import EncodedGame, EncodedLayers
from ..order_log import OrderEntry
from ..picture import Snapshot

REJOIN = "rejoin"  # the outcome of an `End` after which a federate is to start afresh, and join again
DisplayKind = Literal["panel", "overlay"]


class FederateWelcome(TypedDict):
    game: EncodedGame
    settings: PlainMap
    files: Parcels
    paths: dict[str, str]
    output_folder: str | None
    tardiness_limit: float
    interactions: Sequence[str]
    keeps_log: bool
    is_resumed: bool
    past: "Sequence[FromHub]"


class ClientWelcome(TypedDict):
    name: str
    start: str
    max_lag_s: float | None
    shortest_step_s: float | None
    version: int
    names: Sequence[str]


class Start(TypedDict):
    time: int
    first_step_start: int
    picture: NotRequired[Snapshot]
    own: NotRequired[Snapshot]
    kept: NotRequired[dict[str, bytes]]
    saved: NotRequired[bytes]
    continues: NotRequired[bool]  # The numbers of its entities stand as they were saved.


class Quiet(NamedTuple):
    """Lets a federate take long steps."""

    until_us: int  # Nothing of another side can be near it before then.
    record_every_us: int
    heard_us: int  # The hub has acted on its commits up to here.


class Clock(TypedDict):
    horizon: int
    safe: int
    rate: float
    segments: Sequence[Segment]
    quiet: NotRequired[Quiet]


class Described(NamedTuple):
    slots: Sequence[int]
    descriptions: Sequence[Description]


class Incoming(NamedTuple):
    sender: str
    to: tuple[str, ...]
    kind: str
    body: Any


class Update(TypedDict, total=False):
    """Its ``serial`` and ``time`` are added as it is sent, and so are always there when it arrives."""

    serial: int
    time: int
    described: Described
    slots: bytes
    frame: bytes
    removed: Sequence[int]
    layers: EncodedLayers
    sides: dict[str, PlainMap]
    messages: Sequence[Incoming]


class Hurry(TypedDict):
    time: int


class Attend(TypedDict):
    time: int


class Redo(TypedDict):
    time: int
    attend: bool
    read: int
    replies: Sequence[PlainMap]
    digest: int | None


class Replies(TypedDict):
    """What the hub has already answered to the step in hand."""

    replies: Sequence[PlainMap]


class Save(TypedDict):
    checkpoint: int


class Caution(TypedDict):
    text: str


class Reply(TypedDict):
    request: int
    result: NotRequired[Any]
    error: NotRequired[str]


class Watched(TypedDict):
    watch: int
    tuples: Sequence[Item]


class Seen(TypedDict):
    events: int
    descriptions: int
    displays: int
    layers: int
    run: int  # -1 while the hub plays its record again


class Display(NamedTuple):
    source: str
    title: str
    kind: DisplayKind
    fields: PlainMap | None  # None if it is unchanged


class Sight(TypedDict):
    """The result of a director's ``look``."""

    time: int
    seen: Seen
    slots: bytes
    frame: bytes
    times: bytes
    described: Described
    events: Sequence[Event]
    displays: Sequence[Display]
    layers: EncodedLayers | None


class CheckpointTaken(TypedDict):
    sim_time: float
    not_saved: Sequence[str]


class Sent(TypedDict):
    """The result of a director's order or act. With no id, ask again: a simulator is ``starting`` for it."""

    id: str | None
    starting: NotRequired[str]
    to: NotRequired[Sequence[str]]  # the federates that get it
    injects: NotRequired[Sequence[str]]  # the ids of those that were planned


class ActAnswer(TypedDict):
    id: str
    state: Literal["pending", "done", "refused"]
    reason: str


class UmpiresChange(TypedDict):
    id: str
    text: str


class Orders(TypedDict):
    orders: Sequence[OrderEntry]
    earlier: int  # how many are now only in the store


class Kept(TypedDict):
    notes: dict[str, dict[str, bytes]]  # by federate and key, packed
    commanded: Sequence[tuple[str, str | None]]  # the units and aspects that players have taken


class Rewound(TypedDict):
    sim_time: float
    run: int
    differs: Sequence[str]


class End(TypedDict):
    time: int
    outcome: str
    reason: str
    look: NotRequired[Sight]
    scores: NotRequired[PlainMap]
    losses: NotRequired[dict[str, float]]


class Pong(TypedDict):
    sent: float
    hub: float
    segments: Sequence[Segment]


FromHub = (
    tuple[Literal["welcome"], FederateWelcome | ClientWelcome]
    | tuple[Literal["start"], Start]
    | tuple[Literal["clock"], Clock]
    | tuple[Literal["update"], Update]
    | tuple[Literal["hurry"], Hurry]
    | tuple[Literal["attend"], Attend]
    | tuple[Literal["redo"], Redo]
    | tuple[Literal["replies"], Replies]
    | tuple[Literal["save"], Save]
    | tuple[Literal["warning"], Caution]
    | tuple[Literal["reply"], Reply]
    | tuple[Literal["watched"], Watched]
    | tuple[Literal["end"], End]
)
