"""A recorded run's scenario as it stood at a time, and what overrides may change in it."""

import atexit
import json
import shutil
import tempfile
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from ..common.errors import UserError
from ..common.settings import fold_key
from ..common.times import format_duration, to_s
from ..hub.options import DIRECTOR, HUB
from ..model.fields import PlainMap
from ..model.injects import EDITED, FIRED, Inject, InjectEdit, numbered
from ..scenarios import Scenario
from ..scenarios.overrides import inject_named, value_at
from ..spatial_store import file_copies
from ..spatial_store.reading import Run
from ..spatial_store.records import RecordedScenario

_LAYER_OF_KEY = {"zones": "zones", "weather": "weather", "area": "coast", "coast": "coast"}
# No step depends on these, so the latest hold for the whole of a run.
PACE_KEYS = frozenset(
    {
        "until",
        "rate",
        "controller",
        "tempo",
        "turns",
        "checkpoint_every",
        "max_lag",
        "drop_after",
        "tardiness_limit",
        "cycle",
    }
)
_COPIES_PREFIX = "warclock-copies-"


def is_brought_out(path: Path) -> bool:
    return any(each.startswith(_COPIES_PREFIX) for each in path.parts)


def edited_files(run: Run, time_s: float) -> frozenset[str]:
    """Return the data that is not as the game had it then. Code is run as it is now, so that it can be mended."""
    federates = value_at(run.scenario["data"], "federates") or ()
    children = (each for each in federates if value_at(each, "simulator") == "process")
    folders = (value_at(value_at(each, "settings"), "folder") for each in children)
    paths, code = run.scenario["paths"], {Path(each) for each in folders if isinstance(each, str)}
    return frozenset(
        named
        for named, digest in file_copies.copies_at(run.scenario, time_s).items()
        if named in paths and not named.endswith(".py") and Path(named) not in code
        if file_copies.differs(named, Path(paths[named]), digest)
    )


def recorded_scenario(
    run: Run,
    time_s: float,
    overrides: Sequence[str] = (),
    known: Scenario | None = None,
    edited: Container[str] = (),
) -> Scenario:
    """Return a run's scenario as it stood at a time. Files that are gone or ``edited`` are taken from the store."""
    recorded = run.scenario
    data = _data_at(recorded, time_s)
    if known and data is recorded["data"] and not overrides and not recorded.get("earlier"):
        return known
    places = {named: Path(path) for named, path in recorded["paths"].items()}
    places |= {
        named: path for named, path in (known.paths if known else {}).items() if not is_brought_out(path)
    }
    copies = file_copies.copies_at(recorded, time_s)
    is_moved = not all(path.exists() for path in places.values())
    if wanted := {
        named: digest
        for named, digest in copies.items()
        if named in edited or (is_moved and not (named in places and places[named].exists()))
    }:
        folder = tempfile.mkdtemp(prefix=_COPIES_PREFIX)
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        places |= file_copies.bring_out(run.database, wanted, Path(folder))
    return Scenario(data, recorded["source"], overrides, places)


def _paths(keys: Iterable[str]) -> list[list[str]]:
    return [[part.strip() for part in key.partition("=")[0].split(".")] for key in keys]


def refuse_other_forces(keys: Iterable[str]) -> None:
    if any(fold_key(path[0]) == "forces" for path in _paths(keys)):
        raise UserError(
            "A game that has begun keeps the forces that it has, so a change to 'forces' would do nothing. "
            "Change their types, or give an inject that adds, sets or removes a unit."
        )


def layers_named(keys: Iterable[str]) -> frozenset[str]:
    """Return the layers of the map that overrides replace."""
    return frozenset(filter(None, (_LAYER_OF_KEY.get(fold_key(path[0])) for path in _paths(keys))))


def injects_named(scenario: Scenario, keys: Iterable[str]) -> set[str]:
    """Return the ids of those of a scenario's injects that overrides name."""
    ids = {each.id for each in scenario.hub_options.injects}
    return {id for path in _paths(keys) if (id := inject_named(path, ids))}


def has_fired(id: str, time_us: int) -> UserError:
    return UserError(
        f"Inject {id} fired at {format_duration(to_s(time_us))}, so a change to it would do nothing. "
        "Give an earlier time with --at."
    )


def refuse_fired(run: Run, time_s: float, before: Scenario, after: Scenario, keys: Iterable[str]) -> None:
    """Refuse a change to an inject that had fired by a time. To say again what it was is no change."""
    old, new = (
        {each.id: each for each in numbered([*it.hub_options.injects], set())} for it in (before, after)
    )
    changed = {id for id in injects_named(after, keys) if old.get(id) != new[id]}
    for event in run.events([FIRED], end=time_s) if changed else ():
        if event.source == HUB and (id := str(event.data.get("inject"))) in changed:
            raise has_fired(id, event.time_us)


def umpires_edits(run: Run, time_s: float, keys: Iterable[str]) -> list[str]:
    """Return overrides that make the injects which the keys name as the umpire had them, for others to change."""
    paths = _paths(keys)
    edits: dict[str, list[tuple[float, str]]] = {}
    for event in (
        run.events([EDITED], end=time_s) if any(fold_key(each[0]) == "injects" for each in paths) else ()
    ):
        with suppress(ValidationError):  # Any director can log an event of this kind.
            edit = InjectEdit.model_validate(event.data.get("edit") if event.source == DIRECTOR else {})
            changes = [
                (each.id or "", f"={json.dumps(each.as_typed(), ensure_ascii=False)}") for each in edit.put
            ]
            changes += [(id, ".held=true") for id in edit.hold] + [(id, ".held=false") for id in edit.release]
            for id, change in changes:
                edits.setdefault(id, []).append((to_s(event.time_us), f"injects.{id}{change}"))

    def scripted(id: str, at_s: float) -> list[Inject]:
        injects = recorded_scenario(run, at_s).hub_options.injects
        return [each for each in numbered(list(injects), set()) if each.id == id]

    # A later --set has taken in the edits that came before it.
    amended_s = max((each for each, _ in run.scenario.get("earlier", ()) if each <= time_s), default=0)
    return [
        text
        for id in dict.fromkeys(filter(None, (inject_named(each, edits) for each in paths)))
        for made_s, text in edits[id]
        if made_s >= amended_s or scripted(id, made_s) == scripted(id, time_s)
    ]


def _data_at(recorded: RecordedScenario, time_s: float) -> PlainMap:
    latest = recorded["data"]
    for until_s, data in recorded.get("earlier", ()):
        if time_s < until_s:
            kept = {key: value for key, value in data.items() if fold_key(key) not in PACE_KEYS}
            return kept | {key: value for key, value in latest.items() if fold_key(key) in PACE_KEYS}
    return latest
