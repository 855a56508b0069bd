"""What the formats share."""

import zipfile
from collections.abc import Iterable, Mapping
from datetime import timedelta
from itertools import islice
from pathlib import Path

from ...common.errors import UserError
from ...common.whole_files import replacing
from ...model.game import Side
from ..reading import Run

COLOURS = {
    "Blue": "2b6cb0",
    "Red": "c53030",
    "Green": "2f855a",
    "Orange": "dd6b20",
    "Violet": "9b4dca",
    "Cyan": "0e8f9c",
    "Yellow": "b7791f",
}
_BY_SYMBOL = {"friend": "Blue", "hostile": "Red", "neutral": "Green", "unknown": "Yellow"}
_CHUNKS_PER_WRITE = 500
MAX_ZIPPED_BYTES = 2 * 10**9  # More needs ZIP64, which not every viewer reads.


def colour_names(run: Run) -> dict[str, str]:
    seen = run.database.query(
        "SELECT side FROM entities WHERE run_id = ? UNION SELECT side FROM past_descriptions WHERE run_id = ? "
        "ORDER BY 1",
        *(run.id, run.id),
    )
    return choose_colours(run.sides, (side for (side,) in seen))


def choose_colours(declared: Mapping[str, Side], others: Iterable[str]) -> dict[str, str]:
    """Return a key of `COLOURS` for each side: by its own name, by its symbol, or else the next free one."""
    sides = list(dict.fromkeys([*declared, *others]))
    chosen = {side: side.title() for side in sides if side.title() in COLOURS}
    for side in sides:
        if side not in chosen:
            symbol = declared[side].symbol if side in declared else None
            preferences = [_BY_SYMBOL.get(symbol or side), *list(COLOURS)[3:], *COLOURS]
            free = (name for name in preferences if name and name not in chosen.values())
            chosen[side] = next(free, list(COLOURS)[len(chosen) % len(COLOURS)])
    return {side: chosen[side] for side in sides}


def date_text(run: Run, seconds: float) -> str:
    moment = (run.start + timedelta(seconds=seconds)).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds") + "Z"


def write_text(path: Path, chunks: Iterable[str], zipped_as: str | None = None) -> None:
    """Write text piece by piece, so that memory does not grow with the run. It may go inside a zip file."""
    chunks = iter(chunks)
    blocks = ("".join(some).encode() for some in iter(lambda: list(islice(chunks, _CHUNKS_PER_WRITE)), []))
    with replacing(path) as draft, draft.open("wb") as file:
        if zipped_as is None:
            file.writelines(blocks)
            return
        with (
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open(zipped_as, "w") as inner,
        ):
            written = 0
            for block in blocks:
                if (written := written + len(block)) > MAX_ZIPPED_BYTES:
                    raise UserError(f"{path} would hold over 2 GB of text. Export it unzipped.")
                inner.write(block)
