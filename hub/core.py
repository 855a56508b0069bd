"""The hub's core: takes each input to the part that it concerns, and moves time and the game's end along."""

from collections.abc import Mapping

from ..bus.wire import Fields
from ..clock.controllers import Controller
from ..clock.timeline import Segment
from ..common.times import format_duration, to_s, to_us
from ..model.acts import Act
from ..model.game import Game, encode_layers
from ..model.interactions import Order
from ..model.messages import commands, to_hub
from ..model.messages.from_hub import REJOIN, End, Pong, Quiet
from ..model.messages.status import Status
from ..model.messages.to_hub import Bye, Commit, Hello, encode_message
from ..model.scores import total_losses
from ..spatial_store.records import Closing, Ended
from . import checkpoint_state, inputs
from .admission import Admission, clock_news
from .attendance import Attendance
from .catching_up import CatchingUp
from .checking import Checked, Checker, Mistake, Refusal, check_ping
from .checkpoint_format import read_checkpoint
from .checkpoints import Checkpoints
from .commits import StampedCommit, read_commit
from .directing import Directing, Directive
from .effects import AnswerPing, Effect, GoBack, Outbox, ReadHistory
from .ending import Ending
from .game_state import GameState
from .log_entries import Directed, Script, Submitted
from .map_edits import MapEdit
from .member_states import Cause
from .members import Member, NextStep
from .options import HUB, SCRIPT, HubOptions
from .ordering import FreeRunning, Lockstep
from .pace import Pace
from .replay import Parts
from .roster import Roster
from .sessions import Session, SessionId
from .standing import attend_to_next
from .status import Reporter

_PACE_COMMANDS = frozenset(
    each.kind
    for each in (commands.SetRate, commands.Pause, commands.Resume, commands.RunUntil, commands.SetTempo)
)


