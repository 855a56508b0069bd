"""Entity state in bulk: a float64 matrix with a row per entity and these columns."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .entities import Domain, Entity
from .fields import PlainMap
from .geodesy import destination
from .names import Names

Frame = NDArray[np.float64]
COLUMNS = ("lon", "lat", "alt_m", "heading_deg", "pitch_deg", "roll_deg", "speed_m_per_s", "health")
LON, LAT, ALT, HEADING, PITCH, ROLL, SPEED, HEALTH = range(len(COLUMNS))
LOWEST = (-180.0, -90.0, -12_000.0, -720.0, -360.0, -360.0, 0.0, 0.0)
HIGHEST = (180.0, 90.0, 1e8, 720.0, 360.0, 360.0, 1e5, 1e9)
# Numpy compares arrays of one shape far faster than it broadcasts a short row.
_BLOCK_ROWS = 2048
_LOWEST, _HIGHEST = np.tile(LOWEST, (_BLOCK_ROWS, 1)), np.tile(HIGHEST, (_BLOCK_ROWS, 1))


class Description(NamedTuple):
    """The part of an entity that seldom changes, and so travels apart from its frames."""

    id: str
    side: str
    kind: str
    domain: Domain
    attributes: PlainMap
    owner: str


def name_on_map(unit: Description | Entity) -> str:
    return str(unit.attributes.get("name") or unit.id)


def type_or_kind(unit: Description | Entity) -> str:
    return str(unit.attributes.get("type") or unit.kind)


def names_of(descriptions: Iterable[Description], others: Iterable[str] = ()) -> Names:
    return Names(((each.id, each.attributes.get("name")) for each in descriptions), others)


def find_recipients(
    names: Iterable[str], descriptions: Collection[Description], others: Iterable[str]
) -> list[str]:
    """Spell each entity, side or other name once, as the game does. One that is unknown stays as it is."""
    known = names_of(descriptions, (*others, *{each.side for each in descriptions}))
    return list(dict.fromkeys(known.find(name) or name for name in names))


def find_named(name: str, descriptions: Collection[Description]) -> Description | None:
    """Find an entity by its id, or else by the name that the map shows, in any letter case."""
    id = names_of(descriptions).find(name)
    return next((each for each in descriptions if each.id == id), None)


def from_bytes(data: bytes) -> Frame:
    return np.frombuffer(data, "<f8").reshape(-1, len(COLUMNS))


def find_impossible(frame: Frame) -> tuple[int, str] | None:
    """Return the first row with a value that is out of range or not a number, and what is wrong."""
    for first in range(0, len(frame), _BLOCK_ROWS):
        block = frame[first : first + _BLOCK_ROWS]
        possible = (block >= _LOWEST[: len(block)]) & (block <= _HIGHEST[: len(block)])
        if np.count_nonzero(possible) < possible.size:
            row, column = np.argwhere(~possible)[0]
            limits = f"{LOWEST[column]:g} to {HIGHEST[column]:g}"
            return first + int(row), f"{COLUMNS[column]} is {block[row, column]}, but must be from {limits}"
    return None


def carry_on(frame: Frame, elapsed_s: NDArray[np.float64]) -> Frame:
    """Dead-reckon in place: carry each row on in a straight line for its own elapsed time."""
    run_m = frame[:, SPEED] * elapsed_s
    if np.count_nonzero(run_m):
        if np.count_nonzero(frame[:, PITCH]):
            pitch = np.radians(frame[:, PITCH])
            frame[:, ALT] += run_m * np.sin(pitch)
            run_m *= np.cos(pitch)
        frame[:, LON], frame[:, LAT] = destination(frame[:, LON], frame[:, LAT], frame[:, HEADING], run_m)
    return frame
