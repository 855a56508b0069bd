"""What only the umpire may do. An act is answered by an event, ``act_done`` or ``act_refused``, that has its id."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from .catalogue import UnitType
from .entities import Entity
from .fields import Name, PlainMap
from .forces import Changes, Force
from .frames import Description
from .interactions import Contact, Interaction
from .orders import GO_TO, LAND, PATROL, RETURN, Repertoire

ACT_DONE, ACT_REFUSED = "act_done", "act_refused"
UMPIRED = "umpired"  # tells a unit's own side that the umpire has acted on it
INTELLIGENCE = "Intelligence"  # the observer in the umpire's contact reports


class Act(Interaction):
    id: Name | None = None  # The hub gives it.
    before: PlainMap | None = None  # In an undo, the whole unit, as its owner's ``act_done`` gave it.


class AddUnit(Act):
    event_kind = "unit_add"
    force: Force
    type: UnitType | None = None  # The hub fills it in.


class ChangeUnit(Act):
    event_kind = "unit_change"
    entity: Name
    changes: Changes


class RemoveUnit(Act):
    event_kind = "unit_remove"
    entity: Name


ACTS: dict[str, type[Act]] = {act.event_kind: act for act in (AddUnit, ChangeUnit, RemoveUnit)}


class Undo(Act):
    """Takes back one of the umpire's changes, or else the last. The hub answers it."""

    event_kind = "undo"
    change: Name | None = None


def revelation(unit: Entity, side: str) -> Contact:
    """Return the report that tells a side all about a unit."""
    seen = unit.model_dump(include={"lon", "lat", "alt_m", "domain", "heading_deg", "speed_m_per_s"})
    return Contact(
        observer=INTELLIGENCE, side=side, target=unit.id, target_kind=unit.kind, target_side=unit.side, **seen
    )


def less_passengers(ids: Sequence[str], everyone: Iterable[Description]) -> list[str]:
    """Leave out those that are aboard another of them, and so go wherever that goes."""
    chosen = set(ids)
    carried = {each.id for each in everyone if str(each.attributes.get("aboard")) in chosen}
    return [id for id in ids if id not in carried]


def takers_among(
    repertoires: Mapping[str, Repertoire | None],
    action: str,
    has_points: bool,
    everyone: Iterable[Description],
) -> list[str]:
    """Return those of several units that an order to them all is meant for. One with no repertoire may be."""
    kinds = {id: each and each.kind_of(action) for id, each in repertoires.items()}
    ids = [id for id, kind in kinds.items() if kind or repertoires[id] is None]
    if action == LAND.action:  # Troops land on a beach, and aircraft at their bases.
        ids = [id for id in ids if kinds[id] != (RETURN if has_points else LAND)] or ids
    # A change of course is for the ship, and not for the aircraft on its deck.
    return less_passengers(ids, everyone) if action in (GO_TO.action, PATROL.action) else ids


class CancelOrder(Interaction):
    """Takes back an order that has not yet started. It goes no further than the hub."""

    event_kind = "order_cancel"
    order: Name


class SetRelation(Interaction):
    """Changes how two sides stand to each other."""

    event_kind = "sides"
    relation: Literal["hostile", "neutral", "allied"]
    side: Name
    other: Name


DIRECTORS_OWN: dict[str, type[Interaction]] = {
    each.event_kind: each for each in (*ACTS.values(), Undo, CancelOrder, SetRelation)
}
