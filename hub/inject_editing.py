"""Checks a director's change to the injects. It takes effect as a commit, so it is recorded and can be replayed."""

from ..common.errors import UserError, suggest
from ..common.times import format_duration, to_us
from ..common.yaml_files import dotted
from ..model.catalogue import find_type
from ..model.inject_checking import InjectChecker
from ..model.injects import EDITED, Inject, InjectEdit, check_none_follows, numbered
from ..model.messages.to_hub import Commit, LogEntry
from .commits import StampedCommit, read_commit
from .game_state import GameState
from .options import DIRECTOR
from .ordering import Ordering
from .roster import Roster
from .umpiring import Summons, Umpiring

_VERBS = {"put": "plans", "hold": "holds", "release": "releases", "fire": "fires", "remove": "deletes"}
_IDS_SHOWN = 10


class InjectEditing:
    def __init__(self, state: GameState, roster: Roster, ordering: Ordering, umpiring: Umpiring) -> None:
        self._state, self._roster, self._ordering, self._umpiring = state, roster, ordering, umpiring

    def pending(self) -> list[LogEntry]:
        """In lockstep a change waits until time has passed it."""
        held = (each for each in self._ordering.held() if each.source == DIRECTOR)
        return [event for each in held for event in each.contents.events if event.kind == EDITED]

    def check(self, edit: InjectEdit, time_us: int) -> StampedCommit | Summons:
        planned = self._state.injects.planned
        coming = {str(id) for event in self.pending() for id in event.data.get("ids", ())}
        put = numbered(list(edit.put), {*planned, *coming})
        if len(ids := {each.id or "" for each in put}) < len(put):
            raise UserError("Two of these injects have the same id. Give each its own.")
        named = [*edit.hold, *edit.release, *edit.fire, *edit.remove]
        for id in (*sorted(ids), *named):
            if id in planned and planned[id].fired_us is not None:
                raise UserError(f"Inject {id} has fired already. To do it again, add a new one.")
            if id not in planned and id not in ids and id not in coming:
                raise UserError(f"There is no inject {id!r}. {suggest(id, planned)}")
        after = {id: each.inject for id, each in planned.items()} | {each.id or "": each for each in put}
        check_none_follows(after, edit.remove)
        if put and (summons := self._check_injects(put, [*after.values()], time_us)):
            return summons
        data = edit.model_dump(exclude_defaults=True, exclude={"put"})
        listed = data | ({"put": [each.id or "" for each in put]} if put else {})
        if not listed:
            raise UserError("Name one inject at least.")
        text = "The umpire " + ", and ".join(
            f"{_VERBS[key]} {_in_words(each)}" for key, each in listed.items()
        )
        data = {"ids": [each.id for each in put], "edit": data | {"put": [each.as_written() for each in put]}}
        return read_commit(
            time_us, DIRECTOR, Commit(events=(LogEntry(EDITED, text, None, None, None, None, data),)), {}
        )

    def _check_injects(self, put: list[Inject], every: list[Inject], time_us: int) -> Summons | None:
        game, entities = self._state.game, self._state.entities
        units = entities.picture.slot_of.keys()
        checker = InjectChecker(game, every, units, [*self._roster.members, *entities.sides()])
        for inject in put:
            for mistake in checker.mistakes_in(inject)[:1]:
                raise UserError(f"Inject {inject.id}: {dotted(mistake.location)}{mistake}")
            time_s = inject.time_s(game.start)
            if time_s is not None and to_us(time_s) < time_us - 1 and not inject.held:
                raise UserError(
                    f"Inject {inject.id}: T+{format_duration(time_s)} has passed. Give a later time, or hold it."
                )
        for force in (force for inject in put for force in inject.add if not force.federate):
            player = self._umpiring.player_of(find_type(force.type or "", game.types), force.side or "")
            if isinstance(player, Summons):
                return player
        return None


def _in_words(ids: list[str]) -> str:
    if len(ids) > _IDS_SHOWN:
        return f"{len(ids):,} injects"
    return f"inject{'s' * (len(ids) > 1)} {', '.join(ids)}"
