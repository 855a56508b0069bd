"""Carries out the injects that are due, as the umpire's own acts. What one does depends only on the game's state."""

from collections.abc import Iterator
from typing import Any

from ..common.errors import UserError
from ..common.times import to_s
from ..model.acts import Act, AddUnit, ChangeUnit, RemoveUnit, SetRelation, revelation
from ..model.forces import Changes
from ..model.injects import EVERY_SIDE, FIRED, RELATIONS, Inject
from ..model.interactions import Interaction, Order
from ..model.messages.to_hub import Commit, LogEntry, encode_message
from ..model.view.correspondence import MESSAGE, Message
from ..model.view.viewer import UMPIRE
from ..model.written_forces import units_of
from .commits import StampedCommit, read_commit
from .game_state import GameState
from .inject_book import Planned
from .options import DIRECTOR, HubOptions
from .roster import Roster
from .umpiring import Summons, Umpiring

_SUMMARY_LENGTH = 300
Deed = Interaction | Commit | StampedCommit


class Injecting:
    def __init__(self, options: HubOptions, state: GameState, roster: Roster) -> None:
        self._state, self._book, self._entities = state, state.injects, state.entities
        self._umpiring, self._roster, self._chain = Umpiring(options, state, roster), roster, state.chain
        self._has_turns = options.turns is not None

    @property
    def next_us(self) -> int | None:
        return self._book.next and self._book.next.due_us

    def is_due(self, until_us: int) -> bool:
        first = self._book.next
        return first is not None and (first.is_by_hand or (first.due_us or 0) <= until_us)

    def fire_next(self, floor_us: int | None = None) -> None:
        """No commit still to come is stamped before ``floor_us``, or else before the inject's own time."""
        planned = self._book.next
        assert planned and planned.due_us is not None
        time_us, planned.due_us = planned.due_us, None
        # A pause must not change what a timed inject does, but seats have to plan with what it has brought.
        is_urgent, planned.is_by_hand = planned.is_by_hand or self._has_turns, False
        if planned.fired_us is None:
            planned.fired_us, summary = time_us, planned.inject.describe(self._chain.name_of)
            text = f"Inject {planned.id}: {summary[:_SUMMARY_LENGTH]}{'…' * (len(summary) > _SUMMARY_LENGTH)}"
            self._state.announce(time_us, FIRED, text, inject=planned.id)
        for key, given, _ in list(planned.inject.acts())[planned.acts_done :]:
            if coming := self._unit_awaited(planned.inject, key, given):
                planned.waits_for = coming
                break
            planned.acts_done += 1
            try:
                for deed in self._deeds(planned, key, given, time_us):
                    if commit := self._commit_for(planned, deed, time_us):
                        commit.is_urgent = is_urgent
                        self._state.apply(commit, time_us if floor_us is None else min(floor_us, time_us))
            except (UserError, ValueError) as error:
                self._book.fail(planned, time_us, str(error))
        self._book.refresh()

    def _unit_awaited(self, inject: Inject, key: str, given: Any) -> str | None:
        coming = [unit for _, unit in self._book.unanswered.values() if unit]
        subject = given if key == "remove" else getattr(given, "entity", None)
        if coming and subject and self._chain.is_headquarters(subject):  # The new unit may be under it.
            return coming[0]
        others = (
            inject.to
            if key == "text"
            else (getattr(given, each, None) for each in ("target", "parent", "aboard"))
        )
        return next((name for name in (subject, *others) if name in coming), None)

    def _units(self, name: str) -> list[str]:
        """A headquarters stands for all the units under it."""
        if not self._chain.is_headquarters(name):
            return [self._umpiring.entity(name).id]
        if under := self._chain.units_under(name):
            return under
        raise UserError(f"{name} has no units on the map.")

    def _deeds(self, planned: Planned, key: str, given: Any, time_us: int) -> Iterator[Deed]:
        match key:
            case "text":
                yield from self._messages(planned.inject)
            case "add":
                yield from (AddUnit(force=each) for each in units_of(given, self._state.game.types))
            case "set":
                changes = Changes.model_validate(given.model_dump(exclude_defaults=True, exclude={"entity"}))
                yield from (ChangeUnit(entity=id, changes=changes) for id in self._units(given.entity))
            case "order":
                ids = self._units(given.entity)
                if self._chain.is_headquarters(given.entity):
                    ids = self._chain.takers(given.order_for(given.entity), self._state.orders.repertoires)
                yield from (given.order_for(id).model_copy(update={"after": given.after}) for id in ids)
            case "remove":
                yield from (RemoveUnit(entity=id) for id in self._units(given))
            case "reveal":
                for id in self._units(given.entity):
                    yield revelation(self._entities.entity_at(id, time_us), given.side)
            case "plant":
                yield given.report(f"false-{planned.id[:170]}-{planned.acts_done}")
            case "hide":
                for id in self._units(given.entity):
                    yield Commit(events=(self._umpiring.track_taken(id, given.side),))
            case "draw":
                yield self._umpiring.zone_edit(given.name, given.zone(), time_us)
            case "erase":
                yield self._umpiring.zone_edit(given, None, time_us)
            case "weather":
                yield self._umpiring.weather_edit(given, time_us)
            case _:
                assert key in RELATIONS
                yield SetRelation.model_validate({"relation": key, "side": given[0], "other": given[1]})

    def _messages(self, inject: Inject) -> Iterator[Commit]:
        game, entities = self._state.game, self._entities
        sides = dict.fromkeys([*game.sides, *sorted(entities.sides())])
        seats: dict[str, list[str]] = {}  # by side
        others = []
        known = [*self._roster.members, *game.seats, *sides]
        spelt = {each.casefold(): each for each in known}  # A spreadsheet likes capitals.
        to = [each if each in known else spelt.get(each.casefold(), each) for each in inject.to]
        named = [each for each in to if each in known or each.casefold() != EVERY_SIDE]
        for name in dict.fromkeys(named if named and named == to else [*sides, *named]):
            if name in game.seats:
                seats.setdefault(game.seats[name].side, []).append(name)
            else:
                others.append(
                    name if name in sides or name in self._roster.members else self._umpiring.entity(name).id
                )
        if others:
            yield Commit(messages=(encode_message(tuple(others), inject.message),))
        for side, readers in seats.items():
            if side not in others:  # Each side has its own numbers, which so tell of no other.
                id = self._state.orders.new_id(f"{side[:160]}-message")
                message = Message(id=id, thread=id, author=UMPIRE, to=tuple(readers), text=inject.message)
                text, data = (
                    f"{UMPIRE} to {', '.join(readers)}: {message.text}",
                    {"message": message.model_dump(exclude_none=True)},
                )
                yield Commit(events=(LogEntry(MESSAGE, text, side, None, None, None, data),))

    def _commit_for(self, planned: Planned, deed: Deed, time_us: int) -> StampedCommit | None:
        if isinstance(deed, StampedCommit):
            return deed
        if isinstance(deed, Commit):
            return read_commit(time_us, DIRECTOR, deed, {})
        try:
            body = self._umpiring.complete(deed, time_us)
            if isinstance(body, Summons):
                raise UserError(f"{body.federate} is not yet in the game.")
        except UserError as error:  # The other units that it is for are still acted on.
            self._book.fail(planned, time_us, str(error))
            return None
        if isinstance(body, Order | Act):
            unit = isinstance(body, Order) and self._entities.description_of(body.entity)
            id = self._state.orders.new_id(f"{unit.side[:170]}-auto" if unit else "inject")
            body = body.model_copy(update={"id": id})
            new = deed.force if isinstance(deed, AddUnit) else None
            self._book.unanswered[id] = planned.id, new.id if new and new.starts_s <= to_s(time_us) else None
        return read_commit(time_us, DIRECTOR, Commit(messages=(encode_message(None, body),)), {})
