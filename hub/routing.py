"""Works out who gets each message, and the event that records it."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from ..common.errors import suggest
from ..model.acts import Act, AddUnit, ChangeUnit, RemoveUnit
from ..model.catalogue import FUEL, MUNITIONS, SPARES
from ..model.events import Event
from ..model.game import Game
from ..model.interactions import Contact, Detonation, Fire, FireMission, Handover, Interaction, Order, Supply
from ..model.messages.from_hub import Incoming
from ..model.words import format_position, with_article
from .entities import EntityTable
from .members import Member
from .options import DIRECTOR, HUB
from .tempo import Trigger

_PREVIEW_LENGTH = 200
_PLAIN_SHOT = ("shooter", "side", "weapon", "lon", "lat", "alt_m", "target", "munition")
_PLAIN_FIELDS = {
    Order.event_kind: ("entity", "action", "points", "speed_m_per_s", "details"),
    Fire.event_kind: _PLAIN_SHOT,
    Detonation.event_kind: (*_PLAIN_SHOT, "radius_m", "damage", "penetration"),
}


def default_recipients(body: Any, game: Game) -> tuple[str, ...] | None:
    """Return whom a message with no address concerns. None is everyone."""
    match body:
        case Contact():
            return (body.side, *game.allies_of(body.side))
        case Order():
            return (body.entity,)
        case Supply():
            return (body.taker,)
        case FireMission():
            return (body.side,) if body.status == "requested" else (body.caller,)
    return None


def resolve(
    to: Iterable[str] | None, members: Mapping[str, Member], entities: EntityTable, time_us: int
) -> list[Member]:
    """Return each federate that is named, owns a named entity, or has an entity on a named side."""
    if to is None:
        return [member for member in members.values() if member.gets_mail(time_us)]
    names: dict[str, None] = {}
    for name in to:
        names.update(dict.fromkeys((name, entities.owner_of(name) or name, *entities.owners_on_side(name))))
    return [members[name] for name in names if name in members and members[name].gets_mail(time_us)]


def why_undelivered(to: tuple[str, ...] | None, body: Any, entities: EntityTable) -> str:
    if isinstance(body, Order) and entities.owner_of(body.entity) is None:
        nearest = suggest(body.entity, islice(entities.picture.slot_of, 5000))
        return f"There is no entity {body.entity!r} to take the order {body.action!r}. {nearest}"
    return f"No federate answers to {', '.join(to or ('all',))}"


def as_event(
    time_us: int, source: str, to: tuple[str, ...] | None, kind: str, body: Any, entities: EntityTable
) -> Event:
    if not isinstance(body, Interaction):
        # Players read a message that is addressed to their side alone.
        side = to[0] if to and len(to) == 1 and any(entities.owners_on_side(to[0])) else None
        text = f"{source} to {'all' if to is None else ', '.join(to)}: {body!s:.{_PREVIEW_LENGTH}}"
        return Event(time_us, kind, source, side, None, None, None, text, {"to": to, "body": body})
    data = body.model_dump()
    side, entity, text = _summary(body, entities)
    return Event(time_us, kind, source, side, entity, data.get("lon"), data.get("lat"), text, data)


def as_trigger(event: Event, entities: EntityTable) -> Trigger:
    """Return an event as a tempo rule sees it, with who can know of it."""
    if event.source in (HUB, DIRECTOR):
        return Trigger(event.kind, event.side, event.time_us, event.text)
    if event.kind == Contact.event_kind and event.data.get("target_side") == "neutral":
        return Trigger("neutral_contact", event.side, event.time_us, event.text, [event.side or ""])
    subjects = [each for each in (event.entity, event.data.get("munition")) if isinstance(each, str)]
    concerned = event.entity and entities.description_of(event.entity)
    side = event.side or (concerned and concerned.side)
    return Trigger(event.kind, event.side, event.time_us, event.text, [side] if side else [], subjects)


def news_of_enemy(body: Any, entities: EntityTable) -> tuple[str, str] | None:
    """Return the side that an interaction tells of another's entity, and that entity."""
    if isinstance(body, Contact):
        return body.side, body.target
    if isinstance(body, Detonation) and body.target and (struck := entities.description_of(body.target)):
        return struck.side, body.shooter
    return None


