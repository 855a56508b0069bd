"""Fuel and supply. A unit in need leases a request to the tuple space, and the one supplier that takes it gives."""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ...bus.templates import ANY
from ...model.catalogue import FUEL, MUNITIONS, SPARES
from ...model.entities import Entity
from ...model.interactions import Supply
from ...model.orders import SPEED
from ..step import Step
from .stored_units import shown_level
from .surroundings import offered_by
from .unit import Unit
from .warfare import Warfare

REQUEST = "supply"  # Its tuple is (REQUEST, side, unit, store, amount, lon, lat, the unit's full amount).
ASK_EVERY_S = 600.0
_LEASE_S = ASK_EVERY_S / 2  # so that an answer is in before the next request
_ASKS_ANYONE_BELOW, _ASKS_A_NEIGHBOUR_BELOW = 0.5, 0.95
_IDLE_SHARE = 0.1
KEEPS_FOR_ITSELF = 0.1  # of a supplier's fuel, if it burns any


def burn_per_s(unit: Unit, speed_m_per_s: float) -> float:
    share = speed_m_per_s / unit.type.speed_m_per_s if unit.type.speed_m_per_s else 0.0
    return unit.type.fuel_use_per_h / 3600 * (_IDLE_SHARE + (1 - _IDLE_SHARE) * share**2)


def needs_of(unit: Unit) -> dict[str, tuple[float, float]]:
    """Return how much it lacks of each store, and how much it holds when full."""
    unit_type, stores = unit.type, unit.stores
    needs = {name: (full - stores[name], full) for name, full in unit_type.stores.items()}
    loads = [
        (unit_type.weapons[name].mass_t, full, stores[name]) for name, full in unit_type.ammunition.items()
    ]
    lacks_t = sum(mass_t * (full - left) for mass_t, full, left in loads) - unit.kit.get("loose_t", 0.0)
    if MUNITIONS not in needs and loads:
        needs[MUNITIONS] = lacks_t, sum(mass_t * full for mass_t, full, _ in loads)
    needs.setdefault(SPARES, ((1 - unit.health) * unit_type.toughness, unit_type.toughness))
    return needs


