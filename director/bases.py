"""Where a run can be played again from, and the inputs that follow."""

from typing import NamedTuple

from ..hub import log_entries
from ..hub.checkpoint_format import read_checkpoint
from ..hub.log_entries import Line
from ..spatial_store import input_log
from ..spatial_store.reading import Run


class Base(NamedTuple):
    """A checkpoint, or the game's start."""

    checkpoint_id: int | None = None
    time_us: int = 0
    data: bytes | None = None
    first_entry: int | None = 0  # None if no record of inputs follows it


def base_at(run: Run, time_s: float | None) -> Base:
    """An automatic checkpoint at that very time is passed over, as it may have what was done in a pause there."""
    found = run.checkpoint(time_s, rolling_too=time_s is None)
    if found is None:
        return Base()
    checkpoint_id, (time_us, data) = found
    return Base(checkpoint_id, time_us, data, read_checkpoint(data).hub["entries"])


def lines_after(run: Run, base: Base, until_s: float) -> tuple[list[Line], bool]:
    """Return the entries that follow a base, and whether none is missing among them."""
    lines: list[Line] = []
    first = 1 if base.first_entry is None else base.first_entry
    for number, stored, outputs in input_log.read_entries(run.database, run.id, first, until_s):
        if base.first_entry is None or number != first + len(lines):
            return lines, False
        lines.append(log_entries.decode(stored, outputs))
    return lines, True
