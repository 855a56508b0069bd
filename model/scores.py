"""What the simulators' scores say of each side."""

from collections.abc import Mapping
from typing import Any

from .game import Game


def sides_of(game: Game) -> list[str]:
    return [*game.sides] or list(dict.fromkeys(each.side or "neutral" for each in game.forces or ()))


def losses_in(scores: Mapping[str, Any], side: str, game: Game) -> dict[str, float]:
    """Return the scores that count a side's lost units, and not those of a side whose name begins with its own."""
    namesakes = tuple(f"{other}_" for other in sides_of(game) if other.startswith(f"{side}_"))
    return {
        name: value
        for name, value in scores.items()
        if name.startswith(f"{side}_") and name.endswith(("_lost", "_losses")) and name != f"{side}_fuel_lost"
        if isinstance(value, int | float) and not name.startswith(namesakes)
    }


def total_losses(scores: Mapping[str, Any], game: Game) -> dict[str, float]:
    """Return the sum for each side that has such scores, since each simulator counts only its own."""
    sides = *game.sides, *(each.side or "neutral" for each in game.forces or ()), "neutral"
    found = {side: losses_in(scores, side, game) for side in dict.fromkeys(sides)}
    return {side: sum(each.values()) for side, each in found.items() if each}
