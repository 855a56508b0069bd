"""The state that all share, and how a commit changes it. Nothing here can refuse a commit."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..model import weather
from ..model.acts import (
    ACT_DONE,
    ACT_REFUSED,
    ACTS,
    Act,
    AddUnit,
    CancelOrder,
    ChangeUnit,
    RemoveUnit,
    SetRelation,
    Undo,
)
from ..model.events import Event
from ..model.fields import PlainMap
from ..model.game import EncodedLayers, Game, Side, decode_layers, encode_layers, encode_sides
from ..model.interactions import Detonation, Fire, Handover, Interaction, Order, Supply
from ..model.messages.commands import Look
from ..model.messages.from_hub import ActAnswer, Incoming, Sight, Update
from ..model.messages.to_hub import Outgoing, Transfer
from ..model.order_log import ORDER_EVENTS
from ..model.tempo_rules import ZONE_ENTRY, TempoRule
from ..model.view.tracks import DROPPED, TAKEN_BACK
from ..spatial_store.records import LayerEdit, Notice, Shown, panel_notice
from . import routing
from .chain_of_command import ChainOfCommand
from .commits import Departure, StampedCommit
from .effects import Outbox
from .entities import Change, EntityTable
from .feed import Feed
from .game_log import GameLog
from .inject_book import InjectBook
from .members import Member
from .options import DIRECTOR, HUB, SCRIPT, HubOptions
from .order_book import OrderBook
from .pace import Pace
from .passengers import with_passengers
from .roster import Roster
from .scores import Scores
from .tempo import Trigger
from .tuple_service import TupleService
from .umpired_shapes import UmpiredShapes
from .undoing import Undoing
from .zones import ZoneWatch

_WARNINGS_PER_COMMIT = 10
_KEPT_ANSWERS = 10_000
_WORTH_A_BOX = 8  # federates
_URGENT_KINDS = frozenset({Order.event_kind, Handover.event_kind, *ACTS})
Mail = dict[Member, list[Incoming]]


class DeclaredEnd(NamedTuple):
    """When and why a federate has ended the game."""

    time_us: int
    reason: str


def _lacks_its_order(shot: Fire | Detonation) -> bool:
    return not (shot.order or (shot.call if isinstance(shot, Fire) else shot.munition))


class GameState:
    def __init__(self, game: Game, options: HubOptions, roster: Roster, pace: Pace, outbox: Outbox) -> None:
        self.game = game
        self.entities = EntityTable(options.record_every_us, outbox.record)
        self.log = GameLog(options, roster, pace.master, outbox)
        self.tuples = TupleService(outbox, self.log)
        self.run: int | None = 0  # its number in the store; None while the record is played again
        self.orders = OrderBook(self.entities, roster.members, self.note)
        self.chain = ChainOfCommand(game, self.entities)
        self.injects = InjectBook(game, self.entities, self.chain, self.note)
        self.undoing = Undoing(game, self.entities, self.orders, self.injects, roster.members, self.note)
        self.act_answers: dict[str, ActAnswer] = {}  # the latest
        self.sides_are_edited = False
        self.feed = Feed()
        self.scores = Scores()
        self.declared_end: DeclaredEnd | None = None
        self.edited_layers: EncodedLayers = {}
        self.umpired = {layer: UmpiredShapes(layer) for layer in ("zones", weather.LAYER)}
        self._roster, self._members, self._pace, self._outbox = roster, roster.members, pace, outbox
        self.zones = ZoneWatch()

    def look(self, since: Look, time_us: int) -> Sight:
        if self.run is None:
            return self.feed.look(Look(request=0, events=2**62), time_us, self.entities, self.game, -1)
        since = since if since.run in (None, self.run) else Look(request=0)
        return self.feed.look(since, time_us, self.entities, self.game, self.run)

    def adopt_layers(self, layers: EncodedLayers) -> None:
        self.game.layers.update(decode_layers(layers))
        self.edited_layers.update(layers)

    def adopt_sides(self, sides: dict[str, Side]) -> None:
        self.game.sides, self.sides_are_edited = sides, True

    def check_room_for(self, commit: StampedCommit) -> None:
        if commit.contents.scores or commit.contents.counts:
            self.scores.check_room_for(commit.contents.scores, commit.contents.counts)
        if commit.batches:
            self.tuples.check_room(commit.batches, commit.outside)

    def note(self, event: Event, recorded: bool = True) -> None:
        """Publish an event. One that depends on wall time is kept apart, so that lockstep records are equal."""
        self.feed.add(event)
        if recorded:
            self.feed.event_counts[event.kind] += 1
        if event.kind in ORDER_EVENTS:
            self.orders.log.note(event)
        elif event.kind in (ACT_DONE, ACT_REFUSED) and isinstance(id := event.data.get("act"), str):
            state = "done" if event.kind == ACT_DONE else "refused"
            reason = str(event.data.get("reason", "")) if state == "done" else event.text
            self.act_answers[id] = {"id": id, "state": state, "reason": reason}
            if len(self.act_answers) > _KEPT_ANSWERS:
                del self.act_answers[next(iter(self.act_answers))]
        self._outbox.record(event if recorded else Notice(event.time_us, event))
        if recorded:
            if set_off := self.injects.hear(event):
                self.undoing.hold_back(set_off, event)
            if self.undoing.is_busy and event.kind in (ACT_DONE, ACT_REFUSED):
                self.undoing.hear(event, str(event.data.get("act")))
        if self._pace.tempo.rules and event.kind != "tempo":
            self._change_tempo(
                event.time_us, self._pace.tempo.notice(routing.as_trigger(event, self.entities))
            )

    def announce(self, time_us: int, kind: str, text: str, recorded: bool = True, **data: Any) -> None:
        self.note(Event(time_us, kind, HUB, None, None, None, None, text, data), recorded)

    def _change_tempo(self, time_us: int, set_off: list[tuple[TempoRule, str]]) -> None:
        for rule, cause in set_off:
            if rule.rate == "pause":
                if self._pace.paused:
                    continue
                self._pace.pause(f"A tempo rule has paused the game, after {rule.when.replace('_', ' ')}.")
            action = "Paused" if rule.rate == "pause" else f"Slowed to {rule.rate:g}×"
            self.announce(time_us, "tempo", f"{action}: {cause}", recorded=False)

    def apply(self, commit: StampedCommit, floor_us: int) -> None:
        """No commit still to come is stamped before ``floor_us``."""
        if commit.map_edit:
            layers = commit.map_edit.result(self.game, decode_layers(commit.layers or {}), self.umpired)
            commit = replace(commit, layers=encode_layers(layers))
        self._apply(commit, floor_us)
        if self.undoing.is_busy:
            for inverse in self.undoing.commits_due(commit.time_us):
                self._apply(inverse, floor_us)

    def _apply(self, commit: StampedCommit, floor_us: int) -> None:
        time_us, source, contents = commit.time_us, commit.source, commit.contents
        member = None if commit.outside else self._members.get(source)
        if member and commit.is_arrival:
            member.enter_play()
            self.announce(time_us, "joined", f"{source} joins", federate=source)
        messages = commit.messages
        if source == DIRECTOR:
            messages = list(with_passengers(messages, self.entities))
        if commit.change is not None or self.undoing.is_busy:
            self.undoing.foresee(commit, messages)
        mail: Mail = {}
        change = self._change_entities(commit, floor_us, mail)
        for kind, text, side, entity, lon, lat, data in contents.events:
            self.orders.hear(Event(time_us, kind.lower(), source, side, entity, lon, lat, text, data))
            if source == DIRECTOR and kind in (DROPPED, TAKEN_BACK):
                self._tell_of_track(mail, time_us, kind, {"target": entity, "made_us": time_us} | data)
        if self.orders.dispatches:
            self._post_orders(mail, time_us)
        for message in messages:
            self._take_message(commit, change, mail, message)
        if commit.taken_ids or commit.batches or commit.watches:
            self._exchange_tuples(commit, member, mail)
        for layer, shapes in decode_layers(commit.layers).items() if commit.layers else ():
            if layer in self.umpired:
                self.umpired[layer].note(self.game.features(layer), shapes, is_umpires=source == DIRECTOR)
        self._broadcast(change, mail, commit.layers)
        for recipient, letters in mail.items() if commit.is_urgent else ():
            if any(each.kind in _URGENT_KINDS for each in letters):
                recipient.mark_urgent()
        if member and contents.reach:
            member.redeclare(contents.reach)
            self.entities.version += 1  # so that reach is looked at again
            for stamp_us, update in member.interest.widen(
                contents.reach.domains, self.entities.picture, floor_us
            ):
                self._roster.deliver(member, stamp_us, update)
        if contents.panels or contents.overlays:
            self._show(commit)
        self.scores.add(contents.counts)
        self.scores.set(source, contents.scores)
        if contents.end is not None and not self.declared_end:
            self.declared_end = DeclaredEnd(time_us, contents.end)
        if member and commit.departure:
            self._depart(commit, commit.departure, member)

    def _change_entities(self, commit: StampedCommit, floor_us: int, mail: Mail) -> Change:
        entities, contents, source = self.entities, commit.contents, commit.source
        change = Change(commit.time_us)
        named = self.injects.zones.union(rule.zone for rule in self._pace.tempo.rules if rule.zone)
        zones = [zone for zone in self.game.features("zones") if zone.name in named] if named else []
        self.zones.watch(zones, entities.picture)
        if contents.described:
            entities.release_slots(floor_us)
            entities.describe(change, source, commit.numbering, contents.described)
        # A unit that the umpire has moved is recorded before and after, or a replay would slide it there.
        umpired = [each.entity for each in contents.events if each.kind == ACT_DONE and each.entity]
        if umpired:
            entities.record_now(umpired, commit.time_us)
        if contents.numbers:
            places, frame = commit.numbering.place(contents.numbers, contents.frame)
            if frame and len(self._members) >= _WORTH_A_BOX:
                change.box = entities.box_round(places, frame)
            entities.move(change, places, frame)
        if umpired:
            entities.record_now(umpired, commit.time_us)
            entities.version += 1  # so that reach is looked at again
        entities.record_if_due(source, commit.time_us)
        if contents.units:
            self.orders.declare(source, contents.units)
        for transfer in contents.handed:
            for slot in entities.owned_slots(change, source, [transfer.id], "hand over"):
                self._hand_over(commit, change, slot, transfer, mail)
        if contents.removed:
            self._remove(change, entities.owned_slots(change, source, contents.removed, "remove"), commit)
        for text in change.refusals[:_WARNINGS_PER_COMMIT]:
            if source in self._members:
                self._outbox.send(self._members[source].session, ("warning", {"text": text}))
            self.announce(commit.time_us, "refused", text, federate=source)
        is_watched = (zones and change) or self.zones.crossings
        for zone, unit in self.zones.entries(change, entities.picture, bool(umpired)) if is_watched else ():
            time_us, text = commit.time_us, f"{unit.id} enters {zone}"
            entry = Trigger(ZONE_ENTRY, unit.side, time_us, text, [unit.side], [unit.id], zone)
            self._change_tempo(time_us, self._pace.tempo.notice(entry))
            self.injects.notice(
                Event(time_us, ZONE_ENTRY, HUB, unit.side, unit.id, None, None, text, {"zone": zone})
            )
        return change

    def _remove(self, change: Change, slots: list[int], commit: StampedCommit) -> None:
        for slot in slots:
            self.orders.part_with(
                change.time_us, self.entities.picture.descriptions[slot].id, "the unit has gone"
            )
        self.entities.remove(change, slots, commit.numbering)

    def _hand_over(
        self, commit: StampedCommit, change: Change, slot: int, transfer: Transfer, mail: Mail
    ) -> None:
        """Ownership changes in one assignment, so there is never a moment with two owners or none."""
        giver, taker = self.entities.picture.descriptions[slot].owner, self._members.get(transfer.to)
        able = taker is not None and taker.in_play
        self.orders.part_with(commit.time_us, transfer.id, "the unit has passed to another simulator")
        self.entities.transfer(change, slot, commit.numbering, transfer.to if able else giver)
        entity = self.entities.entity_at(transfer.id, commit.time_us)
        reason = transfer.reason if able else f"no federate named {transfer.to!r} is playing"
        handover = Handover(entity=entity, previous_owner=giver, reason=reason)
        self._post(mail, commit.time_us, commit.source, (entity.owner,), Handover.event_kind, handover)

    def _take_message(self, commit: StampedCommit, change: Change, mail: Mail, message: Outgoing) -> None:
        (to, kind, body), time_us, source = message, commit.time_us, commit.source
        if isinstance(body, Order) and self.entities.owner_of(body.entity):
            if source in (DIRECTOR, SCRIPT) and not body.points and self.entities.owner_of(body.target or ""):
                target = self.entities.entity_at(body.target or "", time_us)  # They can say where it is.
                body = body.model_copy(update={"points": ((target.lon, target.lat),)})
            self.orders.take(time_us, source, to, body)
            self._post_orders(mail, time_us)
        elif isinstance(body, Order) and source in (DIRECTOR, SCRIPT) and (ids := self._takers(body)):
            for id in ids:
                self._take_message(
                    commit, change, mail, Outgoing(to, kind, body.model_copy(update={"entity": id}))
                )
        elif isinstance(body, Undo):
            self.undoing.begin(time_us, body)
        elif isinstance(body, Act):
            self._act(commit, change, mail, body, to)
        elif isinstance(body, CancelOrder):
            self.orders.cancel(time_us, body.order)
        elif isinstance(body, SetRelation):
            self._set_relation(time_us, body)
        else:
            if isinstance(body, Fire | Detonation) and _lacks_its_order(body):
                body = body.model_copy(update={"order": self.orders.task_of(body.shooter, time_us)})
            self._post(mail, time_us, source, to, kind, body)
            if isinstance(body, Supply) and not (to or body.is_return or self.entities.owner_of(body.taker)):
                back = {"giver": body.taker, "taker": body.giver, "is_return": True}
                self._post(mail, time_us, HUB, (source,), kind, body.model_copy(update=back))

    def _takers(self, order: Order) -> list[str]:
        chain = self.chain
        return chain.takers(order, self.orders.repertoires) if chain.is_headquarters(order.entity) else []

    def _post(
        self, mail: Mail, time_us: int, source: str, to: tuple[str, ...] | None, kind: str, body: Any
    ) -> None:
        to = routing.default_recipients(body, self.game) if to is None else to
        event = routing.as_event(time_us, source, to, kind, body, self.entities)
        self.note(event)
        if self._pace.tempo.rules and (news := routing.news_of_enemy(body, self.entities)):
            self._change_tempo(time_us, self._pace.tempo.learn(*news, time_us))
        letter = Incoming(source, to or (), kind, event.data if isinstance(body, Interaction) else body)
        if isinstance(body, Handover):
            recipients = [each for each in [self._members.get(body.entity.owner)] if each]
        else:
            recipients = routing.resolve(to, self._members, self.entities, time_us)
        for recipient in recipients:
            mail.setdefault(recipient, []).append(routing.as_read_by(recipient, letter))
        if not recipients and source in (DIRECTOR, SCRIPT):
            self.announce(time_us, "undelivered", routing.why_undelivered(to, body, self.entities))

    def _tell_of_track(self, mail: Mail, time_us: int, kind: str, data: PlainMap) -> None:
        """Simulators have tracks of their own, on which they would go on firing."""
        for member in self._members.values():
            if member.declared.plays and member.gets_mail(time_us):
                mail.setdefault(member, []).append(Incoming(DIRECTOR, (), kind, data))

    def _post_orders(self, mail: Mail, time_us: int) -> None:
        dispatches, self.orders.dispatches = self.orders.dispatches, []
        for sender, to, order in dispatches:
            letter = Incoming(sender, to or (order.entity,), order.event_kind, order.model_dump())
            named = routing.resolve(to or (), self._members, self.entities, time_us)
            owner = self._members.get(self.entities.owner_of(order.entity) or "")
            recipients: list[Member] = [*named, owner] if owner and owner not in named else list(named)
            for recipient in recipients:
                mail.setdefault(recipient, []).append(routing.as_read_by(recipient, letter))

    def start_orders_due(self, until_us: int) -> None:
        while (time_us := self.orders.next_start_us()) is not None and time_us <= until_us:
            mail: Mail = {}
            self.orders.start_next()
            self._post_orders(mail, time_us)
            self._broadcast(Change(time_us), mail)

    def _act(
        self, commit: StampedCommit, change: Change, mail: Mail, act: Act, to: tuple[str, ...] | None
    ) -> None:
        """Pass an act to the unit's owner. The hub itself looks after a unit whose owner has left."""
        time_us = commit.time_us
        event = routing.as_event(time_us, commit.source, None, act.event_kind, act, self.entities)
        self.note(event)
        slot = self.entities.picture.slot_of.get(id := event.entity or "")
        is_new = isinstance(act, AddUnit)
        # An undo names the federate, for a unit that may be yet to start.
        named = to[0] if to and isinstance(act, RemoveUnit) else None
        owner = self._members.get(
            (act.force.federate if is_new else self.entities.owner_of(id) or named) or ""
        )
        kind, text = ACT_DONE, f"{self.entities.label(id)} is as the umpire asked"
        if is_new != (slot is None) and not named:
            kind, text = ACT_REFUSED, f"The id {id!r} is in use." if is_new else f"{id} has gone."
        elif owner and owner.declared.plays and owner.gets_mail(time_us):
            mail.setdefault(owner, []).append(Incoming(commit.source, (id,), act.event_kind, event.data))
            return
        elif slot is None or (owner and owner.holds_clock):
            kind, text = ACT_REFUSED, f"No federate can be asked about {id} just now."
        elif isinstance(act, RemoveUnit):
            self._remove(change, [slot], commit)
        elif isinstance(act, ChangeUnit) and act.changes.federate:
            self._hand_over(commit, change, slot, Transfer(id, act.changes.federate), mail)
        else:
            kind, text = ACT_REFUSED, f"The federate of {id} has left."
        self.note(Event(time_us, kind, HUB, None, id, None, None, text, {"act": act.id}))

    def _set_relation(self, time_us: int, change: SetRelation) -> None:
        self.adopt_sides(self.game.sides_with(change.relation, change.side, change.other))
        self.entities.version += 1  # so that reach is looked at again
        sides, text = (
            encode_sides(self.game.sides),
            f"{change.side} and {change.other} are now {change.relation}",
        )
        data = change.model_dump() | {"sides": sides, "to": (change.side, change.other)}
        self.note(Event(time_us, change.event_kind, DIRECTOR, None, None, None, None, text, data))
        for member in self._members.values():
            if member.follows:
                self._roster.deliver(member, time_us, {"sides": sides})

    def _exchange_tuples(self, commit: StampedCommit, member: Member | None, mail: Mail) -> None:
        self.tuples.record_takes(commit.time_us, commit.source, commit.taken_ids)
        for lease_us, batch in commit.batches:
            if not commit.outside:
                self.tuples.out(commit.time_us, commit.source, batch, lease_us)
            for watcher in self._members.values():
                if watcher.mailbox.watches and watcher.gets_mail(commit.time_us):
                    seen = watcher.mailbox.watched(batch.items)
                    mail.setdefault(watcher, []).extend(
                        Incoming(commit.source, (), "tuple", item) for item in seen
                    )
        if member:
            member.mailbox.watch(commit.watches)

    def _broadcast(self, change: Change, mail: Mail, layers: EncodedLayers | None = None) -> None:
        if layers:
            self.adopt_layers(layers)
            self.feed.layers_version += 1
            self._outbox.record(LayerEdit(change.time_us, layers))
        changed = bool(change)
        if not (changed or mail or layers):
            return
        members = self._members.values()
        if change.box and not (change.described or change.removed or layers):
            members = [each for each in members if each.interest.overlaps(change.box) or each in mail]
        for member in members:
            if member.follows or member in mail:
                seen = member.interest.update(change, self.entities) if changed and member.follows else None
                update: Update = {}
                if letters := mail.get(member):
                    update["messages"] = letters
                if layers:
                    update["layers"] = layers
                if update or seen:
                    self._roster.deliver(member, change.time_us, update, seen)

    def _show(self, commit: StampedCommit) -> None:
        for panel in commit.contents.panels:
            fields, before = panel.model_dump(), self.feed.displays.get((commit.source, panel.title))
            if before is None or before.fields != fields:
                self._outbox.record(panel_notice(commit.time_us, commit.source, fields))
            self.feed.show(commit.source, "panel", fields)
        for overlay in commit.contents.overlays:
            self.feed.show(commit.source, "overlay", overlay.model_dump())
            self._outbox.record(Shown(commit.time_us, commit.source, overlay.model_dump()))

    def _depart(self, commit: StampedCommit, departure: Departure, member: Member) -> None:
        self.announce(
            commit.time_us, departure.outcome, f"{member.name} {departure.farewell}", federate=member.name
        )
        if member.holds_clock and not member.step.is_setup:  # A new connection has taken the name since.
            return
        removes_all = member.declared.remove_on_leave and departure.outcome == "left"
        for sender, to, kind, body in (each for unread in member.mailbox.unread for each in unread.messages):
            if kind in ACTS and sender == DIRECTOR:
                text, data = f"{member.name} has left the game.", {"act": body["id"]}
                self.note(Event(commit.time_us, ACT_REFUSED, HUB, None, to[0], None, None, text, data))
        member.leave_play(keeps_notes=not removes_all)
        change = Change(commit.time_us)
        if removes_all:
            self._remove(change, self.entities.slots_owned_by(member.name).tolist(), commit)
        else:
            self.orders.give_up_on(commit.time_us, member.name)
            self.entities.freeze(change, member.name)
        self.feed.clear_panels(member.name)
        self._broadcast(change, {})
