"""Brings a hub from its checkpoint to where the game is to go on: the replay, and then any change of settings."""

from dataclasses import replace

from ..common.times import format_duration, to_s
from ..model.messages import commands, to_hub
from . import inputs
from .checkpoints import Checkpoints
from .log_entries import Directed, Script
from .members import Member, SavedState
from .replay import Difference, Parts, Replay
from .sessions import Session, SessionId
from .status import Reporter

# These neither change the game nor tell of a moment on the way.
_ANSWERED_MEANWHILE = frozenset(
    each.kind
    for each in (
        to_hub.Bye,
        to_hub.Echo,
        commands.GetStatus,
        commands.GetGame,
        commands.Look,
        commands.SetAudience,
        commands.Drop,
        commands.Stop,
    )
)


class CatchingUp:
    def __init__(
        self, parts: Parts, checkpoints: Checkpoints, reporter: Reporter, script: Script | None
    ) -> None:
        self.replay = script and Replay(script, parts)
        self.parked: list[inputs.Input] = []  # until the replay has ended
        self.differences: list[Difference] = []
        self.failure: str | None = None
        self._hub, self._checkpoints, self._reporter = parts, checkpoints, reporter
        self._run = 0
        self._needs_checkpoint = False

    def begin(self, now_s: float, has_log: bool) -> None:
        hub, replay = self._hub, self.replay
        # No replay may have to cross a change of settings, or start from a checkpoint that knew no log.
        self._needs_checkpoint = hub.state.log.is_kept and (hub.options.earlier is not None or not has_log)
        if replay is None:
            self._go_on()
            return
        hub.state.run, hub.admission.is_needed = None, replay.needs
        self._reporter.catching_up = self._describe
        hub.outbox.is_muted = replay.recorded_until is not None
        self.advance(now_s, is_stopped=False)

    def name_run(self, run: int) -> None:
        self._run = run
        self._hub.state.run = None if self.replay else run

    def _describe(self) -> tuple[int, str]:
        assert self.replay
        return self.replay.until_us, self.replay.describe()

    def has_parked(self, session: SessionId) -> bool:
        return any(isinstance(each, inputs.Received) and each.session == session for each in self.parked)

    def puts_off(self, session: Session, member: Member | None, event: inputs.Received) -> bool:
        """Say whether a message is kept for later: a commit until its turn, and a client's until the end."""
        assert self.replay
        kind, fields = event.message
        if member and member.is_started and kind == to_hub.Commit.kind:
            self.replay.take_commit(member, fields)
            return True
        is_client = session.role in ("client", "director")
        if is_client and (kind not in _ANSWERED_MEANWHILE or self.has_parked(session.id)):
            self.parked.append(event)
            return True
        return False

    def advance(self, now_s: float, is_stopped: bool) -> bool:
        """Say whether the replay has ended."""
        replay = self.replay
        assert replay
        if is_stopped:
            replay.failure = "the game was stopped"
        is_over = replay.advance(now_s)
        self.differences = list(replay.differences.values())
        if is_over:
            self._finish(replay, now_s)
        return is_over

    def _finish(self, replay: Replay, now_s: float) -> None:
        hub, pace, roster = self._hub, self._hub.pace, self._hub.roster
        self.replay, self.failure, self._reporter.catching_up = None, replay.failure, None
        hub.state.run, hub.admission.is_needed, hub.outbox.is_muted = self._run, None, False
        if replay.recorded_until is not None:
            hub.state.log.entries = replay.recorded_until
        for member in replay.newcomers:
            member.step.progress_us = pace.master.horizon_us
            roster.members.setdefault(member.name, member)
        roster.refresh()
        if "pause" not in hub.options.resumed:
            pace.paused, pace.pause_at_us = hub.options.start_paused, None
        if replay.failure and pace.paused:
            pace.run_until(replay.until_us)
        hub.state.log.add(Directed(pace.save_direction()))
        for member in replay.unsettled():
            hub.attendance.send_back(member, "the step that it was doing again is not wanted.", now_s)
        for member in roster.holders:
            hub.ordering.interrupt_step(member, now_s)
            member.step.attend_us = None
            if member.is_started:
                hub.admission.let_go(member)
        self._tell_of(replay)
        self._checkpoints.schedule_next()
        self._go_on()

    def _tell_of(self, replay: Replay) -> None:
        state, time_us = self._hub.state, self._hub.pace.master.horizon_us
        for name, step_us in self.differences:
            self._hub.attendance.differing.add(name)
            text = f"{name} did its step to T+{format_duration(to_s(step_us))} otherwise than the first time"
            state.announce(
                time_us, "differs", f"{text}, so the game differs from there on", False, federate=name
            )
        if replay.failure:
            text = (
                f"The record could be played again only to here, as {replay.failure}. Later orders are kept"
            )
            state.announce(time_us, "differs", text, recorded=False)

    def _go_on(self) -> None:
        if earlier := self._hub.options.earlier:
            # The checkpoint must have this, for whatever starts from it.
            self._hub.state.injects.forget_script_of(earlier.overridden_injects)
        if self._needs_checkpoint:
            self._checkpoints.request(self._change_settings)

    def _change_settings(self, _: str | None) -> None:
        """Each federate that is to change starts afresh, from the save that it has just made."""
        options, game = self._hub.options, self._hub.state.game
        earlier, options.earlier = options.earlier, None
        if earlier is None:
            return
        self._hub.state.injects.adopt(options.injects, self._hub.pace.master.horizon_us)
        # The game has since gained the types that its federates declare.
        declared = {
            name: kind
            for each in self._hub.roster.members.values()
            for name, kind in each.declared.types.items()
        }
        then, now = (
            replace(each, layers={}, output_folder=None, types=declared | each.types)
            for each in (earlier.game, game)
        )
        is_game_alike = then == now
        for member in self._hub.roster.holders:
            # One that is not listed gets only the game's terrain.
            had, has = (each.listed.get(member.name, each.unlisted) for each in (earlier, options))
            if member.tape and not (is_game_alike and had == has):
                member.tape.sides = game.sides
                if member.session:
                    self._hub.attendance.send_back(
                        member, "its settings have changed.", self._hub.state.log.now_s
                    )
                member.saved = SavedState(None, member.mailbox.serial)
