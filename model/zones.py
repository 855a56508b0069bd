"""Zones and spells of weather, as a scenario or the umpire gives them."""

from typing import Self

from pydantic import Field, model_validator

from ..common.errors import UserError
from ..common.quantities import Distance, Duration
from ..common.settings import Section
from . import weather
from .fields import Name, Position
from .forces import Engagement
from .game import DIRECTOR_ONLY, Feature
from .geodesy import Area, area_parts, widen_area

_MOST_CORNERS = 100_000
_BEYOND_THE_AREA_DEG = 2.0


def _shape(points: list[Position]) -> bytes:
    from .shapes import outline, split_at_antimeridian

    polygon = outline(points)
    if not polygon.is_valid:
        raise UserError("the outline crosses itself or has no area. List the points in order round it.")
    return split_at_antimeridian(polygon).wkb


class Zone(Section):
    points: list[Position] = Field(min_length=3, max_length=_MOST_CORNERS)
    side: Name | None = None
    # The most that its side's units may do inside it. With no side, anyone's.
    weapons: Engagement | None = None
    mines_per_km: float | None = Field(default=None, alias="mines", ge=0, le=100)  # that a ship strikes
    public: bool | None = None  # With no side: whether all see it, or only the director.

    def feature(self, name: str, old: Feature | None = None) -> Feature:
        """What is not given stays as the ``old`` shape has it, so that to redraw a secret does not reveal it."""
        keys = (old.properties if old else {}) | self.model_dump(
            exclude={"points", "public"}, exclude_unset=True
        )
        if self.public is not None or "side" in self.model_fields_set:
            side = keys["side"] = self.side if self.public else keys.get("side")
            keys[DIRECTOR_ONLY] = (self.public is False and not side) or None
        kept = {key: each for key, each in keys.items() if each is not None}
        return Feature("zones", name, _shape(self.points), kept)


class Spell(Section):
    from_s: Duration = Field(default=0.0, alias="at")
    until_s: Duration | None = Field(default=None, alias="until")
    points: list[Position] | None = Field(default=None, min_length=3, max_length=_MOST_CORNERS)
    sea_state: float | None = Field(default=None, ge=0, le=weather.MAX_SEA_STATE)
    visibility_m: Distance | None = Field(default=None, alias="visibility", ge=0)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.sea_state is None and self.visibility_m is None:
            raise ValueError("give a sea_state, a visibility, or both")
        if self.until_s is not None and self.until_s <= self.from_s:
            raise ValueError("'until' counts from the game's start, so it must be later than 'at'")
        return self

    def feature(self, number: int, area: Area | None) -> Feature:
        import shapely

        parts = area_parts(widen_area(area, _BEYOND_THE_AREA_DEG)) if area else [(-180, -90, 180, 90)]
        everywhere = shapely.union_all([shapely.box(*part) for part in parts]).wkb
        keys = self.model_dump(exclude={"points"}, exclude_none=True)
        return Feature(
            weather.LAYER, f"weather {number}", _shape(self.points) if self.points else everywhere, keys
        )
