"""The chain of command, and which seats command each part of it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..entities import MUNITION_KINDS
from ..frames import name_on_map
from .truth import Moment, World
from .viewer import Viewer


class _Link(NamedTuple):
    side: str | None
    parent: str | None


class Command:
    """A seat commands the forces that it lists and all under them.

    What is passed to a seat leaves its old place: that seat has it, with every seat above that one.
    """

    def __init__(self, world: World, moment: Moment, passed: Mapping[tuple[str | None, str], str]) -> None:
        self._world, self._moment, self._passed = world, moment, passed
        self._seats_of: dict[str, frozenset[str]] = {}

    @cached_property
    def _links(self) -> dict[str, _Link]:
        """A unit that has left the map keeps its place, so that those under it keep theirs."""
        links = {each.id: _Link(each.side, each.parent) for each in self._world.forces}
        for each in self._moment.entities.descriptions:
            if each.kind not in MUNITION_KINDS:
                listed = links.get(each.id) if "type" not in each.attributes else None
                parent = each.attributes.get("parent", listed and listed.parent)
                links[each.id] = _Link(each.side, parent if isinstance(parent, str) else None)
        return links

    @cached_property
    def _listing(self) -> dict[tuple[str | None, str | None], set[str]]:
        """The seats that list each force of a side, and under None those that command the whole side."""
        listing: dict[tuple[str | None, str | None], set[str]] = {}
        for name, seat in self._world.seats.items():
            for force in () if seat.watches else seat.commands or (None,):
                listing.setdefault((seat.side, force), set()).add(name)
        return listing

    def name_of(self, id: str) -> str:
        if unit := self._moment.description(id):
            return name_on_map(unit)
        return (id in self._world.headquarters and self._world.headquarters[id].name) or id

    def side_of(self, id: str) -> str | None:
        """Return the side of a headquarters or an entity."""
        found = self._moment.description(id) or self._world.headquarters.get(id)
        return found.side if found else None

    def upwards(self, id: str) -> Iterator[str]:
        """Yield a force and each one above it on its own side."""
        seen, side, above = set(), self.side_of(id), id
        while (
            above is not None and above not in seen and (link := self._links.get(above)) and link.side == side
        ):
            seen.add(above)
            yield above
            above = link.parent

    def parent_of(self, id: str) -> str | None:
        """Return the nearest superior that is still in the game."""
        return next((each for each in self.upwards(id) if each != id and self.side_of(each)), None)

    def seats_of(self, id: str) -> frozenset[str]:
        if id not in self._seats_of:
            side = self.side_of(id)
            seats = set(self._listing.get((side, None), ()))
            for force in self.upwards(id) if self._world.seats else ():
                if (side, force) in self._passed:
                    seats |= self._with_superiors(self._passed[side, force], side)
                    break
                seats |= self._listing.get((side, force), set())
            self._seats_of[id] = frozenset(seats)
        return self._seats_of[id]

    def _with_superiors(self, name: str, side: str | None) -> set[str]:
        if (seat := self._world.seats.get(name)) is None:
            return set()  # It was passed to the side as a whole.
        over_each = [
            {each for force in self.upwards(own) for each in self._listing.get((side, force), ())}
            for own in seat.commands
        ]
        return {name}.union(set.intersection(*over_each) if over_each else ())

    def may_order(self, viewer: Viewer, id: str) -> bool:
        if viewer.side is None:
            return True
        return self.side_of(id) == viewer.side and (viewer.seat is None or viewer.seat in self.seats_of(id))

    @cached_property
    def _living_under(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        healths = self._moment.entities.column("health")
        for id, row in sorted(self._moment.row_of.items()):
            for force in self.upwards(id) if healths[row] > 0 else ():
                found.setdefault(force, []).append(id)
        return found

    def units_under(self, id: str) -> list[str]:
        """Return the living entities at or under a force."""
        return self._living_under.get(id, [])
