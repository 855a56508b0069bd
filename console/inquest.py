"""Why a unit was lost, from a run's record. Replay and the report both tell it from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, get_args

from ..common.times import format_duration, to_s
from ..model.events import Event
from ..model.frames import name_on_map
from ..model.order_log import OrderEntry
from ..model.view.command import Command
from ..model.view.correspondence import Thread
from ..model.view.tracks import CONTACT, TRACK_EVENTS, Tracks, track_name
from ..model.view.tracks import Track as HeldTrack
from ..model.view.truth import Moment
from ..model.view.viewer import Viewer
from ..model.words import with_article
from ..spatial_store.reading import Run
from .losses import Blow, Loss, blows_in, detonations_in, find_losses
from .recorded import RecordedSource

_MOST_LISTED = 5  # of the weapons that hit it, of its orders, and of its commander's messages

# At one instant, causes come before their effects.
Topic = Literal["told", "order", "attacker's track", "attacker's order", "warning", "fire", "hit", "loss"]


class Finding(NamedTuple):
    time: float
    topic: Topic
    text: str
    entity: str | None  # the unit to look at


class _Report(NamedTuple):
    time_s: float
    observer: str
    track: HeldTrack


def outcome_of(order: OrderEntry) -> str:
    state = "broken off" if order["state"] == "accepted" and order["reason"] else order["state"]
    return ": ".join(filter(None, (state, order["reason"])))


def _told(threads: Iterable[Thread], viewers: list[Viewer]) -> Iterator[Finding]:
    for thread in threads:
        for place, (time_s, message) in enumerate(thread.messages):
            if readers := [
                each for each in viewers if thread.is_for(each) and each.address != message.author
            ]:
                text = f"{message.author} tells {', '.join(each.name for each in readers)}: {message.text}"
                if all(thread.read.get(each.address, 0) <= place for each in readers):
                    text += " (not read in time)"
                yield Finding(time_s, "told", text, None)


class Inquest:
    """It reads the record as it stands, once."""

    def __init__(self, run: Run, source: RecordedSource | None = None) -> None:
        self._run, self._source = run, source or RecordedSource(run)
        self._orders_at = lru_cache(maxsize=8)(run.orders)
        self.lives = run.lifetimes()
        self.detonations = detonations_in(run)
        self._blows = blows_in(self.detonations)
        self.losses = find_losses(run, self.lives, self._blows)
        self._described = {life.description.id: life.description for life in self.lives}

    def name_of(self, id: str | None) -> str:
        described = self._described.get(id or "")
        return name_on_map(described) if described else id or ""

    def cause_of(self, loss: Loss) -> str:
        return f"{loss.weapon} from {self.name_of(loss.shooter)}" if loss.shooter else loss.weapon

    def explain(self, loss: Loss) -> list[Finding]:
        """Return what led to a loss, in time order."""
        name, moment = self.name_of(loss.entity), Moment(loss.time_s, self._run.state_at(loss.time_s))
        with self._source.knowledge(loss.time_s) as known:
            command = Command(self._source.world(loss.time_s), moment, known.passed)
            threads = list(known.correspondence.threads.values())
        blows = [each for each in self._blows if each.time_s <= loss.time_s and each.reaches(loss)]
        found = list(self._hits(loss, blows))
        if loss.shooter:
            found += self._attack(loss, [each for each in blows if each.shooter == loss.shooter])
        orders = self._orders_of(loss.entity, loss.time_s - 1e-6)
        found += {line: None for each in orders[-_MOST_LISTED:] for line in self._ordered("order", each)}
        seats = sorted(command.seats_of(loss.entity))
        viewers = [Viewer(loss.side, seat) for seat in seats] or [Viewer(loss.side)]
        found += sorted(_told(threads, viewers), key=lambda each: each.time)[-_MOST_LISTED:]
        text = (
            f"{name} is lost to {cause}."
            if (cause := self.cause_of(loss))
            else f"{name} is lost, with no hit."
        )
        if seats:
            text += f" It was commanded by {' and '.join(seats)}."
        if not orders:
            text += " It had been sent no order."
        found.append(Finding(loss.time_s, "loss", text, loss.entity))
        return sorted(found, key=lambda each: (each.time, get_args(Topic).index(each.topic)))

    def _hits(self, loss: Loss, blows: list[Blow]) -> Iterator[Finding]:
        by_weapon: defaultdict[tuple[str, str], list[Blow]] = defaultdict(list)
        for blow in blows:
            by_weapon[blow.weapon, blow.shooter].append(blow)
        for (weapon, shooter), each in sorted(by_weapon.items(), key=lambda each: each[1][-1].time_s)[
            -_MOST_LISTED:
        ]:
            verb = "hits" if each[0].target == loss.entity else "bursts near"
            text = f"{weapon} from {self.name_of(shooter) or 'an unknown unit'} {verb} {self.name_of(loss.entity)}"
            if len(each) > 1:
                span_s = each[-1].time_s - each[0].time_s
                text += f", the first of {len(each)} in {format_duration(span_s) if span_s >= 1 else 'one volley'}"
            yield Finding(each[0].time_s, "hit", text, loss.entity)

    def _attack(self, loss: Loss, blows: list[Blow]) -> Iterator[Finding]:
        shooter, name, victim = loss.shooter, self.name_of(loss.shooter), self.name_of(loss.entity)
        shot = self._shot(loss, blows[-1] if blows else None)
        fired_s = to_s(shot.time_us) if shot else blows[0].time_s if blows else loss.time_s
        if shot:
            text = f"{name} fires {with_article(loss.weapon)}"
            if len(blows) > 1:
                text += f", the last of those that reach {victim}"
            yield Finding(fired_s, "fire", text, shooter)
        if shot := shot or (blows[-1].event if blows and not blows[-1].munition else None):
            yield from self._reason_for(shot, loss)
        # It may have changed sides since.
        side = (blows[-1].event.side if blows else None) or (
            self._described[shooter].side if shooter in self._described else ""
        )
        if reports := [each for each in self._reports[side, loss.entity] if each.time_s <= fired_s]:
            last_report = reports[-1]
            text = (
                f"{side} has {victim} as {self._track(side, last_report)}, in its last report before firing"
            )
            yield Finding(last_report.time_s, "attacker's track", text, last_report.observer)
        else:
            yield Finding(
                fired_s, "attacker's track", f"No track of {victim} had been reported to {name}", shooter
            )
        if side != loss.side:
            first = self._shot(loss, next((each for each in blows if each.shooter == shooter), None))
            yield self._warning(loss, to_s(first.time_us) if first else fired_s)

    def _reason_for(self, shot: Event, loss: Loss) -> Iterator[Finding]:
        fired_s, name = to_s(shot.time_us), self.name_of(loss.shooter)
        calls = [
            each
            for each in self._missions
            if each.data.get("id") == shot.data.get("call")
            and each.side == shot.side
            and each.time_us <= shot.time_us
        ]
        # Two callers may use one id, and a booked call is accepted in its federate's name.
        calls = [each for each in calls if each.data.get("firer") in self._chain(loss.shooter)] or calls
        order = next(
            (each for each in self._orders_at(fired_s) if each["id"] == shot.data.get("order")), None
        )
        if order:
            *above, last = self._ordered("attacker's order", order)
            yield from above
            is_named = order["target"] == loss.entity
            yield (
                last
                if is_named
                else last._replace(text=f"{last.text}. It did not name {self.name_of(loss.entity)}")
            )
        elif calls:
            text = f"{name} takes a call for fire from {self.name_of(calls[-1].data.get('caller'))}"
            yield Finding(to_s(calls[-1].time_us), "attacker's order", text, loss.shooter)
        elif "order" in shot.data:  # An older record does not say.
            yield Finding(fired_s, "attacker's order", f"{name} fires under no order", loss.shooter)

    def _warning(self, loss: Loss, fired_s: float) -> Finding:
        name = self.name_of(loss.shooter)
        reports = [each for each in self._reports[loss.side, loss.shooter] if each.time_s <= loss.time_s]
        if not reports:
            return Finding(fired_s, "warning", f"{loss.side} never held {name} before the loss", loss.shooter)
        first, before = reports[0], [each for each in reports if each.time_s <= fired_s]
        lead = f"{format_duration(abs(fired_s - first.time_s))} {'before' if before else 'after'} it fired"
        text = f"{loss.side} first holds {name}, as {self._track(loss.side, first)}, {lead}"
        if before and not before[-1].track.is_held_at(fired_s):
            text += ". The track had been lost by then"
        return Finding(first.time_s, "warning", text, first.observer)

    def _track(self, side: str, report: _Report) -> str:
        number = self._source.track_number(side, report.track.target, report.time_s) or report.track.number
        return f"{track_name(number)}, seen by {self.name_of(report.observer)}"

    def _shot(self, loss: Loss, blow: Blow | None) -> Event | None:
        until_s, munition = (blow.time_s, blow.munition) if blow else (loss.time_s, None)
        shots = [each for each in self._shots[loss.shooter] if to_s(each.time_us) <= until_s]
        if own := [each for each in shots if munition and each.data.get("munition") == munition]:
            return own[-1]
        alike = (each for each in reversed(shots) if each.data.get("weapon") == loss.weapon)
        return next((each for each in alike if each.data.get("target") in (None, loss.entity)), None)

    def _chain(self, id: str) -> list[str]:
        """A launcher or an aircraft acts on the orders that its battery or base was given."""
        chain = [id]
        while (unit := self._described.get(chain[-1])) and isinstance(
            above := unit.attributes.get("parent"), str
        ):
            if above in chain:
                break
            chain.append(above)
        return chain

    def _orders_of(self, id: str, until_s: float) -> list[OrderEntry]:
        orders = self._orders_at(until_s)
        by_level = ([each for each in orders if each["entity"] == unit] for unit in self._chain(id))
        return next(filter(None, by_level), [])

    def _ordered(self, topic: Topic, order: OrderEntry) -> list[Finding]:
        """A simulator's order, as from a base to its aircraft, follows the player's for the same target."""
        federates, above = {each.owner for each in self._described.values()}, []
        if order["author"] in federates and order["target"]:
            above = [
                each
                for each in self._orders_at(order["time"])
                if (each["side"], each["target"]) == (order["side"], order["target"])
                and each["author"] not in federates
                and each["state"] != "refused"
            ]
        return [
            Finding(
                each["time"],
                topic,
                f"{each['author']} orders {self.name_of(each['entity'])}: {each['text']} ({outcome_of(each)})",
                each["entity"],
            )
            for each in (*above[-1:], order)
        ]

    @cached_property
    def _shots(self) -> defaultdict[str | None, list[Event]]:
        shots, shooters = defaultdict(list), {loss.shooter for loss in self.losses}
        for event in self._run.events(("fire",)):
            if event.entity in shooters:
                shots[event.entity].append(event)
        return shots

    @cached_property
    def _missions(self) -> list[Event]:
        return [each for each in self._run.events(("fire_mission",)) if each.data.get("status") == "accepted"]

    @cached_property
    def _reports(self) -> defaultdict[tuple[str, str], list[_Report]]:
        """By side and target, for the units that were lost and their attackers. Allies' reports count."""
        concerned = {id for loss in self.losses for id in (loss.entity, loss.shooter)}
        reports, tracks = defaultdict(list), Tracks(self._source.world(0.0).sides)
        for event in self._run.events(TRACK_EVENTS):
            if event.kind != CONTACT:
                tracks.note(event)
            elif str(event.data.get("target")) in concerned:
                for side, track in tracks.note(event).items():
                    reports[side, track.target].append(
                        _Report(to_s(event.time_us), event.entity or "", track)
                    )
        return reports
