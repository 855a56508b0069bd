"""The director's commands. Each is checked first, so that carrying it out cannot fail."""

import math
from typing import NamedTuple

from ..common.errors import UserError, suggest
from ..common.times import format_duration, parse_duration, parse_rate, to_s, to_us
from ..model.acts import INTELLIGENCE, Act, AddUnit, CancelOrder, SetRelation, Undo
from ..model.game import encode_game
from ..model.injects import EDITED
from ..model.interactions import Contact, Order
from ..model.messages import commands
from ..model.messages.commands import Command
from ..model.messages.from_hub import CheckpointTaken, Kept, Sent
from ..model.messages.to_hub import Commit, LogEntry, Outgoing, encode_message
from ..model.view import tracks
from . import routing
from .attendance import Attendance
from .checkpoints import Checkpoints
from .commits import StampedCommit, read_commit
from .effects import Launch, Outbox
from .ending import Ending
from .game_state import GameState
from .inject_editing import InjectEditing
from .log_entries import Directed
from .member_states import DEPARTED, Cause, State
from .options import DIRECTOR, HubOptions
from .ordering import Ordering
from .pace import Pace
from .roster import Roster
from .sessions import Session
from .status import Reporter
from .umpiring import Summons, Umpiring

MAX_BROWSED_TUPLES = 10_000
_URGENT = (Order, Act, CancelOrder, SetRelation, Contact)


class _Rate(NamedTuple):
    rate: float


class _Until(NamedTuple):
    time_us: int


class Directive(NamedTuple):
    """A command that has been checked, with whatever in it was text now read."""

    request: int
    action: Command | _Rate | _Until | StampedCommit | Summons


