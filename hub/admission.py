"""Federates and clients arriving: the welcome, rival claims to a name, and the first picture."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..bus.wire import PROTOCOL_VERSION
from ..clock.timeline import Segment
from ..common.file_transfer import Parcels
from ..common.times import to_s
from ..model.game import encode_game, encode_sides
from ..model.messages.from_hub import ClientWelcome, Clock, FederateWelcome, Start
from ..model.messages.to_hub import Hello, Ready
from .effects import Launch, Outbox, ReadFiles
from .game_state import GameState
from .member_states import WAITING_TO_START, State
from .members import LOST_AFTER_S, Member, Placement
from .options import MAX_FEDERATES, Earlier, HubOptions, Listing
from .ordering import Ordering
from .pace import Pace
from .roster import Roster
from .sessions import Session
from .tape import Tape


class _Claim(NamedTuple):
    """A hello for a name that is in use. The holder's next heartbeat, or its silence, settles it."""

    hello: Hello
    files: Parcels
    made_s: float


def clock_news(pace: Pace, ordering: Ordering, segments: list[Segment]) -> Clock:
    rate = pace.shown_rate if pace.is_running else 0.0
    return {"horizon": pace.master.horizon_us, "safe": ordering.safe_us, "rate": rate, "segments": segments}


class Admission:
    def __init__(
        self,
        options: HubOptions,
        state: GameState,
        roster: Roster,
        pace: Pace,
        ordering: Ordering,
        outbox: Outbox,
    ) -> None:
        self._options, self._state, self._roster = options, state, roster
        self._pace, self._ordering, self._outbox = pace, ordering, outbox
        self._claims: dict[Session, _Claim] = {}
        self._has_waiting = False
        self.once_summoned: set[str] = set()  # in a future that was left
        # While the record is played again, only those that it needs may join.
        self.is_needed: Callable[[str], bool] | None = None

    def _earlier(self, name: str) -> Earlier | None:
        """A federate is rebuilt with the settings that it had."""
        member = self._roster.members.get(name)
        return self._options.earlier if member and member.tape else None

    def _listing(self, hello: Hello) -> Listing:
        name, options = hello.name, self._earlier(hello.name) or self._options
        if name in self._roster.summoned:
            return options.standby.get(name, Listing())
        return options.listed.get(name, options.unlisted.get(hello.plays or "", Listing()))

    def summon(self, name: str) -> None:
        self._roster.summoned[name] = None
        if not self._outbox.is_muted:
            self._outbox.add(Launch(name))

    def files_needed(self, session: Session, hello: Hello) -> ReadFiles | None:
        paths = self._listing(hello).paths
        return ReadFiles(session.id, paths) if paths and not _shares_disk(session, hello) else None

    def claim(self, session: Session, hello: Hello, files: Parcels, now_s: float) -> None:
        self._claims[session] = _Claim(hello, files, now_s)

    def renew_claims(self, now_s: float) -> None:
        self._claims = {session: claim._replace(made_s=now_s) for session, claim in self._claims.items()}

    def settle_claims(self, now_s: float) -> list[tuple[Session, Hello, Parcels]]:
        """Refuse the claims that have failed, and return those that can be welcomed."""
        granted: dict[str, tuple[Session, Hello, Parcels]] = {}
        for session, (hello, files, made_s) in list(self._claims.items()):
            member = self._roster.members.get(hello.name)
            holder = member and member.session
            if not session.is_open:
                pass
            elif hello.name in granted or (self.is_needed and not self.is_needed(hello.name)):
                continue
            elif hello.shares_disk and hello.name in self.once_summoned - self._roster.summoned.keys():
                self._outbox.close(session, "the game has gone back to before it was called for.")
            elif holder and holder.heard_s > made_s:
                refusal = f"a federate named {hello.name!r} is already in the game. Choose another name with --name."
                self._outbox.close(session, refusal)
            elif holder and now_s - holder.heard_s <= LOST_AFTER_S:
                continue
            elif not member and len(self._roster.by_session) + len(granted) >= MAX_FEDERATES:
                self._outbox.close(session, f"it already has {MAX_FEDERATES} federates, which is the limit.")
            else:
                granted[hello.name] = session, hello, files
            del self._claims[session]
        return list(granted.values())

    def welcome(self, session: Session, hello: Hello, files: Parcels) -> None:
        name, game = hello.name, self._state.game
        newcomer = Member(name, name in self._roster.summoned, State.LEFT, holds_clock=False)
        member = self._roster.members.setdefault(name, newcomer)
        member.connect(session, hello.command)
        session.role, self._roster.by_session[session] = hello.role, member
        listing, shares_disk = self._listing(hello), _shares_disk(session, hello)
        if tape := member.tape:
            earlier, tape.sent = self._earlier(name), len(tape.messages)
            sides = earlier.game.sides if earlier and not self._state.sides_are_edited else tape.sides
            game = earlier.game if earlier else game
            game = replace(
                game, layers=tape.layers, sides=sides, output_folder=self._state.game.output_folder
            )
        forces = [each for each in game.forces or () if each.type and each.federate in (name, None)]
        has_forces = name in self._roster.summoned or (member.listed and game.forces is not None)
        welcome: FederateWelcome = {
            "game": encode_game(replace(game, forces=forces if has_forces else None)),
            "settings": listing.settings,
            "files": files,
            "paths": {named: str(path) for named, path in listing.paths.items()} if shares_disk else {},
            "output_folder": str(game.output_folder) if shares_disk and game.output_folder else None,
            "tardiness_limit": self._options.tardiness_limit,
            "interactions": list(self._options.interactions),
            "keeps_log": self._state.log.is_kept,
            "is_resumed": member.saved is not None,
            "past": list(tape.messages) if tape else (),
        }
        self._outbox.send(session, ("welcome", welcome))

    def welcome_client(self, session: Session, hello: Hello) -> None:
        session.role, game, max_lag_us = hello.role, self._state.game, self._options.max_lag_us
        steps_s = [to_s(each.declared.step_us) for each in self._roster.holders if each.has_played]
        welcome: ClientWelcome = {
            "name": game.name,
            "start": game.start.isoformat(),
            "max_lag_s": None if max_lag_us is None else to_s(max_lag_us),
            "shortest_step_s": min(steps_s, default=None),
            "version": PROTOCOL_VERSION,
            "names": session.permit.names,
        }
        self._outbox.send(session, ("welcome", welcome))

    def declare(self, member: Member, declared: Ready, now_s: float) -> None:
        member.declare(declared)
        self._state.game.types = declared.types | self._state.game.types
        self._has_waiting = True
        self.start_those_ready(now_s)

    def start_those_ready(self, now_s: float) -> None:
        """Time starts once all that hold the clock are ready. After that, each starts as soon as it can."""
        roster = self._roster
        if roster.started and not self._has_waiting:
            return
        if self.is_needed:
            for member in [each for each in roster.holders if each.state in WAITING_TO_START and each.tape]:
                self._start(member, now_s)
                roster.started = True
            return
        if not (roster.started or all(member.is_ready for member in roster.holders)):
            return
        self._has_waiting = False
        for member in roster.members.values():
            if member.state in WAITING_TO_START:
                # In lockstep, a successor inherits nothing until the last commits under its name are applied.
                if roster.started and not member.tape and self._ordering.has_due_commit_from(member.name):
                    self._has_waiting = True
                else:
                    self._start(member, now_s)
        roster.started = True

    def _start(self, member: Member, now_s: float) -> None:
        tape, has_save = member.tape, bool(member.saved and member.saved.data)
        if tape:
            member.start()
            for message in tape.messages[tape.sent :]:
                self._outbox.send(member.session, message)
        else:
            self._ordering.abandon_step(member, now_s)
            self.enter(member, None if has_save else self._ordering.place(member, now_s))
        if not self.is_needed:
            self.let_go(member)

    def let_go(self, member: Member) -> None:
        """Tell a federate the time, from which it steps by itself."""
        if member.replies:
            self._outbox.send(member.session, ("replies", {"replies": list(member.replies)}))
        news = clock_news(self._pace, self._ordering, self._pace.master.timeline.upcoming(1000))
        self._outbox.send(member.session, ("clock", news))

    def enter(self, member: Member, placement: Placement | None) -> None:
        """Give a federate its start: a setup at that place, or else its save. It need not be connected."""
        saved, state = None if placement else member.saved, self._state
        state.game.types = member.declared.types | state.game.types
        if placement:
            member.outdate_save()
            member.place(placement)
        start: Start = {"time": member.step.end_us, "first_step_start": member.step.progress_us}
        if saved and saved.data:
            start["saved"] = saved.data
        else:
            picture = state.entities.picture
            start["picture"] = member.interest.snapshot(picture)
            start["own"] = own = picture.snapshot(state.entities.slots_owned_by(member.name))
            if member.notes or own.slots:
                start["kept"] = dict(member.notes.packed) if member.notes else {}
        is_taped = state.log.is_kept and member.declared.replayable and not member.declared.observer
        member.enter(Tape(state.game) if is_taped else None)
        state.log.add_entry_of(member, placement)
        self._roster.refresh()
        if member.tape:
            member.tape.messages.append(("start", start))
        if member.session:
            member.start()
            self._outbox.send(member.session, ("start", start))
        for unread in member.mailbox.take_after(saved.serial if saved else 0):
            self._roster.deliver(member, unread.time_us, {"messages": unread.messages})
            if member.urgent_serial == unread.serial:
                member.mark_urgent()
        if state.sides_are_edited and saved is None:
            self._roster.deliver(member, -1, {"sides": encode_sides(state.game.sides)})
        if state.edited_layers:  # Some may be newer than its welcome.
            self._roster.deliver(member, -1, {"layers": dict(state.edited_layers)})


def _shares_disk(session: Session, hello: Hello) -> bool:
    return hello.shares_disk and session.permit.is_director
