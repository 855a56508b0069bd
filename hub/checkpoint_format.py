"""The checkpoint's format. These keys are its stored names: changing one needs a new version, and a migration."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from ..bus.space import Item
from ..bus.templates import EncodedTemplate
from ..common.errors import UserError
from ..model import saved_data
from ..model.displays import upgraded_overlay
from ..model.fields import PlainMap
from ..model.game import EncodedLayers
from ..model.messages.from_hub import DisplayKind, Incoming
from ..model.messages.status import Score
from ..model.order_log import OrderEntry
from ..model.saved_picture import SavedPicture, picture_from_version_1

FORMAT_VERSION = 2
UNKNOWN_FEDERATE = ""  # stands where version 1 did not keep who set a score


class SavedEntities(TypedDict):
    picture: SavedPicture
    unrecorded_slots: Sequence[int]
    recorded_period: dict[str, int]  # by owner
    slots_used: int
    spare_slots: Sequence[int]
    removed_slots: Sequence[tuple[int, Sequence[int]]]  # with the time of their removal


class SavedSpace(TypedDict):
    tuples: Sequence[tuple[int, Item, int | None]]  # id, tuple and expiry
    first_ids: Sequence[tuple[int, int]]  # a time, and the first id stamped with it


class SavedTuples(TypedDict):
    next_id: int
    spaces: Sequence[SavedSpace]


class SavedScores(TypedDict):
    counts: dict[str, int | float]
    set: dict[str, dict[str, Score]]  # by name, and then by federate


class SavedDisplay(TypedDict):
    source: str
    kind: DisplayKind
    fields: PlainMap  # as on the wire


class SavedOpenOrder(TypedDict):
    order: PlainMap  # as on the wire
    sender: str
    kind: PlainMap | None  # as on the wire
    sent: bool
    waits_for: str | None


class KeptOrder(SavedOpenOrder):
    """An open order, as it stood before one of the umpire's acts."""

    state: str
    reason: str


class SavedUndoing(TypedDict):
    changes: Sequence[tuple[str, Sequence[PlainMap]]]  # each one's id and deeds, oldest first
    queue: Sequence[PlainMap]
    under_way: Sequence[PlainMap]
    refusals: Sequence[str]
    serial: int
    since_us: int
    acted_us: NotRequired[int]


class SavedOrders(TypedDict):
    entries: Sequence[OrderEntry]
    open: Sequence[SavedOpenOrder]
    timed: Sequence[tuple[int, int, str, str]]  # a heap of start, serial, entity and id
    closed: Sequence[str]
    forgotten: int
    serials: dict[str, int]
    commanded: Sequence[tuple[str, str | None]]  # entity and aspect
    declared: Sequence[tuple[Sequence[str], PlainMap]]  # as on the wire


class SavedCommit(TypedDict):
    time_us: int
    source: str
    commit: PlainMap  # as on the wire
    numbering: int  # an index into ``numberings``
    taken_ids: Sequence[int]
    arrival: bool
    departure: tuple[str, str] | None  # the outcome, and that in words
    outside: bool
    layers: EncodedLayers | None
    urgent: bool
    change: NotRequired[str | None]
    map_edit: NotRequired[PlainMap | None]


class SavedMember(TypedDict):
    ready: PlainMap  # as on the wire
    command: str | None
    holds_clock: bool
    in_play: bool
    step_start_us: int
    step_end_us: int
    progress_us: int
    in_setup: bool
    mail_from_us: int
    serial: int
    unread: Sequence[tuple[int, int, Sequence[Incoming]]]  # serial, time and messages
    watches: Sequence[EncodedTemplate]
    known_slots: Sequence[int]
    notes: dict[str, bytes] | None
    urgent_serial: int | None
    summoned: bool
    departure: NotRequired[tuple[str, str | None]]  # the status's word for how it went, and any problem
    numbering: int | None  # an index into ``numberings``


class SavedTempo(TypedDict):
    rules: Sequence[PlainMap]  # as in a scenario
    spent: Sequence[int]
    quiet_at_us: dict[int, int]


class SavedPlanned(TypedDict):
    inject: PlainMap  # as in a scenario
    due_us: int | None
    fired_us: int | None
    acts_done: int
    by_hand: bool
    reason: str
    waits_for: str | None


class SavedInjects(TypedDict):
    planned: Sequence[SavedPlanned]
    scripted: dict[str, str]  # by a digest of each of the scenario's, its id
    unanswered: dict[str, tuple[str, str | None]]  # by act or order: its inject, and any new unit


class SavedTurn(TypedDict):
    end_us: int
    ready: Sequence[str]


class SavedDirection(TypedDict):
    rate: float | None  # None if the director's wishes were not kept
    paused: bool
    pause_at_us: int | None
    tempo: SavedTempo
    turn: SavedTurn | None


