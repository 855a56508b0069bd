"""An act that ends a carrier, or changes its side, is for all aboard it too."""

from collections.abc import Iterator, Sequence

from ..model.acts import ChangeUnit, RemoveUnit
from ..model.forces import Changes
from ..model.messages.to_hub import Outgoing
from .entities import EntityTable

_MARK = "-aboard-"  # in the id of an act for a passenger


def is_for_passenger(id: str | None, of_act: str = "") -> bool:
    return id is not None and (id.startswith(of_act + _MARK) if of_act else _MARK in id)


def with_passengers(messages: Sequence[Outgoing], entities: EntityTable) -> Iterator[Outgoing]:
    """They go first. Left to themselves, they would follow a step later, and count as losses."""
    for message in messages:
        if act := _for_passengers(message.body, entities):
            for number, id in enumerate(reversed(_aboard(act.entity, entities)), 1):
                own = act.model_copy(update={"entity": id, "id": f"{act.id}{_MARK}{number}"})
                yield Outgoing(None, act.event_kind, own)
        yield message


def _for_passengers(act: object, entities: EntityTable) -> ChangeUnit | RemoveUnit | None:
    if not isinstance(act, ChangeUnit | RemoveUnit) or act.before:
        return None
    if not ((carrier := entities.description_of(act.entity)) and "carries" in carrier.attributes):
        return None
    if isinstance(act, RemoveUnit):
        return act
    if act.changes.health == 0:
        return act.model_copy(update={"changes": Changes(health=0)})
    # They change sides by themselves, and are asked only how they were, for an undo.
    return None if act.changes.side in (None, carrier.side) else act.model_copy(update={"changes": Changes()})


def _aboard(carrier: str, entities: EntityTable) -> list[str]:
    """Return each after the unit that it is aboard."""
    everyone = entities.picture.descriptions.values()
    carried = {each.id: each.attributes["aboard"] for each in everyone if "aboard" in each.attributes}
    found = [carrier]
    for id in found:
        found += sorted(each for each, its in carried.items() if its == id and each != carrier)
    return found[1:]
