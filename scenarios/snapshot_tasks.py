"""What the units of a running game are doing, and which of the script's orders still hold for them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ..common.settings import fold_key
from ..model.acts import takers_among
from ..model.entities import Entity
from ..model.fields import PlainMap
from ..model.forces import Force, all_under
from ..model.order_log import OrderEntry
from ..model.orders import GOING_FOR_FUEL, Repertoire
from ..model.view.viewer import side_seat
from .drafts.changes import rounded

if TYPE_CHECKING:
    from ..federate.director_link import Director


def given(keys: Mapping[str, Any]) -> PlainMap:
    """Leave out what is empty or false, but not a zero."""
    return {key: each for key, each in keys.items() if each or type(each) in (int, float)}


class Tasks:
    def __init__(
        self,
        director: "Director",
        listed: Mapping[str, Force],
        units: Mapping[str, Entity],
        repertoire: Callable[[str], Repertoire | None],
        remarks: list[str],
    ) -> None:
        self._director, self._game, self._listed, self._units = director, director.game(), listed, units
        self._repertoire, self._remarks = repertoire, remarks
        self._taken: defaultdict[str, list[OrderEntry]] = defaultdict(list)  # by unit, the latest first
        for each in reversed(director.orders()):
            never_began = each["reason"].endswith(("it was cancelled", "was not done"))
            if each["state"] not in ("pending", "refused") and not never_began:
                self._taken[each["entity"]].append(each)

    def _aspect_of(self, entity: str, action: str) -> str | None:
        repertoire = self._repertoire(entity) if entity in self._units else None
        kind = repertoire and repertoire.kind_of(fold_key(action))
        return kind and kind.aspect

    def task_of(self, entity: Entity) -> PlainMap:
        """Return the keys for what a unit is to do: the rest of its route, or else its order or its duty."""
        attributes, listed = entity.attributes, self._listed.get(entity.id)
        doing, route = attributes.get("task"), [rounded(each) for each in attributes.get("route", ())]
        is_kept_from_it = (
            attributes.get("aboard") in self._units or attributes.get("broken_off") == GOING_FOR_FUEL
        )
        ordered = [
            each for each in self._taken[entity.id] if self._aspect_of(entity.id, each["action"]) == "task"
        ]
        task: Mapping[str, Any] | None = next((each for each in ordered if each["state"] == "accepted"), None)
        if not task and listed and listed.task and (listed.task.action == doing or not ordered):
            is_in_hand = listed.task.action == doing or (listed.task.action == "land" and doing == "go_to")
            goes_back = attributes.get("broken_off") == GOING_FOR_FUEL and (
                entity.domain != "air" or listed.task.action == "patrol"
            )
            task = listed.task.model_dump() if is_in_hand or goes_back else None
        is_plain = not task or (task["action"] == doing and not task["details"])
        if is_plain and not is_kept_from_it and doing in ("go_to", "patrol"):
            return {doing: route} if len(route) > (doing == "patrol") else {}
        if not task or task["target"] not in (None, *self._units):
            return {}
        # Which points of a route it has passed is not known.
        points = (
            task["points"][-1:]
            if task["action"] == "go_to" and not attributes.get("aboard")
            else task["points"]
        )
        return {
            "task": given({key: task[key] for key in ("action", "target", "details")} | {"points": points})
        }

    def _units_under(self, id: str) -> list[str]:
        parents = {each.id: each.parent for each in self._listed.values()}
        parents |= {each.id: each.attributes.get("parent") for each in self._units.values()}
        return sorted(all_under(id, parents) & self._units.keys())

    def still_scripted(self, order: Mapping[str, Any]) -> list[str]:
        """Return whom an order is still for. Once a player has decided something about a unit, the script does not."""
        id, action = str(order["entity"]), str(order["action"])
        players = {*self._game.seats, *map(side_seat, self._game.sides)}

        def has_lapsed(id: str) -> bool:
            decided = (each["action"] for each in self._taken[id] if each["author"] in players)
            return self._aspect_of(id, action) in {self._aspect_of(id, each) for each in decided}

        ids = [id] if id in self._units else self._units_under(id)
        if not (lapsed := [*filter(has_lapsed, ids)]):
            return [id]
        self._remarks.append(f"An order to {', '.join(lapsed)} is left out: a player has taken command.")
        repertoires = {each: self._repertoire(each) for each in ids}
        takers = takers_among(
            repertoires, fold_key(action), bool(order.get("points")), self._director.entities().descriptions
        )
        return [each for each in takers if each not in lapsed]