class Hub:
    """Only `handle` changes it. If that raises, the fault is Warclock's own, and the hub must not be used again."""

    def __init__(
        self,
        game: Game,
        options: HubOptions,
        controller: Controller,
        now_s: float = 0.0,
        checkpoint: bytes | None = None,
        script: Script | None = None,
    ) -> None:
        saved = None if checkpoint is None else read_checkpoint(checkpoint)
        first_us = saved.hub["time_us"] if saved else 0
        policy = Lockstep if game.lockstep else FreeRunning
        self.options = options
        self.needs_advance = False  # Something has come that should be acted on before the next tick.
        self.outbox = outbox = Outbox()
        listed = (Member(name, listed=True, step=NextStep(progress_us=first_us)) for name in options.listed)
        self.roster = roster = Roster(listed, outbox)
        self.pace = pace = Pace(game, options, roster, policy.is_repeatable, controller, first_us)
        self.state = state = GameState(game, options, roster, pace, outbox)
        self.ordering = ordering = policy(options, state, roster, pace, outbox)
        self.checkpoints = checkpoints = Checkpoints(options, state, roster, pace, ordering, outbox)
        self.ending = ending = Ending(options, state, roster, pace, ordering, checkpoints)
        self._admission = Admission(options, state, roster, pace, ordering, outbox)
        self._attendance = Attendance(
            options, state, roster, pace, ordering, self._admission, checkpoints, ending, outbox
        )
        self._reporter = Reporter(options, state, roster, pace, checkpoints, ending, now_s)
        self._directing = Directing(
            options,
            state,
            roster,
            pace,
            ordering,
            checkpoints,
            ending,
            self._attendance,
            self._reporter,
            outbox,
        )
        self._checker = Checker(options, state, roster, pace, ordering, self._directing)
        self._sessions: dict[SessionId, Session] = {}
        self._told: tuple[int, int, float, Mapping[str, int]] | None = None
        if saved:
            checkpoint_state.restore(saved, options, state, roster, pace, ordering)
        state.injects.adopt((options.earlier or options).injects, first_us if saved else None)
        for time_us, order in options.orders:
            if not saved or time_us > first_us:
                ordering.hold(
                    read_commit(time_us, SCRIPT, Commit(messages=(encode_message(None, order),)), {})
                )
        state.log.now_s, self._reporter.differing = now_s, self._attendance.differing
        parts = Parts(
            options,
            state,
            roster,
            pace,
            ordering,
            self._admission,
            self._attendance,
            self._checker,
            outbox,
            self._commit,
        )
        self.catching_up = CatchingUp(parts, checkpoints, self._reporter, script)
        self.catching_up.begin(now_s, has_log=not saved or saved.hub["entries"] is not None)
        self._admission.start_those_ready(now_s)

    def name_host(self, run: int, pid: int) -> None:
        """Hear the run's number in the store, and the process that the hub lives in."""
        self.catching_up.name_run(run)
        self._reporter.hub_pid = pid

    def adopt_clients(self, other: "Hub") -> list[inputs.Input]:
        """Take over the sessions of a hub that has been left behind. Return the inputs that are then due."""
        self.state.tuples.adopt_clients(other.state.tuples)
        self._admission.once_summoned = other._admission.once_summoned | other.roster.summoned.keys()
        self.roster.is_rewound, self.roster.left_behind = True, set(other.roster.members)
        self.pace.tempo.audience = other.pace.tempo.audience
        self._sessions = {id: each for id, each in other._sessions.items() if each.role != "federate"}
        greetings: list[inputs.Input] = []
        for session in self._sessions.values():
            if session.hello and not session.role:
                greetings.append(inputs.Received(session.id, (Hello.kind, session.hello.model_dump())))
                session.hello = None
        return greetings

    def knows(self, session: SessionId) -> bool:
        return session in self._sessions

    def is_member(self, session: SessionId) -> bool:
        return self._sessions.get(session) in self.roster.by_session

    @property
    def ended(self) -> Ended | None:
        return self.ending.ended

    def time_us(self, now_s: float) -> int:
        return self.ending.time_us(now_s)

    def status(self, now_s: float) -> Status:
        return self._reporter.status(now_s)

    def handle(self, event: inputs.Input, now_s: float) -> list[Effect]:
        self.state.log.now_s = now_s
        self._take(event, now_s)
        while self.outbox.closed:
            session = self.outbox.closed.pop()
            del self._sessions[session.id]
            self.state.tuples.forget(session)
        return self.outbox.drain()

    def _take(self, event: inputs.Input, now_s: float) -> None:
        match event:
            case inputs.Received():
                if (session := self._sessions.get(event.session)) and session.is_open:
                    self._receive(session, event, now_s)
            case inputs.Advance():
                self._advance(now_s)
            case inputs.Pinged():
                if session := self._sessions.get(event.session):
                    self._answer_ping(session, event, now_s)
            case inputs.Opened():
                self._sessions[event.session] = Session(event.session, event.permit, now_s)
            case inputs.Closed():
                if session := self._sessions.get(event.session):
                    self._expel(session, event.reason, now_s)
            case inputs.StoreChecked():
                self.pace.trouble, self._reporter.warning = event
            case _ if not self.ended:
                self.needs_advance = True
                self._take_news(event, now_s)

    def _take_news(self, event: inputs.Input, now_s: float) -> None:
        match event:
            case inputs.Tick():
                self._tick(event, now_s)
            case inputs.Probed() if session := self._sessions.get(event.session):
                session.probed_s, session.is_connected = now_s, event.is_connected
                self.state.tuples.serve_waiting(self.time_us(now_s), now_s)
            case inputs.FilesRead() if (session := self._sessions.get(event.session)) and session.hello:
                if event.error:
                    self._expel(session, event.error, now_s)
                else:
                    self._attendance.arrive(session, session.hello, event.files, now_s)
            case inputs.HistoryRead() if session := self._sessions.get(event.session):
                if member := self.roster.by_session.get(session):
                    answer = {key: value for key, value in event.reply.items() if key != "request"}
                    self.state.tuples.note_answer(member, answer)
                self.outbox.send(session, ("reply", event.reply))
            case inputs.RewindAnswered():
                self.outbox.send(self._sessions.get(event.session), ("reply", event.reply))
            case inputs.LeftBehind():
                self.checkpoints.give_up("the game was rewound")
                self._end(self.ending.leave_behind(event.reason, now_s), goes_on=True)
            case inputs.CheckpointPacked():
                self.checkpoints.packed(*event)
            case inputs.LayersEdited() | inputs.Announced() if self.catching_up.replay:
                self.catching_up.parked.append(event)
            case inputs.LayersEdited():
                self._edit_layers(event, now_s)
            case inputs.Staged(commit):
                commit.time_us, commit.outside = self.ordering.input_time_us(now_s), True
                commit.numbering.accept(commit.contents)
                self.ordering.submit(commit)
            case inputs.ProcessEnded():
                self._attendance.process_ended(event, now_s)
            case inputs.StopWanted():
                self.ending.stop(event.outcome, event.reason, now_s, event.at_once)
            case inputs.Announced():
                self.state.announce(self.time_us(now_s), event.kind, event.text, recorded=False)
            case inputs.SkipIdleTime():
                self.pace.skip_to_next_stop(now_s)

    def _edit_layers(self, event: inputs.LayersEdited, now_s: float) -> None:
        layers, game = event.layers, self.state.game
        edit = MapEdit(in_store={layer: tuple(sorted(names)) for layer, names in event.edited.items()})
        if event.are_all:
            stored = {name: layers.get(name, []) for name in game.layers | layers}
            result = edit.result(game, stored, self.state.umpired)
            layers = {name: shapes for name, shapes in stored.items() if result[name] != game.features(name)}
        if layers:
            time_us = self.ordering.input_time_us(now_s)
            commit = StampedCommit(
                time_us, HUB, Commit(), layers=encode_layers(layers), map_edit=edit, outside=True
            )
            self.ordering.submit(commit)
            self._log_outside(commit)

    def _log_outside(self, commit: StampedCommit) -> None:
        if self.state.log.is_kept:
            bodies = [each.body for each in commit.messages if isinstance(each.body, Order | Act)]
            self.state.log.add(
                Submitted(checkpoint_state.save_commit(commit, 0), bodies[0].id if bodies else None)
            )

    def _receive(self, session: Session, event: inputs.Received, now_s: float) -> None:
        session.heard_s = max(session.heard_s, now_s)
        member = None if self.ended else self.roster.by_session.get(session)
        if member and not member.is_present:
            self._attendance.hear_from(member, now_s)
        if self.catching_up.replay and self.catching_up.puts_off(session, member, event):
            self.needs_advance = True
            return
        checked = self._checker.check(session, event.message, self.ended is not None, now_s)
        if member and isinstance(checked, StampedCommit):
            self._commit(member, checked, event.message[1], now_s)
            return
        # Outside lockstep, tuples move no clock, and they come by the thousand.
        self.needs_advance |= self.ordering.is_repeatable or not isinstance(
            checked, StampedCommit | to_hub.Find
        )
        self._apply(session, member, checked, now_s)
        if event.message[0] in _PACE_COMMANDS and isinstance(checked, Directive):
            self.state.log.add(Directed(self.pace.save_direction()))

    def _apply(self, session: Session, member: Member | None, checked: Checked, now_s: float) -> None:
        tuples = self.state.tuples
        match checked:
            case StampedCommit():
                self.ordering.put_outside(checked)
                self._log_outside(checked)
                tuples.serve_waiting(self.time_us(now_s), now_s)
            case to_hub.Find() if member and self.catching_up.replay:  # It did not ask this the first time.
                self.ordering.answer(member, checked)
            case to_hub.Find() if member:
                self.ordering.find(member, checked)
            case to_hub.Find():
                tuples.find_outside(session, checked, self.time_us(now_s), now_s)
            case Directive(request, commands.Rewind(time=time_s)):
                self._rewind(session, request, time_s, now_s)
            case Directive():
                self._directing.obey(session, checked, now_s)
                if isinstance(checked.action, StampedCommit):
                    self._log_outside(checked.action)
            case Mistake():
                self.outbox.reply_error(session, *checked)
            case Refusal():
                self._expel(session, checked.reason, now_s)
            case Hello():
                self._greet(session, checked, now_s)
            case Bye():
                if member:
                    self._attendance.goodbye(member, checked, now_s)
                self.outbox.close(session)
            case to_hub.Ready() if member:
                self._attendance.declare(member, checked, now_s)
            case to_hub.Progress() if member:
                member.rebuilt_share = min(1.0, checked.done / checked.total)
            case to_hub.Saved() if member:
                self.checkpoints.saved(member, checked)
            case to_hub.History() if member:
                self.outbox.add(ReadHistory(session.id, checked, max(0, member.step.start_us)))
            case to_hub.Interrupted():
                session.interrupted_s = now_s
            case to_hub.Cancel():
                tuples.cancel(session, checked.request)
            case to_hub.Watch():
                tuples.watch(session, checked)
                self.outbox.reply(session, checked.request)
            case to_hub.Echo():
                self.outbox.reply(session, checked.request)

    def _rewind(self, session: Session, request: int, time_s: float, now_s: float) -> None:
        now_us = self.time_us(now_s)
        if self.ending.under_way:
            self.outbox.reply_error(session, request, "The game is ending. Go back with `warclock branch`.")
        elif 0 <= time_s <= to_s(now_us):
            self.outbox.add(GoBack(session.id, request, min(to_us(time_s), now_us)))
        else:
            error = f"The game can go back to any time from its start to T+{format_duration(to_s(now_us))}."
            self.outbox.reply_error(session, request, f"{error} Give one of those, counted from the start.")

    def _greet(self, session: Session, hello: Hello, now_s: float) -> None:
        session.hello = hello
        if hello.role != "federate":
            self._admission.welcome_client(session, hello)
        elif reading := self._admission.files_needed(session, hello):
            self.outbox.add(reading)
        else:
            self._attendance.arrive(session, hello, {}, now_s)

    def _expel(self, session: Session, reason: str, now_s: float) -> None:
        self.needs_advance = True
        self.outbox.close(session, reason)
        if (member := self.roster.by_session.get(session)) and not self.ended:
            self._attendance.goodbye(member, Bye(error=f"the hub refused it: {reason}"), now_s)

    def _commit(self, member: Member, commit: StampedCommit, fields: Fields, now_s: float) -> None:
        contents, was_setup, tuples = commit.contents, member.step.is_setup, self.state.tuples
        member.numbering.accept(contents)
        due_us = min(commit.time_us, member.step.end_us)
        member.lengthen_step(commit.time_us)
        until_us, attend_us = self.ordering.sees_until_us(member), member.step.attend_us
        self.state.log.add_step(member, contents, fields, until_us if attend_us is None else attend_us)
        member.complete_step(contents, until_us)
        if member.declared.observer:
            member.mailbox.watch(commit.watches)
            if contents.leave:
                self._attendance.depart(member, Cause.LEAVING, "leaves", now_s)
            return
        commit.is_arrival, commit.taken_ids = was_setup and not member.in_play, tuples.confirm_takes(member)
        # Time waits for the hindmost, so an ordinary step moves nothing while another is as far behind.
        self.needs_advance |= (
            was_setup
            or commit.is_urgent
            or contents.leave
            or self.ordering.has_steps_waiting
            or all(each.step.end_us > due_us for each in self.roster.holders)
        )
        if contents.leave:
            self._attendance.depart(member, Cause.LEAVING, "leaves", now_s, commit)
        else:
            self.ordering.submit(commit)
        if commit.batches:
            tuples.serve_waiting(self.time_us(now_s), now_s)

    def _answer_ping(self, session: Session, event: inputs.Pinged, now_s: float) -> None:
        session.heard_s = max(session.heard_s, now_s)
        ping = check_ping(event.ping)
        if isinstance(ping, Refusal):
            self._expel(session, ping.reason, now_s)
            return
        if member := self.roster.by_session.get(session):
            member.hear_ping(ping, now_s, self.options.tardiness_limit)
        pong: Pong = {"sent": ping.sent, "hub": now_s, "segments": self.pace.master.timeline.upcoming(4)}
        self.outbox.add(AnswerPing(session.id, pong))

    def _tick(self, tick: inputs.Tick, now_s: float) -> None:
        for session in self._sessions.values():
            session.heard_s = tick.heard_s.get(session.id, session.heard_s)
        self._attendance.check_on_all(now_s)
        if self.catching_up.replay:
            self._advance(now_s)
            return
        if not self.ending.under_way:  # The last checkpoint is worth a longer wait.
            self.checkpoints.give_up_on_missing()
            self.checkpoints.roll_if_due(now_s)
            self._attendance.release_interrupted(now_s)
        self.state.tuples.serve_waiting(self.time_us(now_s), now_s)
        if sample := self.pace.end_cycle(now_s, self._reporter.wall_s(now_s)):
            self.outbox.record(sample)
        self._advance(now_s)

    def _advance(self, now_s: float) -> None:
        self.needs_advance = False
        if self.ended:
            return
        if self.catching_up.replay:
            if not self.catching_up.advance(now_s, is_stopped=self.ending.under_way):
                return
            parked, self.catching_up.parked = self.catching_up.parked, []
            for event in parked:
                self._take(event, now_s)
        if self.roster.started:
            self._reporter.note_start(now_s)
            self._settle(now_s)  # First, so that an event slows the clock before more time is granted.
            self._admission.start_those_ready(now_s)
            segment = self.pace.grant(now_s, self.ordering.contest(now_s))
            if segment:
                self._settle(now_s)
            self._tell_clock(segment)
            if not self.ending.under_way:
                attend_to_next(self.roster, self.pace, self.ordering, self.outbox, now_s)
            self.ordering.serve_waiting_steps()
            self.checkpoints.advance()
        if ended := self.ending.verdict(now_s):
            self._end(ended)

    def _settle(self, now_s: float) -> None:
        """Apply what is due, and let go of what no step can need any more."""
        state = self.state
        self.ordering.settle(now_s)
        if state.declared_end:
            self.ending.stop("finished", state.declared_end.reason, now_s)
        if state.tuples.may_expire:
            state.tuples.expire(
                min([self.time_us(now_s), *(each.step.start_us for each in self.roster.holders)])
            )

    def _tell_clock(self, segment: Segment | None) -> None:
        news = clock_news(self.pace, self.ordering, [segment] if segment else [])
        quiet_us = self.ordering.quiet_until_us()
        if self._told != (told := (news["horizon"], news["safe"], news["rate"], quiet_us)):
            # In lockstep, one whose step is already granted has no use for more time until more is safe.
            granted_us = -1
            if self.ordering.is_repeatable and self._told and self._told[1:] == told[1:]:
                granted_us = self._told[0]
            self._told, self.roster.told_us = told, news["horizon"]
            for session, member in self.roster.by_session.items():
                if member.is_started:
                    until_us = quiet_us.get(member.name)
                    quiet = until_us and Quiet(until_us, self.options.record_every_us, member.step.start_us)
                    can_wait = member.holds_clock and member.step.end_us <= granted_us
                    self.outbox.send(
                        session, ("clock", {**news, "quiet": quiet} if quiet else news), can_wait
                    )

    def _end(self, ended: Ended, goes_on: bool = False) -> None:
        """If the game ``goes_on``, another hub takes over the clients, and the federates join that."""
        self.outbox.release_records()
        if self.state.log.is_kept:
            self.outbox.record(Closing(ended.time_us))
        self.state.entities.record_all()
        self.outbox.record(ended)
        if goes_on:
            for session in self.roster.by_session:
                self.outbox.send(
                    session, ("end", {"time": ended.time_us, "outcome": REJOIN, "reason": ended.reason})
                )
            return
        for session in self._sessions.values():
            if session in self.roster.by_session or session.role in ("client", "director"):
                end: End = {"time": ended.time_us, "outcome": ended.outcome, "reason": ended.reason}
                if session.role == "director":
                    end["scores"], end["losses"] = ended.scores, total_losses(ended.scores, self.state.game)
                if session.last_look:  # A console gets one more look, so that it does not miss the last shot.
                    end["look"] = self.state.look(session.last_look, ended.time_us)
                self.outbox.send(session, ("end", end))
            elif session.hello and not session.role:
                self.outbox.close(session, "the game has ended.")

    def check_invariants(self) -> None:
        if not self.ended:
            self.roster.check_invariants()
        assert self.ordering.safe_us <= self.pace.master.horizon_us <= self.pace.end_at_us
        assert all(session.is_open for session in self._sessions.values())
