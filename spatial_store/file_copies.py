"""Keeps in the store a copy of each file that a scenario names, so that a run can go on wherever the store goes."""

import hashlib
import json
import logging
import sys
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgpack

from ..common import file_transfer
from ..common.errors import UserError
from . import journal
from .database import Database
from .records import RecordedScenario


def _imported_neighbours(path: Path) -> dict[str, bytes]:
    """Return the modules beside a Python file that have been imported, by their relative paths."""
    folder, found = path.resolve().parent, {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.startswith(str(folder)):
            stem = name.replace(".", "/")
            for relative in (f"{stem}.py", f"{stem}/__init__.py"):
                if Path(file) == folder / relative:
                    found[relative] = Path(file).read_bytes()
    return dict(sorted(found.items()))


def _packed(named: str, path: Path) -> tuple[bytes, str]:
    """Return a file's copy, and its digest."""
    parcel = file_transfer.wrap({named: path})[named]
    if path.suffix == ".py":
        parcel["files"] |= _imported_neighbours(path)
    packed = msgpack.Packer().pack(parcel)
    return packed, hashlib.sha256(packed).hexdigest()


def keep(database: Database, scenario: RecordedScenario) -> RecordedScenario:
    """Store each file that the store lacks, and return the scenario with the digests by which to find them."""
    copies = dict(scenario.get("copies", {}))
    for named, place in scenario.get("paths", {}).items():
        try:
            packed, digest = _packed(named, Path(place))
        except FileNotFoundError:
            continue
        except (OSError, UserError) as error:
            logging.getLogger(__name__).warning(
                "The store keeps no copy of %s, so the run needs it where it is. %s", named, error
            )
            continue
        copies[named] = digest
        if not database.query("SELECT id FROM warclock_files WHERE digest = ?", digest):
            database.insert("warclock_files", [(digest, zlib.compress(packed, 1))])
    return {**scenario, "copies": copies} if copies else scenario


def _stored(database: Database, digest: str) -> bytes | None:
    found = database.query(
        f"SELECT parcel FROM {database.readable('warclock_files')} WHERE digest = ?", digest
    )
    return found[0][0] if found else None


def copies_at(scenario: RecordedScenario, time_s: float) -> dict[str, str]:
    """Return the digests of the files as the game had them at a time."""
    earlier = (copies for until_s, copies in scenario.get("earlier_copies", ()) if time_s < until_s)
    return next(earlier, scenario.get("copies", {}))


def differs(named: str, path: Path, digest: str) -> bool:
    """Say whether a file or folder is there, and is not as its copy has it."""
    with suppress(OSError, UserError):
        return _packed(named, path)[1] != digest
    return False


def bring_out(database: Database, copies: Mapping[str, str], folder: Path) -> dict[str, Path]:
    """Write files below ``folder``, and return where they are."""
    parcels = {
        named: journal.unpack(zlib.decompress(packed))
        for named, digest in copies.items()
        if (packed := _stored(database, digest))
    }
    return file_transfer.unwrap(parcels, folder)


def _digests(scenario: RecordedScenario) -> set[str]:
    every = [scenario.get("copies", {}), *(copies for _, copies in scenario.get("earlier_copies", ()))]
    return {digest for copies in every for digest in copies.values()}


def pass_on(source: Database, target: Database, scenario: RecordedScenario) -> None:
    for digest in _digests(scenario):
        if packed := _stored(source, digest):
            target.insert("warclock_files", [(digest, packed)])


def forget_unused(database: Database) -> None:
    scenarios = database.query("SELECT scenario FROM runs")
    used = {digest for (text,) in scenarios for digest in _digests(json.loads(text))}
    unused = [row for row in database.query("SELECT digest FROM warclock_files") if row[0] not in used]
    database.run_many("DELETE FROM warclock_files WHERE digest = ?", unused)
