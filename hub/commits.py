"""Checks a commit as it arrives, so that applying it cannot fail halfway."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from ..bus import wire
from ..bus.space import Batch
from ..bus.templates import Template
from ..common.errors import suggest
from ..model import frames
from ..model.acts import DIRECTORS_OWN
from ..model.game import EncodedLayers
from ..model.interactions import INTERACTIONS, Handover
from ..model.messages.to_hub import Commit, Outgoing
from ..model.picture import int32s
from .entities import Numbering
from .map_edits import MapEdit
from .options import DIRECTOR

_EXCLUSIVE_TO_HUB = {Handover.event_kind}


class Departure(NamedTuple):
    outcome: str
    farewell: str  # the same in words


class LeasedBatch(NamedTuple):
    lease_us: int | None
    batch: Batch


@dataclass
class StampedCommit:
    """A step's outputs, or an input from outside, and the time at which it takes effect."""

    time_us: int
    source: str
    contents: Commit
    numbering: Numbering = field(default_factory=Numbering)
    messages: Sequence[Outgoing] = ()  # with interactions as objects
    batches: Sequence[LeasedBatch] = ()
    watches: Sequence[Template] = ()
    taken_ids: Sequence[int] = ()
    is_arrival: bool = False  # It is a federate's setup.
    departure: Departure | None = None  # Its federate leaves with it.
    outside: bool = False  # It is no federate's. Its tuples are in the space already; only the watches wait.
    layers: EncodedLayers | None = None  # whole
    map_edit: MapEdit | None = None  # It settles the ``layers`` when the commit takes effect.
    is_urgent: bool = False  # The owners of units that it writes to are not to wait for the clock to run.
    change: str | None = None  # It can be undone, with all that have this id. If that is empty, by itself.


def read_commit(
    time_us: int,
    source: str,
    contents: Commit,
    declared: Mapping[str, type[BaseModel]],
    numbering: Numbering | None = None,
) -> StampedCommit:
    """Raise ValueError for anything malformed. Only a federate's commit has a numbering."""
    commit = StampedCommit(time_us, source, contents, numbering or Numbering(), outside=numbering is None)
    if contents.numbers or contents.frame or contents.described:
        _check_frame(contents, commit.numbering)
    if contents.messages:
        commit.messages = [_read_message(message, declared, source) for message in contents.messages]
    if contents.tuples:
        commit.batches = [LeasedBatch(lease_us, Batch.read(packed)) for lease_us, packed in contents.tuples]
    if contents.watch:
        commit.watches = [Template(encoded) for encoded in contents.watch]
    for panel in contents.panels:
        wire.check_plain(panel.model_dump(), wire.MAX_NESTING + 8)
    return commit


def _check_frame(contents: Commit, numbering: Numbering) -> None:
    if len(contents.numbers) % 4 or len(contents.frame) != len(contents.numbers) * 2 * len(frames.COLUMNS):
        raise ValueError(
            f"a frame needs an int32 in 'numbers' and {len(frames.COLUMNS)} float64 in 'frame' for each row"
        )
    if impossible := frames.find_impossible(frames.from_bytes(contents.frame)):
        raise ValueError(f"in row {impossible[0]} of a frame, {impossible[1]}")
    if contents.described or contents.numbers != numbering.last_checked:
        _check_numbers(contents, numbering)


def _check_numbers(contents: Commit, numbering: Numbering) -> None:
    numbers = int32s(contents.numbers)
    described_below = numbering.described_below
    if contents.described:
        described = [each.number for each in contents.described]
        if len(set(described)) < len(described) or len({each.id for each in contents.described}) < len(
            described
        ):
            raise ValueError("a commit may describe each number and each entity once")
        if not set(numbers.tolist()).issuperset(described):
            raise ValueError("every entity that is described needs a row in the same frame")
        described_below = max(described_below, max(described) + 1)
    if np.count_nonzero(numbers.view(np.uint32) >= described_below):
        raise ValueError("a frame has a number that was never described")


def _read_message(message: Outgoing, declared: Mapping[str, type[BaseModel]], source: str) -> Outgoing:
    to, kind, body = message
    wire.check_plain(body)
    model = INTERACTIONS.get(kind) or (DIRECTORS_OWN.get(kind) if source == DIRECTOR else None)
    if model and kind not in (*_EXCLUSIVE_TO_HUB, *declared):
        interaction = model.model_validate(body)
        # Validation can make what cannot be sent, such as a huge integer.
        wire.pack(interaction.model_dump())
        return Outgoing(to, kind, interaction)
    if kind in declared:
        return Outgoing(
            to, kind, wire.plain_copy(declared[kind].model_validate(body).model_dump(by_alias=True))
        )
    if kind != "message":
        known = ["message", *declared, *INTERACTIONS.keys() - _EXCLUSIVE_TO_HUB]
        raise ValueError(f"there is no interaction type {kind!r}. {suggest(kind, known)}")
    return message
