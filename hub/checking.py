"""Decides whether a message may be taken, and changes nothing. Only this, and decoding, can refuse a client."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from ..bus.keys import OTHER_USER
from ..bus.wire import Message, WireError
from ..common.errors import UserError
from ..common.times import to_s
from ..common.yaml_files import dotted, explain
from ..model.messages import to_hub
from ..model.messages.commands import COMMANDS
from ..model.messages.to_hub import Bye, Commit, Find, Hello, Out, Ping, Ready, ToHub, Watch
from .commits import StampedCommit, read_commit
from .directing import Directing, Directive
from .game_state import GameState
from .mailbox import Notes
from .members import Member
from .options import DIRECTOR, HUB, SCRIPT, HubOptions
from .ordering import Ordering
from .pace import Pace
from .roster import Roster
from .sessions import Session

_FROM_FEDERATE = {
    each.kind: each
    for each in (Ready, to_hub.Progress, Commit, Find, to_hub.Saved, to_hub.Interrupted, to_hub.History)
}
_FROM_CLIENT = {each.kind: each for each in (Out, Find, Watch, to_hub.Cancel, to_hub.Echo)}
# Whatever a client sends, these are all that reading it can raise.
_BAD_INPUT = (UserError, ValueError, TypeError, OverflowError, WireError)


class Refusal(NamedTuple):
    """It ends the session."""

    reason: str


class Mistake(NamedTuple):
    """A director's request that cannot be met. It is only the reply."""

    request: int
    error: str


Checked = ToHub | StampedCommit | Directive | Refusal | Mistake | None  # None is to be ignored.


def _in_words(error: Exception) -> str:
    if isinstance(error, ValidationError):
        location, problem = explain(error)
        return dotted(location) + problem
    return str(error)


def check_ping(ping: Any) -> Ping | Refusal:
    try:
        return Ping.model_validate(ping)
    except ValidationError as error:
        return Refusal(f"its ping is wrong: {_in_words(error).rstrip('.')}.")


