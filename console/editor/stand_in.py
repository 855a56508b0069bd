"""Answers the console as a `Director` would, from a draft. So the desk's routes and page edit a file."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import ValidationError

from ...common.errors import UserError
from ...common.settings import fold_key
from ...common.times import parse_time
from ...federate.director_link import Look
from ...federate.umpire import Umpire, checked
from ...model.catalogue import find_type
from ...model.fields import PlainMap, Position
from ...model.forces import Force, force_names
from ...model.game import Game
from ...model.injects import Inject, InjectEntry, check_none_follows, entry_for, numbered
from ...model.interactions import Interaction, Order
from ...model.messages.from_hub import ActAnswer
from ...model.orders import Repertoire, fault_in
from ...model.tempo_rules import TempoRule
from ...model.zones import Spell, Zone
from ...scenarios.drafts import changes
from ...scenarios.drafts.changes import named, part, put, rounded
from ...scenarios.drafts.checking import Checked, Sketch, repertoire_of, sketch
from ...scenarios.drafts.draft import Draft
from ...scenarios.inject_sheets import read_sheet_file
from ...scenarios.overrides import value_at
from . import posing

_DONE: ActAnswer = {"id": "edit", "state": "done", "reason": ""}
SETTINGS = ("name", "description", "start", "until", "rate", "turns", "area")


class StandIn(Umpire):
    def __init__(self, draft: Draft) -> None:
        self.draft, self.lock = draft, threading.RLock()
        self.checked: Checked | None = None  # the latest, which may be of an earlier draft
        self.revision = 0
        self._sketched: tuple[object, object, Sketch] | None = None
        self._given: dict[str, tuple[str, Order]] = {}  # by unit
        self._given_in: str | None = None  # the change that they belong to
        self._last_change: str | None = None

    def _ask(self, command: str, **fields: Any) -> Any:
        raise UserError("That needs a running game. Press Play, or plan it as an inject.")

    def _chances(self, wait_s: float) -> Iterator[None]:
        yield

    def __getattr__(self, command: str) -> Callable[..., None]:
        """The rest of a director's commands are for the clock and the federates."""
        return lambda *_, **__: self._ask(command)

    @property
    def sketch(self) -> Sketch:
        with self.lock:
            data, last = self.draft.data, self.checked
            if not (self._sketched and self._sketched[0] is data and self._sketched[1] is last):
                game: Game = getattr(last, "game", Game())
                own = value_at(last.checked_data, "types") if last else None
                known = {
                    name: each
                    for name, each in game.types.items()
                    if not (isinstance(own, dict) and name in own)
                }
                made = sketch(data, self.draft.path.stem, known)
                # The world map has the usual coast.
                has_own = isinstance(made.spec.coast, str) or made.spec.base_map
                made.game.layers["coast"] = game.features("coast") if has_own else []
                self._sketched, self.revision = (data, last, made), self.revision + 1
            return self._sketched[2]

    @contextmanager
    def changing(self) -> Iterator[PlainMap]:
        with self.lock:
            self.draft.follow_file()
            if not self._change or self._change != self._given_in:
                self._given, self._given_in = {}, self._change
            before, with_last = self.draft.data, bool(self._change) and self._change == self._last_change
            with self.draft.changing(with_last=with_last) as data:
                yield data
            if self.draft.data is not before:
                self._last_change = self._change

    def undo(self, change: str | None = None, wait_s: float = 0.0) -> ActAnswer:
        """A draft goes back one change at a time."""
        with self.lock:
            self.draft.undo()
            self._last_change, self._given = None, {}
        return _DONE

    def check(self) -> Checked:
        """It may take seconds, and the draft may change meanwhile."""
        last, data, source = self.checked, self.draft.data, str(self.draft.path)
        if not (last and last.checked_data is data and last.source == source):
            self.checked = last = Checked(data, source)
        return last

    def game(self) -> Game:
        return self.sketch.game

    def look(self) -> Look:
        with self.lock:
            shown = self.sketch
            events = list(posing.order_events(shown, self._given))
            return Look(0.0, posing.entities(shown), events, {}, shown.game.layers, self.revision)

    def status(self) -> PlainMap:
        with self.lock:
            draft, spec, last, until_s = self.draft, self.sketch.spec, self.checked, None
            with suppress(UserError):
                until_s = spec.until and parse_time(spec.until, spec.start)
            return {
                **dict.fromkeys(("sim_time", "wall_time", "rate", "tardiness"), 0.0),
                **{
                    "started": True,
                    "paused": True,
                    "ended": None,
                    "federates": [],
                    "events": {},
                    "until": until_s,
                },
                "tempo": [rule.model_dump(by_alias=True) for rule in spec.tempo],
                "draft": {
                    "file": draft.path.name,
                    "revision": self.revision,
                    "saved": draft.is_saved,
                    "changed": draft.is_changed,
                    "can_undo": draft.can_undo,
                    "remark": draft.remark,
                    "trouble": draft.trouble,
                    "checking": not (last and last.checked_data is draft.data),
                    "mistakes": last.found if last else [],
                    "settings": {key: value_at(draft.data, key) for key in SETTINGS},
                    "unshown": [
                        each.name for each in spec.federates if each.settings.keys() - {"step", "terrain"}
                    ],
                },
            }

    def add_unit(
        self, id: str, type: str, side: str, at: Position | None = None, wait_s: float = 0.0, **keys: Any
    ) -> ActAnswer:
        checked(Force, id=id, type=type, side=side, at=at, **keys)
        try:
            type = find_type(type, self.sketch.game.types).name
        except ValueError as error:
            raise UserError(f"T{str(error)[1:]}") from None
        entry = {"id": id, "type": type, "side": side, "parent": None, "at": at and rounded(at), **keys}
        with self.changing() as data:
            changes.add_force(data, {key: each for key, each in entry.items() if each is not None})
        return _DONE

    def change_unit(self, id: str, wait_s: float = 0.0, **given: Any) -> ActAnswer:
        if "id" in given:
            raise UserError("A unit's id cannot change. Give it a name.")
        force = checked(Force, id=id, **{key: each for key, each in given.items() if each not in (None, "")})
        with self.changing() as data:
            changes.change_force(data, self.sketch, id, given | ({"at": force.at} if force.at else {}))
            self._check_still_shown(data, id)
        return _DONE

    def _check_still_shown(self, data: PlainMap, id: str) -> None:
        """A unit that could not be put on the map could not be picked, to put it right."""
        if lost := sketch(data, "", self.sketch.game.types).mistakes_of(id):
            raise UserError(f"{id}: {lost}")

    def remove_unit(self, id: str, wait_s: float = 0.0) -> ActAnswer:
        with self.changing() as data:
            changes.remove_force(data, self.sketch, id)
        return _DONE

    def _type_of(self, id: str) -> Any:
        game = self.sketch.game
        if force := next((each for each in game.forces or () if each.id == id and each.type), None):
            return game.types[force.type or ""]
        raise UserError(f"There is no unit {id!r}.")

    def repertoire(self, entity: str) -> Repertoire | None:
        return repertoire_of(self._type_of(entity), self.sketch.game, self.checked)

    def emit(self, interaction: Interaction) -> str:
        if not isinstance(order := interaction, Order):
            return self._ask("send")
        order = order.model_copy(update={"action": fold_key(order.action)})
        repertoire, domain = self.repertoire(order.entity), self._type_of(order.entity).domain
        if repertoire and (why := fault_in(order, repertoire, domain)):
            raise UserError(f"{order.entity} cannot obey: {why}")
        with self.lock:
            with self.changing() as data:
                is_scripted = changes.give_order(data, self.sketch, order)
            if is_scripted:
                return [*posing.scripted_orders(self.sketch)][-1]
            id = f"edit-{self.revision}"
            self._given[order.entity], self._sketched = (id, order), None
            return id

    def cancel_order(self, id: str) -> None:
        with self.changing() as data:
            scripted, written = posing.scripted_orders(self.sketch), part(data, "orders", list)
            if id not in scripted or len(scripted) != len(written):
                raise UserError(
                    "The orders have changed, or one has a mistake. Put that right, and try again."
                )
            del written[[*scripted].index(id)]
            put(data, "orders", written or None)

    def set_relation(self, relation: str, side: str, other: str) -> None:
        with self.changing() as data:
            changes.set_relation(data, self.sketch, relation, side, other)

    def set_zone(self, name: str, points: Sequence[Position] | None, **keys: Any) -> None:
        with self.changing() as data:
            zones = part(data, "zones", dict)
            if points:
                checked(Zone, points=points, **keys).feature(name)
                zone = zones[named(zones, name)] = zones.get(named(zones, name)) or {}
                keys = ({"side": None} if keys.get("public") else {}) | keys
                for key, value in (keys | {"points": [rounded(each) for each in points]}).items():
                    put(zone, key, value)
            else:
                zones.pop(named(zones, name), None)
                put(data, "zones", zones or None)

    def set_weather(self, **keys: Any) -> None:
        checked(Spell, **keys)
        with self.changing() as data:
            spells = part(data, "weather", list)
            # One for everywhere and always would hide any before it that is the same.
            keys = {key: each for key, each in keys.items() if each is not None}
            if (
                spells
                and isinstance(spells[-1], dict)
                and {*spells[-1], *keys} <= {"sea_state", "visibility"}
            ):
                keys = spells.pop() | keys
            spells.append(keys)

    def set_tempo(self, rules: list[PlainMap]) -> None:
        with self.changing() as data:
            written = {}
            for each in part(data, "tempo", list):
                with suppress(ValidationError):
                    written[TempoRule.model_validate(each).model_dump_json()] = each
            wanted = [checked(TempoRule, **each) for each in rules]
            put(
                data,
                "tempo",
                [written.get(each.model_dump_json()) or each.as_typed() for each in wanted] or None,
            )

    def _listed_injects(self, data: PlainMap) -> dict[str, tuple[int | None, Inject]]:
        """Return them by id, each with its place in the scenario's list, unless it is a spreadsheet's."""
        found: list[tuple[int | None, Inject]] = []
        written = value_at(data, "injects") or []
        for index, each in enumerate(written if isinstance(written, list) else [written]):
            with suppress(ValidationError, UserError):  # It is among the mistakes.
                if isinstance(each, str):
                    found += [(None, row.inject) for row in read_sheet_file(self.draft.path.parent / each)]
                else:
                    found.append((index, Inject.model_validate(each)))
        injects = numbered([each for _, each in found], set())
        return {each.id or "": (index, each) for (index, _), each in zip(found, injects, strict=True)}

    def injects(self) -> list[InjectEntry]:
        start, entries, names = self.sketch.spec.start, [], force_names(self.sketch.game.forces)
        for _, inject in self._listed_injects(self.draft.data).values():
            with suppress(UserError):
                state = "held" if inject.held else "waiting"
                entries.append(
                    entry_for(inject, start, state, inject.time_s(start), lambda id: names.get(id, id))
                )
        return sorted(entries, key=lambda each: (each["time"] is None, each["time"] or 0))

    def _edit_injects(self, **edit: Any) -> list[str]:
        if edit.get("fire"):
            self._ask("fire")
        with self.changing() as data:
            listed, written = self._listed_injects(data), part(data, "injects", list)

            def place_of(id: str) -> int:
                if id not in listed or (index := listed[id][0]) is None:
                    raise UserError(
                        f"Inject {id} is not in the scenario itself. Change it in its spreadsheet."
                    )
                return index

            new = numbered([Inject.model_validate(each) for each in edit.get("put", ())], {*listed})
            for inject in new:
                try:
                    inject.time_s(self.sketch.spec.start)
                except UserError as error:
                    raise UserError(f"at: {error}") from None
                if inject.id in listed:
                    written[place_of(inject.id or "")] = inject.as_typed()
                else:
                    written.append(inject.as_typed())
            after = {id: each for id, (_, each) in listed.items()} | {each.id or "": each for each in new}
            check_none_follows(after, edit.get("remove", ()))
            for id in {each.after for each in after.values() if each.after} & listed.keys():
                if (index := listed[id][0]) is not None and value_at(written[index], "id") is None:
                    put(written[index], "id", id)  # A number that only counts its place could change.
            for key, held in (("hold", True), ("release", None)):
                for id in edit.get(key, ()):
                    put(written[place_of(id)], "held", held)
            gone = {place_of(id) for id in edit.get("remove", ())}
            put(data, "injects", [each for index, each in enumerate(written) if index not in gone] or None)
        return [each.id or "" for each in new]
