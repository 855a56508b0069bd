"""Orders and the umpire's acts from a program: what `Director` and `Harness` share."""

import secrets
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..common.errors import UserError
from ..common.yaml_files import dotted, explain
from ..model.acts import Act, AddUnit, CancelOrder, ChangeUnit, RemoveUnit, SetRelation, Undo
from ..model.fields import PlainMap, Position
from ..model.forces import Changes, Force
from ..model.injects import Inject, InjectEntry
from ..model.interactions import Interaction, Order
from ..model.messages.from_hub import ActAnswer, Sent, UmpiresChange
from ..model.messages.to_hub import LogEntry, encode_message
from ..model.order_log import OrderEntry
from ..model.orders import Repertoire
from ..model.view.tracks import DROPPED
from ..model.written_forces import ForceSpec
from ..model.zones import Spell

ANSWER_WITHIN_S = 5.0
_START_WITHIN_S = 300.0  # A simulator compiles on its first start.
ModelT = TypeVar("ModelT", bound=BaseModel)


class IdsInUseError(UserError):
    """A list of injects has others under ids that are in use."""


def checked(model: type[ModelT], /, **fields: Any) -> ModelT:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        location, message = explain(error)
        raise UserError(dotted(location) + message) from None


def _clash_in_words(clashes: Sequence[InjectEntry], fired: Container[str]) -> str:
    def named(has_fired: bool) -> str:
        found = [each for each in clashes if (each["id"] in fired) == has_fired]
        more = f", and {len(found) - 1:,} more" if len(found) > 1 else ""
        return f"inject {found[0]['id']} ({found[0]['text'][:80]}){more}" if found else ""

    replaced, spent = named(False), named(True)
    return (
        (replaced and f"The list would replace {replaced}. ")
        + (spent and f"Rows would be left out, as they have the id of what has fired: {spent}. ")
        + "To keep both, give its rows other ids."
    )


