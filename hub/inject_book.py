"""The game's injects: what each waits for, and what became of it. `injecting` carries them out."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile

from pydantic import ValidationError

from ..common.errors import UserError
from ..common.times import to_s, to_us
from ..model import order_log
from ..model.acts import ACT_DONE, ACT_REFUSED
from ..model.events import Event
from ..model.game import Game
from ..model.injects import EDITED, FAILED, FIRED, Inject, InjectEdit, InjectEntry, entry_for, numbered
from ..model.tempo_rules import ZONE_ENTRY
from .chain_of_command import ChainOfCommand
from .checkpoint_format import SavedInjects
from .entities import EntityTable
from .options import DIRECTOR, HUB

_ANSWERS = {
    ACT_DONE: "act",
    ACT_REFUSED: "act",
    order_log.ACCEPTED: "order",
    order_log.REFUSED: "order",
    order_log.SUPERSEDED: "order",
}


@dataclass
class Planned:
    inject: Inject
    due_us: int | None = None  # for its next act
    fired_us: int | None = None
    acts_done: int = 0
    is_by_hand: bool = False
    reason: str = ""  # why an act failed
    waits_for: str | None = None  # a unit that an inject has added, and its simulator has yet to place

    @property
    def id(self) -> str:
        return self.inject.id or ""


class InjectBook:
    def __init__(
        self, game: Game, entities: EntityTable, chain: ChainOfCommand, note: Callable[[Event], None]
    ) -> None:
        self.planned: dict[str, Planned] = {}
        self.next: Planned | None = None  # the first that is due
        self.zones: set[str] = set()  # those whose entry one waits for
        # By act or order: its inject, and any new unit.
        self.unanswered: dict[str, tuple[str, str | None]] = {}
        self._game, self._entities, self._chain, self._note = game, entities, chain, note
        self._scripted: dict[str, str] = {}  # by a digest of each of the scenario's, its id
        self._listening: dict[str, list[Planned]] = {}  # by kind of event

    def adopt(self, scripted: Sequence[Inject], time_us: int | None) -> None:
        """Take the scenario's list. In a game under way, only what is new to it is added, and nothing fires twice."""
        self._part_twins(scripted)
        listed = dict(_digests(scripted))
        new = {digest: each for digest, each in listed.items() if not self._scripted.get(digest)}
        gone = {self._scripted.pop(digest) for digest in self._scripted.keys() - listed.keys()}
        # One that is only changed stays for `_put`, which knows whether its event has come.
        for old in self._unfired(gone - {each.id for each in new.values()}):
            del self.planned[old.id]
        for digest, inject in zip(new, numbered([*new.values()], {*self.planned}), strict=True):
            self._scripted[digest] = inject.id or ""
            time_s = inject.time_s(self._game.start)
            has_passed = time_us is not None and time_s is not None and to_us(time_s) <= time_us
            self._put(inject.model_copy(update={"held": True}) if has_passed else inject, time_us or 0)
        self.refresh()

    def _part_twins(self, scripted: Sequence[Inject]) -> None:
        """Where one of several that were alike now has its number as its id, the others keep their own numbers."""
        taken = {"", *(each.id for each in scripted)}
        for text in {_content(each) for each in scripted if each.id is None}:
            digests = [*takewhile(self._scripted.__contains__, (_digest(text, each) for each in count(1)))]
            ids = sorted((self._scripted[each] for each in digests), key=taken.__contains__)
            self._scripted.update(zip(digests, ids, strict=True))

    def forget_script_of(self, ids: Container[str]) -> None:
        """Have `adopt` take these as new, even one that is set back to what it was before the umpire changed it."""
        self._scripted = {digest: "" if id in ids else id for digest, id in self._scripted.items()}

    def _put(self, inject: Inject, time_us: int) -> None:
        old = self.planned.get(inject.id or "")
        if old and (old.fired_us is not None or old.is_by_hand):
            return
        before, due_us = self.planned.get(inject.after or ""), None
        if (time_s := inject.time_s(self._game.start)) is not None:
            due_us = to_us(time_s)
        elif before and before.fired_us is not None:
            due_us = before.fired_us + to_us(inject.delay_s)
        elif old and old.due_us is not None and inject.when and _event_of(old.inject) == _event_of(inject):
            due_us = old.due_us + to_us(inject.delay_s - old.inject.delay_s)  # Its event has come already.
        if due_us is not None and not inject.held:
            due_us = max(due_us, time_us)
        self.planned[inject.id or ""] = Planned(inject, due_us)

    def refresh(self) -> None:
        self._listening = {}
        for each in self.planned.values():
            if each.fired_us is None and each.due_us is None and (each.inject.when or each.inject.after):
                self._listening.setdefault(each.inject.when or FIRED, []).append(each)
        self.zones = {each.inject.zone or "" for each in self._listening.get(ZONE_ENTRY, ())}
        due = (each for each in self.planned.values() if each.due_us is not None and not each.inject.held)
        self.next = min(due, key=lambda each: (not each.is_by_hand, each.due_us), default=None)

    def hear(self, event: Event) -> list[Planned]:
        """Take in one of the events that are recorded, and so come again in a replay. Return those that it sets off."""
        if event.kind == EDITED and event.source == DIRECTOR:
            with suppress(ValidationError, UserError):  # Any director can log an event of this kind.
                self._edit(InjectEdit.model_validate(event.data.get("edit")), event.time_us)
        elif self.unanswered and event.kind in _ANSWERS:
            self._hear_answer(event, str(event.data.get(_ANSWERS[event.kind])))
        return self.notice(event) if event.kind in self._listening and event.kind != ZONE_ENTRY else []

    def notice(self, event: Event) -> list[Planned]:
        if set_off := [
            each for each in self._listening.get(event.kind, ()) if self._fits(each.inject, event)
        ]:
            for each in set_off:
                each.due_us = event.time_us + to_us(each.inject.delay_s)
            self.refresh()
        return set_off

    def rearm(self, ids: Iterable[str]) -> None:
        """Have injects that have yet to fire wait for their events again."""
        for each in self._unfired(ids):
            if each.inject.when and not each.is_by_hand:
                each.due_us = None
        self.refresh()

    def _fits(self, inject: Inject, event: Event) -> bool:
        if inject.after:
            return event.source == HUB and event.data.get("inject") == inject.after
        unit = self._entities.description_of(event.entity or "")
        return (
            inject.side in (None, event.side or (unit and unit.side))
            and inject.zone in (None, event.data.get("zone"))
            and (inject.entity is None or inject.entity in self._chain.chain_of(event.entity))
        )

    def _edit(self, edit: InjectEdit, time_us: int) -> None:
        for inject in edit.put:
            self._put(inject, time_us)
        for ids, is_held in ((edit.hold, True), (edit.release, False), (edit.fire, False)):
            for each in self._unfired(ids):
                self._put(each.inject.model_copy(update={"held": is_held}), time_us)
        for each in self._unfired(edit.fire):
            each.due_us = time_us
        for each in self._unfired([*edit.fire, *edit.release, *(each.id or "" for each in edit.put)]):
            each.is_by_hand = each.due_us == time_us and not each.inject.held
        for each in self._unfired(edit.remove):
            del self.planned[each.id]
        self.refresh()

    def _unfired(self, ids: Iterable[str]) -> list[Planned]:
        named = (self.planned[id] for id in dict.fromkeys(ids) if id in self.planned)
        return [each for each in named if each.fired_us is None]

    def _hear_answer(self, event: Event, id: str) -> None:
        if id not in self.unanswered:
            return
        inject, unit = self.unanswered.pop(id)
        if event.kind in (ACT_REFUSED, order_log.REFUSED):
            self.fail(self.planned[inject], event.time_us, event.text)
        if waiting := [each for each in self.planned.values() if unit and each.waits_for == unit]:
            for each in waiting:
                each.due_us, each.waits_for = event.time_us, None
            self.refresh()

    def fail(self, planned: Planned, time_us: int, why: str) -> None:
        planned.reason = planned.reason or why
        text = f"Inject {planned.id} has failed: {why}"
        self._note(Event(time_us, FAILED, HUB, None, None, None, None, text, {"inject": planned.id}))

    def listed(self) -> list[InjectEntry]:
        """Return them by time, and then those whose time is not known."""

        def entry(each: Planned) -> InjectEntry:
            time_us = each.due_us if each.fired_us is None else each.fired_us
            unfired = "held" if each.inject.held else "waiting"
            state = "failed" if each.reason else unfired if each.fired_us is None else "fired"
            time_s = None if time_us is None else to_s(time_us)
            return entry_for(each.inject, self._game.start, state, time_s, self._chain.name_of, each.reason)

        entries = map(entry, self.planned.values())
        return sorted(entries, key=lambda each: (each["time"] is None, each["time"] or 0))

    def save(self) -> SavedInjects:
        return {
            "planned": [
                {
                    "inject": each.inject.as_written(),
                    "due_us": each.due_us,
                    "fired_us": each.fired_us,
                    "acts_done": each.acts_done,
                    "by_hand": each.is_by_hand,
                    "reason": each.reason,
                    "waits_for": each.waits_for,
                }
                for each in self.planned.values()
            ],
            "scripted": self._scripted,
            "unanswered": self.unanswered,
        }

    def restore(self, saved: SavedInjects) -> None:
        planned = (
            Planned(
                Inject.model_validate(each["inject"]),
                *(each["due_us"], each["fired_us"], each["acts_done"], each["by_hand"]),
                *(each["reason"], each["waits_for"]),
            )
            for each in saved["planned"]
        )
        self.planned = {each.id: each for each in planned}
        self._scripted, self.unanswered = dict(saved["scripted"]), dict(saved["unanswered"])
        self.refresh()


def _event_of(inject: Inject) -> tuple[str | None, ...]:
    return inject.when, inject.side, inject.entity, inject.zone


def _digests(injects: Sequence[Inject]) -> Iterator[tuple[str, Inject]]:
    """An inject that has no id is known by its content, wherever it stands in the list."""
    seen: Counter[str] = Counter()
    for each in injects:
        seen[text := _content(each)] += 1
        yield _digest(text, seen[text]), each


def _content(inject: Inject) -> str:
    return json.dumps(inject.as_written(), sort_keys=True)


def _digest(content: str, ordinal: int) -> str:
    return hashlib.blake2b(f"{ordinal} {content}".encode(), digest_size=12).hexdigest()