class Directing:
    def __init__(
        self,
        options: HubOptions,
        state: GameState,
        roster: Roster,
        pace: Pace,
        ordering: Ordering,
        checkpoints: Checkpoints,
        ending: Ending,
        attendance: Attendance,
        reporter: Reporter,
        outbox: Outbox,
    ) -> None:
        self._options, self._state, self._roster, self._pace = options, state, roster, pace
        self._ordering, self._checkpoints, self._ending = ordering, checkpoints, ending
        self._attendance, self._reporter, self._outbox = attendance, reporter, outbox
        self._umpiring = Umpiring(options, state, roster)
        self._injects = InjectEditing(state, roster, ordering, self._umpiring)

    def check(self, command: Command, now_s: float) -> Directive:
        """Raise for a director's mistake, and change nothing."""
        directive = self._check(command, now_s)
        if isinstance(command, commands.Changing) and isinstance(directive.action, StampedCommit):
            directive.action.change = command.change or ""
        return directive

    def _check(self, command: Command, now_s: float) -> Directive:
        match command:
            case commands.SetRate():
                return Directive(
                    command.request, _Rate(math.inf if command.rate is None else parse_rate(command.rate))
                )
            case commands.RunUntil():
                return Directive(command.request, self._check_until(to_us(parse_duration(command.time))))
            case commands.Send():
                return Directive(command.request, self._check_message(command.message, now_s))
            case commands.Log():
                contents, time_us = Commit(events=(command.event,)), self._ordering.input_time_us(now_s)
                return Directive(command.request, read_commit(time_us, command.source, contents, {}))
            case commands.SetZone():
                time_us, held = self._ordering.input_time_us(now_s), self._ordering.held()
                return Directive(
                    command.request, self._umpiring.zone_edit(command.name, command.zone, time_us, held)
                )
            case commands.SetWeather():
                time_us = self._ordering.input_time_us(now_s)
                return Directive(command.request, self._umpiring.weather_edit(command.spell, time_us))
            case commands.EditInjects():
                time_us = self._ordering.input_time_us(now_s)
                return Directive(command.request, self._injects.check(command.edit, time_us))
            case commands.SetReady():
                self._check_ready(command, now_s)
            case commands.SetTempo():
                zones = [zone.name for zone in self._state.game.features("zones")]
                for rule in command.rules:
                    if rule.zone is not None and rule.zone not in zones:
                        raise UserError(f"There is no zone {rule.zone!r}. {suggest(rule.zone, zones)}")
            case commands.Drop(name=name):
                here = [each.name for each in self._roster.members.values() if each.state not in DEPARTED]
                if name not in here:
                    raise UserError(f"No federate named {name!r} is in the game. {suggest(name, here)}")
            case commands.TakeCheckpoint():
                if absent := ", ".join(member.name for member in self._roster.absent()):
                    raise UserError(
                        f"A checkpoint needs every federate, and {absent} is away. Wait for it, or drop it."
                    )
        return Directive(command.request, command)

    def _check_until(self, time_us: int) -> _Until:
        horizon_us = self._pace.master.horizon_us
        if time_us < horizon_us:
            raise UserError(
                f"The game has already been granted time up to {format_duration(to_s(horizon_us))}, so it cannot "
                f"stop at {format_duration(to_s(time_us))}. Give a later time, counted from the game's start."
            )
        if (end_us := self._options.until_us) is not None and time_us > end_us:
            raise UserError(f"The game ends at T+{format_duration(to_s(end_us))}. Give an earlier time.")
        return _Until(time_us)

    def _check_message(self, message: Outgoing, now_s: float) -> StampedCommit | Summons:
        time_us, entities = self._ordering.input_time_us(now_s), self._state.entities
        commit = read_commit(time_us, DIRECTOR, Commit(messages=(message,)), self._options.interactions)
        to, kind, body = commit.messages[0]
        body = self._umpiring.complete(body, time_us)
        if isinstance(body, Summons):
            return body
        if isinstance(body, Undo) and all(each.change is None for each in self._ordering.held()):
            self._state.undoing.find(body.change)
        for name in to or ():
            member, is_side = self._roster.members.get(name), name in self._state.game.sides
            # In lockstep it would get mail until its leaving takes effect, and never read it.
            if member and member.state in DEPARTED and not (is_side or entities.owner_of(name)):
                gone = "has been dropped" if member.state is State.DROPPED else "has left"
                raise UserError(f"{name} {gone}, so it cannot be sent a message.")
            if routing.resolve([name], self._roster.members, entities, time_us):
                continue
            if is_side:
                raise UserError(f"Side {name!r} has no entities just now, so no federate would receive this.")
            if owner := entities.owner_of(name):
                raise UserError(
                    f"Nothing would receive this: {entities.label(name)}'s federate, {owner}, has left."
                )
            raise UserError(f"No federate, entity or side in the game is named {name!r}.")
        if isinstance(body, AddUnit) and (owner := self._roster.members.get(body.force.federate or "")):
            commit.time_us = max(time_us, owner.mail_from_us)  # A late joiner gets no mail before its setup.
        commit.messages = [Outgoing(to, kind, body)]
        return commit

    def _check_ready(self, command: commands.SetReady, now_s: float) -> None:
        turns, time_us = self._pace.turns, self._pace.master.read(now_s)
        if turns is None:
            raise UserError("This game is not played by turns.")
        if not turns.is_planning(time_us) or command.turn not in (None, turns.number(time_us)):
            raise UserError("The turn has begun already. Wait until the clock stands again.")
        planners = turns.planners
        if command.seat not in (*planners, *planners.values()):
            raise UserError(f"The turn does not wait for {command.seat!r}. {suggest(command.seat, planners)}")

    def _set_ready(self, command: commands.SetReady, now_s: float) -> None:
        """A side's name stands for all its seats."""
        pace, turns = self._pace, self._pace.turns
        assert turns
        seats = {seat for seat, side in turns.planners.items() if command.seat in (seat, side)}
        turns.ready = turns.ready | seats if command.ready else turns.ready - seats
        if turns.rule.starts == "when_ready" and not turns.awaited():
            self._run(pace.pause_at_us, now_s)
        self._state.log.add(Directed(pace.save_direction()))

    def _run(self, until_us: int | None, now_s: float) -> None:
        turns, time_us = self._pace.turns, self._pace.master.read(now_s)
        if turns and turns.is_planning(time_us):
            turns.begin_next(time_us)
        self._pace.run_until(until_us)

    def _submit(self, commit: StampedCommit) -> Sent:
        """Number an order or an act here, so that the reply can name it before it takes effect."""
        id, orders = None, self._state.orders
        for to, kind, body in commit.messages:
            if isinstance(body, Order | Act):
                unit = isinstance(body, Order) and self._state.entities.description_of(body.entity)
                id = orders.new_id(unit.side[:170] if unit else "act")
                body = body.model_copy(update={"id": id})
            commit.messages = [Outgoing(to, kind, body)]
            events = ()
            if isinstance(body, Contact) and body.observer == INTELLIGENCE:
                events = (self._umpiring.entry_for(body),)
            commit.contents = Commit(messages=(encode_message(to, body, kind),), events=events)
        match commit.contents.events:
            case [LogEntry(kind=tracks.DROPPED, text="", entity=str(target), data={"holder": str(side)})]:
                commit.contents = Commit(events=(self._umpiring.track_taken(target, side),))
        commit.is_urgent = not commit.messages or isinstance(commit.messages[0].body, _URGENT)
        recipients = self._recipients(commit)
        self._ordering.submit(commit)
        if edits := [each for each in commit.contents.events if each.kind == EDITED]:
            return {"id": None, "to": [], "injects": edits[0].data.get("ids", ())}
        return {"id": id, "to": recipients}

    def _recipients(self, commit: StampedCommit) -> list[str]:
        state, members = self._state, self._roster.members
        return [
            member.name
            for to, _, body in commit.messages
            for member in routing.resolve(
                to or routing.default_recipients(body, state.game), members, state.entities, commit.time_us
            )
        ]

    def _summon(self, name: str) -> Sent:
        if name not in self._roster.members and name not in self._roster.summoned:
            self._roster.summoned[name] = None
            self._outbox.add(Launch(name))
        return {"id": None, "to": [], "starting": name}

    def obey(self, session: Session, directive: Directive, now_s: float) -> None:
        (request, action), state, pace, result = directive, self._state, self._pace, None
        match action:
            case commands.GetStatus():
                result = self._reporter.status(now_s)
            case commands.GetGame():
                result = encode_game(state.game)
            case commands.Look():
                result = state.look(action, pace.master.read(now_s))
                session.last_look = commands.Look(request=0, **result["seen"])
            case commands.Browse():
                most = min(max(1, action.most), MAX_BROWSED_TUPLES)
                result = state.tuples.browse(action.template, pace.master.read(now_s), most)
            case _Rate():
                pace.request(action.rate)
            case commands.Pause():
                pace.pause()
            case commands.Resume():
                # A pause does not cancel an until.
                self._run(pace.pause_at_us if pace.paused else None, now_s)
            case _Until():
                self._run(action.time_us, now_s)
            case commands.SetReady():
                self._set_ready(action, now_s)
            case commands.GetScenario():
                result = self._options.scenario
            case commands.GetInjects():
                result = {"injects": state.injects.listed(), "pending": len(self._injects.pending())}
            case commands.SetTempo():
                pace.tempo.replace(action.rules)
            case commands.SetAudience():
                pace.tempo.audience = action.sides
            case StampedCommit():
                result = self._submit(action)
            case Summons():
                result = self._summon(action.federate)
            case commands.GetOrders():
                result = state.orders.listed(action)
            case commands.GetRepertoire():
                repertoire = state.orders.repertoires.get(taker := state.orders.taker_of(action.entity))
                result = repertoire and repertoire.model_dump() | {
                    "whole": None if taker == action.entity else taker
                }
            case commands.GetKept():
                members = self._roster.members.values()
                notes = {each.name: dict(each.notes.packed) for each in members if each.notes}
                result = Kept(notes=notes, commanded=state.orders.commanded)
            case commands.GetChanges():
                result = state.undoing.listed()
            case commands.GetAct(id=id):
                result = state.act_answers.get(id, {"id": id, "state": "pending", "reason": ""})
            case commands.Drop():
                member = self._roster.members[action.name]
                self._attendance.depart(member, Cause.DROP, "was dropped by the director", now_s)
            case commands.Stop():
                self._ending.stop("stopped", "the director stopped it.", now_s)
            case commands.TakeCheckpoint():
                self._checkpoints.request(lambda failure: self._answer_checkpoint(session, request, failure))
                return
        self._outbox.reply(session, request, result)

    def _answer_checkpoint(self, session: Session, request: int, failure: str | None) -> None:
        if failure:
            self._outbox.reply_error(session, request, failure)
            return
        checkpoints = self._checkpoints
        taken: CheckpointTaken = {
            "sim_time": to_s(checkpoints.last_us or 0),
            "not_saved": checkpoints.unsaveable(),
        }
        self._outbox.reply(session, request, taken)
