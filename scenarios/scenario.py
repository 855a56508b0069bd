"""Loads a scenario, and checks everything about it that can be checked before a process starts."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..bus import wire
from ..clock.controllers import make_controller
from ..common import file_transfer
from ..common.errors import UserError, suggest
from ..common.settings import SettingError, fold_key
from ..common.times import parse_time
from ..common.yaml_files import Document
from ..federate.configuring import as_yaml_gives, assigned
from ..federate.finding import split_reference
from ..model.catalogue import UnitType, read_types
from ..model.fields import PlainMap
from ..model.game import Game
from ..spatial_store.locations import hide_passwords
from ..spatial_store.records import RecordedScenario
from . import assembly
from .casting import Casting, find_simulator
from .catalogues import bundled_types
from .forces import read_forces, read_seats
from .injects import Listed, check_injects, check_orders, check_turns, read_injects
from .mistakes import Mistakes
from .overrides import apply_override, value_at
from .spec import FORMAT_VERSION, ScenarioSpec

BUNDLED = Path(__file__).parent / "bundled"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.yaml"))


class Scenario:
    """A checked scenario. `spec` is the file's content, `game` and `hub_options` are what the hub plays."""

    _is_draft = False

    def __init__(
        self,
        data: Any,
        source: str,
        overrides: Sequence[str] = (),
        places: dict[str, Path] | None = None,
        document: Document | None = None,
    ) -> None:
        self.source = source
        self.paths: dict[str, Path] = {}
        self._folder = BUNDLED if source in bundled_names() else Path(source).parent
        self._places = dict(places or {})
        self._document = document
        self._mistakes = mistakes = Mistakes(source, document)
        self._check_shape(data)
        if overrides and value_at(data, "forces"):
            data = self._with_implied_federates(data)  # so that an override reaches their settings too
        for text in overrides:
            data, locations, value = apply_override(data, text, self._setting_keys, self._find_file)
            mistakes.overridden += [(location, text) for location in locations]
            self._find_from_here(value)
        self.paths.clear()  # Forget the files of simulators that an override has replaced.
        self.data: PlainMap = data
        self.spec = spec = mistakes.salvage(ScenarioSpec, data)
        self.name = spec.name or Path(source).stem
        listed = read_injects(spec, self._find_file, mistakes)
        injects = [each.inject for each in listed]
        self.game = game = assembly.make_game(spec, self.name, injects, self._find_file, mistakes)
        until_s = None
        with mistakes.at("until"):
            until_s = None if spec.until is None else parse_time(spec.until, spec.start)
        with mistakes.at("controller"):
            make_controller(spec.controller)
        self.base_map = self._find_file(Path(spec.base_map)) if spec.base_map else None
        if self.base_map and not self.base_map.is_file():
            mistakes.add(
                ("base_map",), f"{self.base_map} does not exist. Give a path from the scenario's folder."
            )
        casting = Casting(spec, self._find_file, mistakes)
        self.simulators, self.references = casting.simulators, casting.references
        game.types = casting.types
        if spec.forces is not None:
            game.forces = [each.force for each in casting.forces]
        sides = {*spec.sides} or {each.side or "" for each in game.forces or ()}
        game.seats = read_seats(spec, game.forces or [], sides, mistakes.report)
        self._check_injects(listed, casting)
        # Only as it is written: a recorded game may have units that the umpire added.
        if (document or self._is_draft) and spec.forces and casting.has_only_listed_units:
            check_orders(spec, game, injects, mistakes)
        check_turns(spec, game, sides, mistakes)
        self.hub_options = assembly.make_hub_options(spec, until_s, casting.listings(game), casting.standby())
        self.hub_options.unlisted = casting.unlisted(game)
        self.hub_options.injects = injects
        self.hub_options.scenario = {
            key: self._portable(each) for key, each in data.items() if fold_key(key) != "forces"
        }
        mistakes.raise_any()

    def _portable(self, value: Any) -> Any:
        """Return it with files by their full paths, and with no passwords."""
        if isinstance(value, dict):
            return {key: self._portable(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._portable(inner) for inner in value]
        if not isinstance(value, str):
            return value
        file, name = split_reference(value) if self.paths else (None, "")
        path = self.paths.get(str(file or Path(value)))
        return hide_passwords(value) if path is None else f"{path}:{name}" if file and name else str(path)

    def _check_injects(self, listed: list[Listed], casting: Casting) -> None:
        spec, game = self.spec, self.game
        for inject, report in listed:
            for index, force in enumerate(inject.add):
                try:
                    with suppress(ValueError):  # An unknown type is reported below.
                        casting.cast_reinforcement(force)
                except UserError as error:
                    report(SettingError(("add", index), str(error)))
        names = [each.name for each in spec.federates]
        check_injects(listed, game, names, casting.has_only_listed_units, self._mistakes)

    def _with_implied_federates(self, data: PlainMap) -> PlainMap:
        ignored = Mistakes(self.source, None)
        spec = ignored.salvage(ScenarioSpec, data)
        count = len(spec.federates)
        Casting(spec, self._find_file, ignored)
        implied = [{"name": each.name, "simulator": each.simulator} for each in spec.federates[count:]]
        listed = value_at(data, "federates") or []
        return (
            assigned(data, ["federates"], listed + implied) if implied and isinstance(listed, list) else data
        )

    def _check_shape(self, data: Any) -> None:
        mistakes, version = self._mistakes, value_at(data, "version")
        if not isinstance(data, dict):
            mistakes.add(
                (),
                "a scenario is keys with values, such as 'until: 6h'. See `warclock scenarios` for examples.",
            )
        elif isinstance(version, int) and version > FORMAT_VERSION:
            mistakes.add(
                ("version",), f"this Warclock reads scenarios up to version {FORMAT_VERSION}. Upgrade it."
            )
        try:
            wire.plain_copy(data)
        except (TypeError, ValueError) as error:
            mistakes.add((), str(error))
        mistakes.raise_any()

    def _find_from_here(self, value: Any) -> None:
        """A path typed on the command line counts from the current folder."""
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self._find_from_here(inner)
        if isinstance(value, str):
            path = split_reference(value)[0] or Path(value)
            if os.path.exists(path):
                self._places[str(path)] = path.absolute()

    def _find_file(self, named: Path) -> Path:
        path = self._places.get(str(named)) or (self._folder / named.expanduser()).absolute()
        # A copy of a bundled scenario still finds the files that are in that scenario's own folder.
        if not os.path.exists(path) and len(named.parts) > 1 and named.parts[0] in bundled_names():
            path = BUNDLED / named
        self.paths[str(named)] = path
        return path

    def _setting_keys(self, reference: str) -> list[str]:
        try:
            return find_simulator(reference, self._find_file)[0].Settings.keys()
        except UserError:
            return []  # It is reported, with its line, when the federates are checked.

    def with_overrides(self, overrides: Sequence[str]) -> "Scenario":
        return Scenario(self.data, self.source, overrides, self.paths, self._document)

    def pack(self) -> bytes:
        """Return the scenario with every file that it names, for a machine with no shared disk."""
        return wire.pack({"data": self.data, "source": self.source, "files": file_transfer.wrap(self.paths)})

    @classmethod
    def unpack(cls, packed: bytes, folder: Path) -> "Scenario":
        fields = wire.unpack(packed)
        return cls(
            as_yaml_gives(fields["data"]),
            fields["source"],
            places=file_transfer.unwrap(fields["files"], folder),
        )

    def for_the_record(self) -> RecordedScenario:
        """Return what a store keeps of it. Files are named, not copied, and passwords are left out."""
        own = {named: str(path) for named, path in self.paths.items() if not path.is_relative_to(BUNDLED)}
        return {"source": self.source, "data": _redacted(self.data), "paths": own, "digests": self._digests()}

    def _digests(self) -> dict[str, str]:
        digests = {}
        for path in (Path(self.source), *self.paths.values()):
            if path.is_absolute() and not path.is_relative_to(BUNDLED) and os.path.isfile(path):
                with suppress(OSError), path.open("rb") as file:
                    digests[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests

    def changed_files(self, recorded: RecordedScenario) -> list[str]:
        """Return those of its files that are no longer as they were when a run was recorded."""
        then = recorded.get("digests", {})
        return [path for path, digest in self._digests().items() if then.get(path, digest) != digest]


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner) for inner in value]
    return hide_passwords(value) if isinstance(value, str) else value