class Umpire(ABC):
    """A running game answers at its units' next steps. One that stands answers at once."""

    _change: str | None = None

    @abstractmethod
    def _ask(self, command: str, **fields: Any) -> Any: ...

    @abstractmethod
    def _chances(self, wait_s: float) -> Iterator[None]:
        """Yield at least once, and again whenever the game may have moved on, for about so long."""

    def _make(self, command: str, **fields: Any) -> Any:
        """Give a command that an undo may take back."""
        return self._ask(command, change=self._change, **fields)

    def _send(self, body: Interaction) -> Sent:
        return self._make("send", message=encode_message(None, body))

    @contextmanager
    def as_one_change(self) -> Iterator[str]:
        """Have one `undo` take back all the acts that are made meanwhile. Yield that change's id."""
        outer, self._change = self._change, self._change or secrets.token_hex(6)
        try:
            yield self._change
        finally:
            self._change = outer

    def changes(self) -> list[UmpiresChange]:
        """Return those that can be undone, the last first."""
        return list(self._ask("changes"))

    def undo(self, change: str | None = None, wait_s: float = ANSWER_WITHIN_S) -> ActAnswer:
        """Take back a change, or else the last. When that is done, the answer's ``reason`` says what it was."""
        return self._act(checked(Undo, change=change), wait_s)

    def order(self, order: Order, wait_s: float = ANSWER_WITHIN_S) -> OrderEntry:
        """Give an order, and return it once it is answered, or is known to wait, or after ``wait_s``."""
        id, found = self._send(order)["id"], []
        for _ in self._chances(wait_s):
            found = self.orders(id=id)
            if found and (found[0]["state"] != "pending" or found[0]["reason"]):
                break
        # In lockstep an order is entered only once time has passed it.
        for _ in () if found else self._chances(_START_WITHIN_S):
            if found := self.orders(id=id):
                break
        if not found:
            raise UserError(
                f"The order is not yet entered, or {order.entity} has gone. See `warclock ctl orders`."
            )
        return found[0]

    def orders(
        self, id: str | None = None, entity: str | None = None, side: str | None = None, open: bool = False
    ) -> list[OrderEntry]:
        """Return the orders that match all that is given, oldest first."""
        return list(self._ask("orders", id=id, entity=entity, side=side, open=open)["orders"])

    def cancel_order(self, id: str) -> None:
        """Take back an order that waits for its time or its turn."""
        self._send(checked(CancelOrder, order=id))
        next(self._chances(0.0))

    def repertoire(self, entity: str) -> Repertoire | None:
        """Return the orders that an entity takes, if its owner has declared them."""
        fields = self._ask("repertoire", entity=entity)
        return None if fields is None else Repertoire.model_validate(fields)

    def add_unit(
        self,
        id: str,
        type: str,
        side: str,
        at: Position | None = None,
        wait_s: float = ANSWER_WITHIN_S,
        **keys: Any,
    ) -> ActAnswer:
        """``keys`` are as under a scenario's ``forces``. A refusal raises `UserError`."""
        written = checked(ForceSpec, id=id, type=type, side=side, at=at, **keys)
        if written.count or written.spacing_m is not None:
            raise UserError("Units are added one at a time. Take out count and spacing.")
        given = {
            name: getattr(written, name) for name in written.model_fields_set & Force.model_fields.keys()
        }
        return self._act(
            AddUnit(force=Force.model_construct(**given).model_copy(update={"task": written.duty})), wait_s
        )

    def change_unit(self, id: str, wait_s: float = ANSWER_WITHIN_S, **changes: Any) -> ActAnswer:
        return self._act(checked(ChangeUnit, entity=id, changes=checked(Changes, **changes)), wait_s)

    def remove_unit(self, id: str, wait_s: float = ANSWER_WITHIN_S) -> ActAnswer:
        return self._act(checked(RemoveUnit, entity=id), wait_s)

    def _act(self, act: Act, wait_s: float) -> ActAnswer:
        sent = self._send(act)
        for _ in () if sent["id"] else self._chances(_START_WITHIN_S):
            if (sent := self._send(act))["id"]:
                break
        if not sent["id"]:
            raise UserError(f"{sent.get('starting')} is still starting. Try again when it has joined.")
        [answer] = self._answers([{"id": sent["id"], "state": "pending", "reason": ""}], wait_s)
        if answer["state"] == "refused":
            raise UserError(answer["reason"])
        return answer

    def _answers(self, answers: list[ActAnswer], wait_s: float) -> list[ActAnswer]:
        for _ in self._chances(wait_s):
            answers = [
                self._ask("act", id=each["id"]) if each["state"] == "pending" else each for each in answers
            ]
            if all(each["state"] != "pending" for each in answers):
                break
        return answers

    def act_on_each(
        self, ids: Iterable[str], act: Callable[[str], ActAnswer], wait_s: float = ANSWER_WITHIN_S
    ) -> dict[str, ActAnswer]:
        """Make one change of an act on each unit, and then wait for them all. A refusal stops no other."""
        answers: dict[str, ActAnswer] = {}
        with self.as_one_change():
            for id in ids:
                try:
                    answers[id] = act(id)
                except UserError as error:
                    answers[id] = {"id": "", "state": "refused", "reason": str(error)}
        return dict(zip(answers, self._answers([*answers.values()], wait_s), strict=True))

    def drop_track(self, target: str, side: str) -> None:
        """Take any track of a unit, or a false one, off a side's map."""
        self.log(DROPPED, "", entity=target, holder=side)  # The hub words it.

    def set_relation(self, relation: str, side: str, other: str) -> None:
        """Make two sides ``hostile``, ``neutral`` or ``allied``."""
        self._send(checked(SetRelation, relation=relation.strip().lower(), side=side, other=other))
        next(self._chances(0.0))

    def set_zone(self, name: str, points: Sequence[Position] | None, **keys: Any) -> None:
        """Draw a zone, or redraw one, which keeps the keys that are not given. With no points, delete it."""
        self._make("zone", name=name, zone=points and {"points": points, **keys})
        next(self._chances(0.0))

    def set_weather(self, **keys: Any) -> None:
        """Add a spell, written as in a scenario. It starts now, unless it is ``at`` a later time."""
        self._make("weather", spell=checked(Spell, **keys).model_dump(by_alias=True))
        next(self._chances(0.0))

    def injects(self) -> list[InjectEntry]:
        """Return them by time, and then those whose time is not known."""
        return list(self._ask("injects")["injects"])

    def add_injects(self, *injects: PlainMap) -> list[str]:
        """Plan injects, written as in a scenario, and return their ids. Each replaces any with its id."""
        return self._edit_injects(put=[checked(Inject, **each).as_written() for each in injects])

    def merge_injects(self, injects: Sequence[Inject], replace: bool = False) -> tuple[list[str], int]:
        """Add those of a list that may have been loaded before. Return their ids, and how many were passed over.

        Its serial numbers may be those of quite other injects, so a change to one needs ``replace``.
        """
        known = self.injects()
        fired = {each["id"] for each in known if each["state"] in ("fired", "failed")}
        contents = Counter(Inject.model_validate(each["inject"]).content() for each in known)
        unchanged = {(each["id"], Inject.model_validate(each["inject"]).content()) for each in known}
        changed, new = {each.id for each in injects if (each.id, each.content()) not in unchanged}, []
        if not replace and (clashes := [each for each in known if each["id"] in changed]):
            raise IdsInUseError(_clash_in_words(clashes, fired))
        for each in injects:
            if each.id is None and contents[each.content()] > 0:
                contents[each.content()] -= 1
            elif each.id not in fired and (each.id, each.content()) not in unchanged:
                new.append(each.as_written())
        return self._edit_injects(put=new) if new else [], len(injects) - len(new)

    def remove_injects(self, *ids: str) -> None:
        self._edit_injects(remove=ids)

    def hold_injects(self, *ids: str) -> None:
        self._edit_injects(hold=ids)

    def release_injects(self, *ids: str) -> None:
        """One whose time has passed fires at once."""
        self._edit_injects(release=ids)

    def fire_injects(self, *ids: str) -> None:
        self._edit_injects(fire=ids)

    def _edit_injects(self, **edit: Any) -> list[str]:
        sent: Sent = self._ask("edit_injects", edit=edit)
        for _ in () if "injects" in sent else self._chances(_START_WITHIN_S):  # A simulator has to start.
            if "injects" in (sent := self._ask("edit_injects", edit=edit)):
                break
        if "injects" not in sent:
            raise UserError(f"{sent.get('starting')} is still starting. Try again when it has joined.")
        for _ in self._chances(ANSWER_WITHIN_S):
            if not self._ask("injects")["pending"]:
                break
        return list(sent["injects"])

    def set_ready(self, seat: str, ready: bool = True, turn: int | None = None) -> None:
        """Say that a seat, or a whole side, has planned the turn."""
        self._ask("turn_ready", seat=seat, ready=ready, turn=turn)

    def log(
        self,
        kind: str,
        text: str,
        *,
        source: str = "director",
        side: str | None = None,
        entity: str | None = None,
        lon: float | None = None,
        lat: float | None = None,
        **data: Any,
    ) -> None:
        """Record an event, which no federate receives. The players of ``side`` see its text."""
        self._make("log", event=LogEntry(kind, text, side, entity, lon, lat, data), source=source)
        next(self._chances(0.0))
