"""Who is under whom, among the units on the map and the scenario's headquarters."""

from collections.abc import Mapping
from functools import cached_property

from ..common.settings import fold_key
from ..model.acts import takers_among
from ..model.entities import MUNITION_KINDS
from ..model.forces import all_under, force_names
from ..model.frames import HEALTH
from ..model.game import Game
from ..model.interactions import Order
from ..model.orders import Repertoire
from .entities import EntityTable


class ChainOfCommand:
    def __init__(self, game: Game, entities: EntityTable) -> None:
        self._game, self._entities = game, entities

    @cached_property
    def _force_names(self) -> dict[str, str]:
        return force_names(self._game.forces)

    def name_of(self, id: str) -> str:
        return (
            self._entities.label(id) if self._entities.description_of(id) else self._force_names.get(id, id)
        )

    def chain_of(self, id: str | None) -> list[str]:
        """Return a unit's id, and then those of all above it."""
        chain: list[str] = []
        while isinstance(id, str) and id not in chain:
            chain.append(id)
            if unit := self._entities.description_of(id):
                id = unit.attributes.get("parent")
            else:
                id = next((each.parent for each in self._game.forces or () if each.id == id), None)
        return chain

    def is_headquarters(self, id: str) -> bool:
        return any(each.id == id and each.type is None for each in self._game.forces or ())

    def units_under(self, id: str) -> list[str]:
        units = self._entities.picture.descriptions.values()
        parents = {each.id: each.parent for each in self._game.forces or ()}
        under = all_under(id, parents | {each.id: each.attributes.get("parent") for each in units}) - {id}
        return sorted(each.id for each in units if each.id in under and each.kind not in MUNITION_KINDS)

    def takers(self, order: Order, repertoires: Mapping[str, Repertoire]) -> list[str]:
        """Return the units that an order to a headquarters goes to. If none takes it, the first says why."""
        picture, ids = self._entities.picture, self.units_under(order.entity)
        living = {id: repertoires.get(id) for id in ids if picture.frame[picture.slot_of[id], HEALTH] > 0}
        wholes = {id: each for id, each in living.items() if not (each and each.whole)}
        everyone = picture.descriptions.values()
        return (
            takers_among(wholes, fold_key(order.action), bool(order.points), everyone) or [*living, *ids][:1]
        )