class Checker:
    def __init__(
        self,
        options: HubOptions,
        state: GameState,
        roster: Roster,
        pace: Pace,
        ordering: Ordering,
        directing: Directing,
    ) -> None:
        self._options, self._state, self._roster = options, state, roster
        self._master, self._ordering, self._directing = pace.master, ordering, directing

    def check(self, session: Session, message: Message, has_ended: bool, now_s: float) -> Checked:
        kind, fields = message
        try:
            if kind == Bye.kind:
                return Bye.model_validate(fields)
            if has_ended:
                # Tuples must not be acknowledged, as they can no longer be recorded.
                return Refusal("the game has ended.") if kind in (Hello.kind, Out.kind) else None
            if member := self._roster.by_session.get(session):
                return self._from_federate(member, kind, fields)
            if session.role in ("client", "director"):
                return self._from_client(session, kind, fields, now_s)
            if kind == Hello.kind:
                return _check_hello(session, Hello.model_validate(fields))
            if kind in _FROM_FEDERATE:  # These may cross with a drop.
                return None
            return Refusal(f"the first message must be 'hello', not {kind!r:.80}.")
        except ValidationError as error:
            return Refusal(f"its {kind!r} message is wrong: {_in_words(error)}")
        except _BAD_INPUT as error:
            return Refusal(f"{str(error).rstrip('.')}.")

    def _from_federate(self, member: Member, kind: str, fields: Mapping[str, Any]) -> Checked:
        if kind not in _FROM_FEDERATE:
            raise ValueError(f"a federate cannot send {kind!r:.80}")
        if kind not in (Ready.kind, to_hub.Progress.kind) and not member.is_started:
            raise ValueError(f"{kind!r:.80} cannot come before the hub's 'start'")
        message = _FROM_FEDERATE[kind].model_validate(fields)
        if isinstance(message, Commit):
            return self._check_commit(member, message)
        if isinstance(message, Ready):
            _check_ready(member, message)
        elif isinstance(message, Find) and message.take and member.declared.observer:
            return Mistake(message.request, "An observer can read tuples, but not take them.")
        return message

    def check_replayed(self, member: Member, fields: Mapping[str, Any]) -> StampedCommit | Refusal:
        """The record shows that the step was granted."""
        try:
            return self._check_commit(member, Commit.model_validate(fields), is_replayed=True)
        except _BAD_INPUT as error:
            return Refusal(_in_words(error))

    def _check_commit(self, member: Member, contents: Commit, is_replayed: bool = False) -> StampedCommit:
        step = member.step
        end_us = step.end_us if step.attend_us is None else step.attend_us
        if not self._ordering.is_repeatable and member.may_end_step_at(contents.time):
            end_us = contents.time
        commit = read_commit(end_us, member.name, contents, self._options.interactions, member.numbering)
        member.mailbox.check_room_for(commit.watches)
        if member.declared.observer:
            return commit
        if contents.time != end_us:
            raise ValueError(f"this commit is for {contents.time} µs, but the next step ends at {end_us} µs")
        is_granted = step.is_setup or step.may_run_early or end_us <= self._master.horizon_us
        commit.is_urgent = step.attend_us is not None
        if not (is_replayed or (is_granted and self._ordering.has_all_it_must_see(member))):
            raise ValueError(f"the step that ends at {end_us} µs was committed before it was granted")
        self._state.check_room_for(commit)
        if contents.kept:
            (member.notes or Notes()).check_room_for(contents.kept)
        return commit

    def _from_client(self, session: Session, kind: str, fields: Mapping[str, Any], now_s: float) -> Checked:
        if session.role == DIRECTOR and kind in COMMANDS:
            request = to_hub.Request.model_validate({"request": fields.get("request")}).request
            try:
                return self._directing.check(COMMANDS[kind].model_validate(fields), now_s)
            except _BAD_INPUT as error:
                return Mistake(request, _in_words(error))
        if kind not in _FROM_CLIENT:
            raise ValueError(f"a {session.role} cannot send {kind!r:.80}")
        message = _FROM_CLIENT[kind].model_validate(fields)
        if isinstance(message, Out):
            contents = Commit(tuples=message.tuples)
            commit = read_commit(self._ordering.input_time_us(now_s), session.permit.site, contents, {})
            self._state.check_room_for(commit)
            return commit
        if isinstance(message, Find | Watch):
            self._state.tuples.check_room_to_wait(session, message)
        return message


def _check_hello(session: Session, hello: Hello) -> Hello:
    permit, name = session.permit, hello.name
    if session.hello:
        raise ValueError("'hello' may be sent only once")
    if permit == OTHER_USER:  # A player with an account here could see the truth as a federate.
        raise UserError(
            "only the user who started this game can join or direct it. To let others, start it with --keys."
        )
    if hello.role == DIRECTOR and not permit.is_director:
        raise UserError("this key is a site's, and cannot direct the game. Use the director's invitation.")
    if hello.role == "federate" and name in (HUB, DIRECTOR, SCRIPT):
        raise UserError(f"the name {name!r} is reserved. Choose another with --name.")
    if hello.role == "federate" and not permit.may_join_as(name):
        allowed = ", ".join(permit.names) or "no federate"
        raise UserError(
            f"this key may join as {allowed}, not as {name!r}. Use --name, or ask for a new invitation."
        )
    return hello


def _check_ready(member: Member, declared: Ready) -> None:
    if member.is_ready:
        raise ValueError("'ready' may be sent only once")
    if declared.plays and declared.observer:
        raise ValueError("an observer cannot play units")
    if member.saved is None:
        return
    # A saved picture and place in time depend on these, which are named as `Federate` names them.
    for name, saved, now in (
        ("step_s", to_s(member.declared.step_us), to_s(declared.step_us)),
        ("area", member.declared.area, declared.area),
        ("domains", member.declared.domains, member.declared.domains if declared.plays else declared.domains),
        ("observer", member.declared.observer, declared.observer),
    ):
        if now != saved:
            raise UserError(
                f"{member.name} was saved with {name} = {saved}, which cannot change to {now}. "
                f"Start it as before{f': {member.command}' if member.command else '.'}"
            )