def as_read_by(recipient: Member, letter: Incoming) -> Incoming:
    """A federate that does not declare units may refuse a message with more fields than it has ever had."""
    if letter.kind not in _PLAIN_FIELDS or recipient.declared.plays:
        return letter
    return letter._replace(body={key: letter.body[key] for key in _PLAIN_FIELDS[letter.kind]})


def describe_act(act: Act, entities: EntityTable) -> tuple[str, str]:
    """Return the entity that an act is about, and a line for the director."""
    if act.before:
        id = act.force.id if isinstance(act, AddUnit) else getattr(act, "entity", "")
        return id, f"The umpire puts {entities.label(id)} back as it was"
    if isinstance(act, AddUnit):
        force = act.force
        place = format_position(force.at or (0, 0))
        return (
            force.id,
            f"The umpire adds {force.id}, {with_article(f'{force.side} {force.type}')}, at {place}",
        )
    if isinstance(act, ChangeUnit):
        given = act.changes.model_dump(by_alias=True, exclude_defaults=True, exclude={"stores", "no_parent"})
        shares = {"health": act.changes.health} | act.changes.shares
        given |= {key: f"{each:.0%}" for key, each in shares.items() if each is not None}
        given |= {"parent": "none"} if act.changes.no_parent else {}
        values = ", ".join(
            f"{key} {format_position(each) if key == 'at' else each}" for key, each in given.items()
        )
        return act.entity, f"The umpire sets {entities.label(act.entity)}: {values or 'as its carrier'}"
    assert isinstance(act, RemoveUnit)
    return act.entity, f"The umpire removes {entities.label(act.entity)}"


def _summary(body: Interaction, entities: EntityTable) -> tuple[str | None, str | None, str]:
    """Return the side that knows, the entity concerned, and a line that names nothing of the enemy's."""
    label = entities.label
    match body:
        case Fire():
            return body.side, body.shooter, f"{label(body.shooter)} fires {with_article(body.weapon)}"
        case Detonation():
            outcome = "hits" if body.target else "bursts" if body.radius_m else "misses"
            shot = "Fire" if body.weapon == "fire" else f"A{with_article(body.weapon)[1:]}"
            return body.side, body.shooter, f"{shot} from {label(body.shooter)} {outcome}"
        case Contact():
            return (
                body.side,
                body.observer,
                f"{label(body.observer)} has a contact: {body.target_kind or body.domain or 'unknown'}",
            )
        case Order():
            description = entities.description_of(body.entity)
            return (
                description and description.side,
                body.entity,
                f"{label(body.entity)} is ordered: {body.action.replace('_', ' ')}",
            )
        case Supply():
            verb = "returns" if body.is_return else "gives"
            amount = f"{body.amount:,.0f}" if body.amount >= 100 else f"{body.amount:.3g}"
            stock = f"{amount} {'t of ' if body.store in (FUEL, MUNITIONS, SPARES) else ''}{body.store}"
            return body.side, body.giver, f"{label(body.giver)} {verb} {stock} to {label(body.taker)}"
        case Act():
            return None, *describe_act(body, entities)
        case FireMission():
            reason = f": {body.reason}" if body.reason else ""
            return body.side, body.firer or body.caller, f"Fire mission {body.id} {body.status}{reason}"
        case Handover():
            outcome = (
                f"stays with {body.entity.owner}: {body.reason}"
                if body.reason
                else f"passes to {body.entity.owner}"
            )
            return None, body.entity.id, f"{label(body.entity.id)} {outcome}"
    return None, None, body.event_kind