class Logistics(Warfare):
    _is_watching = False

    def _suppliers(self, unit: Unit) -> Iterator[tuple[Entity, float]]:
        """Yield its friends that supply, with their ranges, the nearest first."""
        found = self._ledger.around.suppliers_near(unit.side, unit.position)
        return ((each, range_m) for each, range_m in found if each.id != unit.id)

    def _burn(self, step: Step, unit: Unit, dt_s: float) -> None:
        left, full = unit.stores[FUEL], unit.type.stores[FUEL]
        if used := min(left, burn_per_s(unit, unit.speed_m_per_s) * dt_s):
            step.count(**{f"{unit.side}_fuel_used": used})
            if used == left or shown_level(left - used, full) != shown_level(left, full):
                unit.stores[FUEL] = left - used
            else:  # It is not worth describing again.
                dict.__setitem__(unit.stores, FUEL, left - used)
        if used == left and unit.domain == "air":
            unit.hurt(1.0, weapon="lack of fuel", shooter=None, munition=None)

    def _limit_speed(self, step: Step, unit: Unit) -> None:
        is_dry = unit.is_dry
        limit_m_per_s = 0.0 if is_dry else None
        if (
            not is_dry
            and unit.domain == "surface"
            and self._ledger.around.has_weather
            and unit.weather.roughness
        ):
            limit_m_per_s = unit.type.top_speed_m_per_s * unit.weather.share_of_top_speed
        if limit_m_per_s == (before := unit.kit.get("limit_m_per_s")) or not unit.type.top_speed_m_per_s:
            return
        if 0.0 in (before, limit_m_per_s):
            unit.log("fuel", f"{unit.name} {'has run out of fuel' if is_dry else 'has fuel again'}")
            unit.tell_of_errand("it has no fuel" if is_dry else None)
        unit.kit.put("limit_m_per_s", limit_m_per_s)
        if unit.is_in_model:
            self._tell(step, unit, SPEED, speed_m_per_s=unit.wanted_m_per_s)

    def _mend_itself(self, step: Step, unit: Unit, dt_s: float) -> None:
        """A supplier asks for spares only to stock them, so it mends from its own."""
        rate_per_h = unit.type.supplies.rates_per_h.get(SPARES, 0.0) if unit.type.supplies else 0.0
        lacks = (1 - unit.health) * unit.type.toughness
        if (used := min(lacks, unit.stores.get(SPARES, 0.0), rate_per_h * dt_s / 3600)) > 0:
            unit.spend(SPARES, used)
            unit.health = 1.0 if used == lacks else unit.health + used / unit.type.toughness
            if unit.is_in_model:
                self.resupplied(step, unit)

    def _ask_for_supply(self, step: Step, unit: Unit) -> None:
        near: set[str] | None = None
        for store, (lacks, full) in needs_of(unit).items():
            level = 1 - lacks / full if full else 1.0
            is_topped_up = unit.aboard or (store == MUNITIONS and store not in unit.type.stores)
            if lacks <= 1e-9 or (level >= _ASKS_A_NEIGHBOUR_BELOW and not is_topped_up):
                continue
            if near is None:
                near = self._stores_in_range(unit)
            is_aloft = unit.domain == "air" and not unit.aboard
            if not is_aloft and (store in near or (level < _ASKS_ANYONE_BELOW and unit.type.fuel_use_per_h)):
                step.space.out(
                    (REQUEST, unit.side, unit.id, store, lacks, unit.lon, unit.lat, full), _LEASE_S
                )

    def _stores_in_range(self, unit: Unit) -> set[str]:
        stores, farthest_m = set[str](), self._ledger.around.farthest_supply_m
        for supplier, range_m in takewhile(lambda each: each[1] <= farthest_m, self._suppliers(unit)):
            reach_m, stock = offered_by(supplier)
            stores.update(name for name, left in stock.items() if left and range_m <= reach_m)
        return stores

    def _watch_for_requests(self, step: Step) -> None:
        if not self._is_watching:
            self._is_watching = True
            step.space.watch((REQUEST, str, str, str, ANY, ANY, ANY, ANY))

    def _hear_request(self, step: Step, request: tuple[Any, ...]) -> None:
        _, side, taker, store, lacks, lon, lat, full = request
        if not all(type(each) in (int, float) and math.isfinite(each) for each in request[4:]):
            return
        if (asker := self._ledger.around.entity(taker)) is None:
            return
        # Between suppliers, stock flows only to the smaller store, or they would pass it to and fro.
        is_supplier = store in offered_by(asker)[1]
        for id in self._ledger.suppliers:
            giver = self.units.get(id)
            if not (giver and giver.health > 0 and giver.type.supplies and side in giver.friends):
                continue
            rate_per_s = giver.type.supplies.rates_per_h.get(store, 0.0) / 3600
            if id == taker or not rate_per_s or (is_supplier and giver.type.stores[store] <= full):
                continue
            if giver.range_m((lon, lat)) > giver.type.supplies.range_m:
                continue
            free_s = max(giver.kit.get("busy_s", {}).get(store, 0.0), step.time - ASK_EVERY_S)
            kept = (
                KEEPS_FOR_ITSELF * giver.type.stores[FUEL]
                if store == FUEL and giver.type.fuel_use_per_h
                else 0
            )
            amount = min(lacks, giver.stores[store] - kept, (step.time - free_s) * rate_per_s)
            if amount > 1e-9 and step.space.take(request):
                giver.spend(store, amount)
                giver.kit["busy_s"] = giver.kit.get("busy_s", {}) | {store: free_s + amount / rate_per_s}
                # It goes to the federate, which can send it back even if the unit has gone by then.
                step.send(asker.owner, Supply(giver=id, taker=taker, side=side, store=store, amount=amount))
            if amount > 1e-9:
                return

    def _take_supply(self, step: Step, supply: Supply, sender: str) -> None:
        """What a unit cannot hold goes back, so that nothing is lost on the way."""
        unit = self.units.get(supply.taker)
        spare = supply.amount - (self._stow(step, unit, supply) if unit and unit.health > 0 else 0.0)
        if spare > 1e-9 and not supply.is_return:
            back = {"giver": supply.taker, "taker": supply.giver, "amount": spare, "is_return": True}
            giver = step.entity(supply.giver)
            step.send(giver.owner if giver else sender, supply.model_copy(update=back))
        elif spare > 1e-9 and supply.store == FUEL:
            step.count(**{f"{supply.side}_fuel_lost": spare})

    def _stow(self, step: Step, unit: Unit, supply: Supply) -> float:
        """Return how much of it the unit has room for."""
        taken = min(supply.amount, max(needs_of(unit).get(supply.store, (0.0, 0.0))[0], 0.0))
        if supply.store in unit.type.stores:
            unit.stores[supply.store] += taken
        elif supply.store == MUNITIONS:
            _load(unit, taken)
        elif taken:
            unit.health = min(unit.health + taken / unit.type.toughness, 1.0)
        if taken and supply.store != FUEL and unit.is_in_model:
            self.resupplied(step, unit)
        return taken


def _load(unit: Unit, mass_t: float) -> None:
    """Fill the emptiest weapon first. What is less than a round waits for the next delivery."""
    loose_t, full = unit.kit.get("loose_t", 0.0) + mass_t, unit.type.ammunition
    for name in sorted(
        (each for each in full if full[each]), key=lambda each: unit.stores[each] / full[each]
    ):
        each_t, lacks = unit.type.weapons[name].mass_t, full[name] - unit.stores[name]
        rounds = lacks if loose_t + 1e-9 >= lacks * each_t else math.floor(loose_t / each_t)
        unit.stores[name] += rounds
        loose_t -= rounds * each_t
    unit.kit.put("loose_t", loose_t if loose_t > 1e-9 else None)
