"""What the umpire's commits do, deed by deed, in words and in the detail that an undo needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..model import weather
from ..model.acts import Act, AddUnit, ChangeUnit, RemoveUnit, SetRelation
from ..model.fields import PlainMap
from ..model.game import Game, changed_names, decode_layers
from ..model.interactions import Contact
from ..model.messages.to_hub import Outgoing
from ..model.view.tracks import DROPPED
from .checkpoint_format import KeptOrder
from .commits import StampedCommit
from .entities import EntityTable
from .passengers import is_for_passenger

SHAPE, TRACK, END = "shape", "track", "end"
_WORDS = {
    "at": "position",
    "heading_deg": "heading",
    "alt_m": "altitude",
    "parent": "superior",
    "no_parent": "superior",
}


@dataclass(eq=False)
class Deed:
    """One thing that a change did. Its fields are plain data, and their names are stored."""

    kind: str
    given: PlainMap
    verb: str = ""  # Empty if it only came along with another.
    subject: str = ""
    act: str | None = None  # the id of the answer that it waits for
    was: PlainMap | None = None  # the unit, as the hub had it
    before: PlainMap | None = None  # the unit, as its owner has said
    orders: Sequence[KeptOrder] = ()
    completed: Sequence[str] = ()  # those of its orders that were done in the act's own step
    has_lost_orders: bool = False
    is_handed_back: bool = False
    fresh_us: int | None = None  # when it was done, until anything else happens
    slots: dict[str, int] = field(default_factory=dict)  # of the unit and its parts
    set_off_us: dict[str, int] = field(default_factory=dict)  # by inject

    @property
    def units(self) -> set[str | None]:
        """Those that must be in place before it is taken back."""
        attributes = self.was["attributes"] if self.was else {}
        return {self.given.get("entity"), str(attributes.get("aboard"))}

    @property
    def needs_whole_unit(self) -> bool:
        """A model may make more of a change than it names. If nothing has happened since, all that can go too."""
        is_exact = self.fresh_us is not None and bool(self.before and self.before.get("is_whole"))
        return self.has_lost_orders or is_exact


@dataclass
class Change:
    id: str
    deeds: list[Deed] = field(default_factory=list)

    @property
    def text(self) -> str:
        told = [each for each in self.deeds if each.verb] or self.deeds
        alike = sum(each.verb == told[0].verb for each in told)
        alike = 1 if told[0].kind in (SHAPE, SetRelation.event_kind) else alike
        text = (told[0].verb or "Changed {}").replace(
            "{}", f"{alike} units" if alike > 1 else told[0].subject, 1
        )
        return text + (", and more" if alike < len(told) else "")


def _verb(act: Act) -> str:
    if not isinstance(act, ChangeUnit):
        return "Placed {}" if isinstance(act, AddUnit) else "Removed {}"
    keys = [_WORDS.get(key, key) for key in act.changes.model_dump(exclude_defaults=True)]
    return "Moved {}" if keys == ["position"] else f"Set {', '.join(keys)} of {{}}"


def deeds_of(
    commit: StampedCommit, messages: Sequence[Outgoing], game: Game, entities: EntityTable
) -> Iterator[Deed]:
    """Call it before the commit is applied."""
    label = entities.label

    def track_deed(side: str, target: str, verb: str) -> Deed:
        given = {"target": target, "holder": side, "made_us": commit.time_us}
        return Deed(TRACK, given, verb, label(target))

    for _, kind, body in messages:
        if isinstance(body, AddUnit):
            given = {"entity": body.force.id, "federate": body.force.federate}
            yield Deed(kind, given, _verb(body), body.force.name or body.force.id, body.id)
        elif isinstance(body, ChangeUnit | RemoveUnit):
            verb = "" if is_for_passenger(body.id) else _verb(body)
            deed = Deed(kind, body.model_dump(exclude_defaults=True), verb, label(body.entity), body.id)
            deed.fresh_us = commit.time_us
            yield deed
        elif isinstance(body, SetRelation):
            pair = body.side, body.other
            was = "allied" if game.allied(*pair) else "hostile" if game.hostile(*pair) else "neutral"
            given = body.model_dump() | {"relation": was}
            yield Deed(kind, given, f"Made {{}} {body.relation}", " and ".join(pair))
        elif isinstance(body, Contact):
            is_true = entities.owner_of(body.target)
            verb = f"Revealed {{}} to {body.side}" if is_true else f"Planted a track for {body.side}"
            yield track_deed(body.side, body.target, verb)
    for each in commit.contents.events:
        if each.kind == DROPPED and each.entity:
            side = str(each.data.get("holder"))
            yield track_deed(side, each.entity, f"Took a track from {side}")
    for layer, features in decode_layers(commit.layers or {}).items():
        old, new = {each.name: each for each in game.features(layer)}, {each.name for each in features}
        for name in changed_names(game.features(layer), features):
            verb = "Drew the zone {}" if name in new else "Deleted the zone {}"
            shape = (old[name].wkb, old[name].properties) if name in old else None
            place = [*old, name].index(name)
            given = {"layer": layer, "name": name, "shape": shape, "place": place}
            yield Deed(SHAPE, given, "Changed the weather" if layer == weather.LAYER else verb, name)
