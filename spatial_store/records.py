"""What the hub hands over to be recorded, in order. Times are simulated microseconds."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, NotRequired, TypedDict

from ..model.events import Event
from ..model.fields import PlainMap
from ..model.frames import Description
from ..model.game import Feature, Side
from ..model.geodesy import Area

MAX_CHECKPOINT_BYTES = 900 * 10**6  # Both databases refuse a row of 1 GB.
PANEL = "panel"  # the kind of a notice that is a version of a panel, and no part of the feed


class RecordedScenario(TypedDict):
    """JSON data, with no secrets, from which a game can be set up again."""

    source: str  # a bundled scenario's name, or a path
    data: PlainMap
    paths: dict[str, str]  # where each file that it names lay
    digests: NotRequired[dict[str, str]]  # SHA-256, by path
    console: NotRequired[PlainMap | None]  # what keeps the console's links working in a resumed run
    hosting: NotRequired[list[str]]  # the options that it was last hosted with
    # the digest of each file's copy in the store, by the name that it gives
    copies: NotRequired[dict[str, str]]
    # the time of each change of settings, and `data` before it
    earlier: NotRequired[list[tuple[float, PlainMap]]]
    # the time from which each edit to its files held, and `copies` before it
    earlier_copies: NotRequired[list[tuple[float, dict[str, str]]]]


class RunInfo(NamedTuple):
    """Describes a run as it starts."""

    name: str
    start: datetime
    seed: int
    lockstep: bool
    area: Area | None
    sides: dict[str, Side]
    scenario: RecordedScenario
    features: list[Feature]
    checkpoint_id: int | None = None  # The run inherits the record up to it, and goes on from it.
    branch: tuple[int, int] | None = None  # the run and time that it goes on from, if not the checkpoint's
    resumes: int | None = None  # It is this run again, which inherits nothing.
    replaced_layers: Sequence[str] = ()  # Of a run that is resumed, only these take their `features`.


class Described(NamedTuple):
    """Entities were created or redescribed. A slot stands for its entity until that is `Removed`."""

    time_us: int
    slots: list[int]
    descriptions: list[Description]


class States(NamedTuple):
    slots: bytes  # little-endian int32
    times_us: bytes  # little-endian int64; for one entity they never fall, and of equal ones the last wins
    frame: bytes  # see frames.py
    recorded_us: int = 0  # the time of the commit that had them recorded, if that is later than theirs


class Removed(NamedTuple):
    """Follows each entity's last state. Its slot may be used again, and so may its id."""

    time_us: int
    slots: list[int]


class Notice(NamedTuple):
    """An event that depends on wall time. It is kept apart, so that lockstep runs have equal events."""

    time_us: int
    event: Event


def panel_notice(time_us: int, source: str, panel: PlainMap) -> Notice:
    """Return the record of a `displays.Panel`'s fields. How many versions are kept depends on wall time."""
    cards = {"cards": panel["cards"]}
    return Notice(
        time_us, Event(time_us, PANEL, source, panel["side"], None, None, None, panel["title"], cards)
    )


class LayerEdit(NamedTuple):
    """Map layers as they are from now on. Each shape is its name, WKB and properties."""

    time_us: int
    layers: Mapping[str, Sequence[tuple[str, bytes, PlainMap]]]


class TuplesOut(NamedTuple):
    time_us: int
    source: str
    first_id: int  # The tuples are numbered on from this.
    packed: bytes  # a msgpack array of the tuples
    expires_us: int | None


class TuplesTaken(NamedTuple):
    time_us: int
    taker: str
    id_ranges: list[tuple[int, int]]  # (first, one past the last)


class Shown(NamedTuple):
    """A map overlay, kept for replay: the fields of `displays.Overlay`."""

    time_us: int
    source: str
    overlay: PlainMap


class ClockSample(NamedTuple):
    """One cycle of the rate controller. It also marks how far the game has come."""

    time_us: int
    wall_s: float  # since the hub started
    rate: float
    b: float
    mt: float
    nt: int
    h: int
    measures: int
    limited_by: str | None


class Checkpoint(NamedTuple):
    """Everything needed to go on from here. The store keeps ``data`` unread."""

    time_us: int
    data: bytes
    rolling: bool = False  # Later ones thin it out, unless another run has started from it.


class Logged(NamedTuple):
    """One entry in the record of inputs. The store keeps it unread."""

    time_us: int  # Nothing before this time depends on it.
    number: int
    entry: Sequence[Any]
    outputs: bytes | None = None  # a step's commit
    keeps_outputs: bool = False  # Otherwise they last only until the next checkpoint.


class Closing(NamedTuple):
    """The states that follow are recorded only because the game ends here. They go if it is resumed."""

    time_us: int


class Ended(NamedTuple):
    time_us: int
    outcome: str  # "finished", "stopped" or "failed"
    reason: str
    scores: PlainMap


Record = (
    Described
    | States
    | Removed
    | Event
    | Notice
    | LayerEdit
    | TuplesOut
    | TuplesTaken
    | Shown
    | ClockSample
    | Checkpoint
    | Logged
    | Closing
    | Ended
)
