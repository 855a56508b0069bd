"""Changes to the map. Each is made to its layer as that then stands, since others may come while it waits."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from pydantic import Field

from ..model import weather
from ..model.fields import Model, PlainMap
from ..model.game import Feature, Game, Layers
from ..model.zones import Spell, Zone
from .umpired_shapes import UmpiredShapes


class MapEdit(Model):
    """It changes a zone, the weather or what is in the store. Its names are stored."""

    zone: tuple[str, Zone | None] | None = None  # its name, and None to delete it
    # The properties that the umpire saw it have. They keep it secret, if it is erased while this waits.
    was: PlainMap = Field(default_factory=dict)
    spell: Spell | None = None
    # By layer, the names of the shapes that were edited there.
    in_store: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    def result(self, game: Game, stored: Layers, umpired: Mapping[str, UmpiredShapes]) -> Layers:
        """Return the layers that it changes, whole. An edit in the store comes with those ``stored`` there."""
        if self.zone:
            (name, zone), zones = self.zone, game.features("zones")
            old = next((each for each in zones if each.name == name), Feature("zones", name, b"", self.was))
            others = [each for each in zones if each.name != name]
            return {"zones": [*others, zone.feature(name, old)] if zone else others}
        if self.spell:
            spells = game.features(weather.LAYER)
            taken = {each.name for each in spells}  # An undo may have left a gap.
            # Unlike the scenario's names, since --set may give it more spells.
            name = next(each for number in count(1) if (each := f"spell {number}") not in taken)
            return {weather.LAYER: [*spells, replace(self.spell.feature(1, game.area), name=name)]}
        return stored | {
            layer: shapes.laid_over(stored[layer], self.in_store.get(layer, ()))
            for layer, shapes in umpired.items()
            if layer in stored
        }