class SavedHub(TypedDict):
    time_us: int
    safe_us: int
    entities: SavedEntities
    tuples: SavedTuples
    scores: SavedScores
    layers: EncodedLayers
    event_counts: dict[str, int]
    displays: Sequence[SavedDisplay]
    pending: Sequence[SavedCommit]
    numberings: Sequence[Sequence[int]]  # each is a slot for every number
    members: dict[str, SavedMember]
    direction: SavedDirection
    orders: SavedOrders | None
    injects: SavedInjects | None
    # each one's WKB and properties, or None if deleted
    umpired_zones: dict[str, tuple[bytes, PlainMap] | None]
    umpired_weather: NotRequired[dict[str, tuple[bytes, PlainMap] | None]]
    entries: int | None  # how many the record of inputs had, if it was kept
    sides: dict[str, PlainMap] | None  # as on the wire, if the umpire has changed them
    undoing: NotRequired[SavedUndoing]
    crossings: NotRequired[Sequence[tuple[tuple[str, str], int]]]  # as `ZoneWatch` has them


class SavedGame(NamedTuple):
    hub: SavedHub
    federates: Mapping[str, bytes]


def pack(hub_state: bytes, federates: Mapping[str, bytes]) -> bytes:
    """``hub_state`` is a `SavedHub`, encoded."""
    return saved_data.dump({"version": FORMAT_VERSION, "hub": hub_state, "federates": federates})


def read_checkpoint(data: bytes) -> SavedGame:
    try:
        whole = saved_data.load(data)
        if whole["version"] > FORMAT_VERSION:
            raise UserError(
                f"This checkpoint has format {whole['version']}, from a newer Warclock. Upgrade to resume it."
            )
        if whole["version"] == 1:
            return SavedGame(_from_version_1(saved_data.load(whole["hub"])), whole["federates"])
        return SavedGame(saved_data.decode(whole["hub"]), whole["federates"])
    except (zlib.error, ValueError, KeyError, TypeError):
        raise UserError(
            "This checkpoint is damaged. Go on from an earlier one with `warclock branch --at TIME`."
        ) from None


def _from_version_1(old: Any) -> SavedHub:
    world, spent = old["world"], old["spent_tempo_rules"]
    return {
        "time_us": old["time"],
        "entries": None,
        "umpired_zones": {},
        "safe_us": old["safe"],
        "entities": {
            "picture": picture_from_version_1(world["picture"]),
            "unrecorded_slots": world["unrecorded"].tolist(),
            "recorded_period": world["recorded_period"],
            "slots_used": world["slots_used"],
            "spare_slots": world["spare_slots"],
            "removed_slots": world["cooling_slots"],
        },
        "tuples": {
            "next_id": old["tuples"]["next_id"],
            "spaces": [{"tuples": tuples, "first_ids": marks} for tuples, marks in old["tuples"]["spaces"]],
        },
        # Each figure goes on as a count or a score, whichever comes next.
        "scores": {
            "counts": {},
            "set": {name: {UNKNOWN_FEDERATE: each} for name, each in old["scores"].items()},
        },
        "layers": old["layers"],
        "orders": None,
        "injects": None,
        "sides": None,
        "event_counts": old["event_counts"],
        "displays": [
            {
                "source": source,
                "kind": kind,
                "fields": upgraded_overlay(fields) if kind == "overlay" else fields,
            }
            for source, kind, fields in old["displays"]
        ],
        "pending": [_commit_from_version_1(each) for each in old["pending"]],
        "numberings": [slots.tolist() for slots in old["numberings"]],
        "members": {name: _member_from_version_1(each) for name, each in old["members"].items()},
        "direction": {
            "rate": None,
            "paused": False,
            "pause_at_us": None,
            "turn": None,
            "tempo": {"rules": spent, "spent": range(len(spent)), "quiet_at_us": {}},
        },
    }


def _commit_from_version_1(old: Any) -> SavedCommit:
    overlays = [upgraded_overlay(each) for each in old["contents"].get("overlays", ())]
    return {
        "time_us": old["time_us"],
        "source": old["source"],
        "commit": old["contents"] | {"overlays": overlays},
        "numbering": old["numbering"],
        "taken_ids": old["taken_ids"],
        "arrival": old["arrival"],
        "departure": old["departure"] and (old["departure"], old["farewell"]),
        "outside": old["outside"],
        "urgent": False,
        "layers": old["layers"],
    }


def _member_from_version_1(old: Any) -> SavedMember:
    return {
        "ready": old["declared"],
        "command": None,
        "numbering": None,
        "holds_clock": old["has_place"],
        "in_play": old["in_play"],
        "step_start_us": old["start_us"],
        "step_end_us": old["end_us"],
        "progress_us": old["progress_us"],
        "in_setup": old["in_setup"],
        "mail_from_us": old["joined_us"],
        "serial": old["serial"],
        "unread": old["unread"],
        "watches": old["watches"],
        "known_slots": old["known"].nonzero()[0].tolist(),
        "notes": None,
        "urgent_serial": None,
        "summoned": False,
    }