def load_scenario(name_or_path: str | Path, overrides: Sequence[str] = ()) -> Scenario:
    """Load a bundled scenario or a YAML file. Each override is ``KEY=VALUE``, as for ``--set``."""
    name, path = str(name_or_path).strip().lower(), Path(name_or_path)
    if name in bundled_names() and not path.is_file():
        source, path = name, BUNDLED / f"{name}.yaml"
    elif os.path.exists(path):
        source = str(path.absolute())
    else:
        raise UserError(
            f"{name_or_path} is neither a file nor a bundled scenario. {suggest(name, bundled_names())}"
        )
    document = Document.read(path)
    return Scenario(document.data, source, overrides, document=document)


def recorded_order_of_battle(recorded: RecordedScenario) -> Game:
    """Return a game with only a run's types, forces and seats. It needs none of the scenario's simulators."""
    ignored = Mistakes(recorded["source"], None)
    spec, types = ignored.salvage(ScenarioSpec, recorded["data"]), dict(bundled_types())
    types |= read_types(spec.types, types, ignored.report)
    named = {each.type for each in spec.forces or () if each.type}
    placed = read_forces(spec, {name: UnitType(name=name) for name in named} | types, ignored.report)
    forces = [each.force for each in placed]
    return Game(types=types, forces=forces, seats=read_seats(spec, forces, set(), ignored.report))
