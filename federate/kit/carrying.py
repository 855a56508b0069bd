"""Units aboard any federate's. One that is carried is out of its model, and follows its carrier."""

from contextlib import suppress

from ...model import order_log
from ...model.entities import Entity
from ...model.fields import Position
from ...model.forces import Force
from ...model.frames import name_on_map
from ...model.geodesy import distance_m
from ...model.interactions import Order
from ...model.orders import GO_TO, LAND, STOP
from ...model.words import format_position
from ..step import Step
from .logistics import Logistics
from .tasking import assign
from .unit import Refusal, Unit

BOAT_RANGE_M = 6000.0  # between a ship and the shore, to embark or land
_BEACH_M = 2000.0
_LANDING_S = 3600.0  # in a calm sea
_LOST_PER_SEA_STATE = 0.08
_NO_BOATS_FROM_STATE = 8
_FOLLOWED = ("lon", "lat", "heading_deg", "speed_m_per_s")


class Carrying(Logistics):
    def _carrier_with_room(self, step: Step, unit: Unit, id: str | None) -> Entity:
        carrier = step.entity(id or "")
        if not (carrier and carrier.health > 0 and carrier.side in unit.friends):
            raise Refusal("its target must be a ship or base of its side")
        name, room = name_on_map(carrier), self._room_in(step, carrier, unit)
        if room is None:
            raise Refusal(f"{name} carries no {unit.type.domain} units")
        if room < unit.type.size:
            raise Refusal(f"{name} is full")
        return carrier

    def _room_in(self, step: Step, carrier: Entity, unit: Unit) -> float | None:
        """An aircraft keeps its place at its home while it flies."""
        carries = carrier.attributes.get("carries")
        if not (isinstance(carries, dict) and type(carries.get(unit.type.domain)) in (int, float)):
            return None
        loads = {
            each.id: each.attributes.get("size", 1)
            for each in step.visible(carried=True, others_only=True).descriptions
            if carrier.id in (each.attributes.get("aboard"), each.attributes.get("home"))
            and each.domain == unit.type.domain
        }
        for each in map(self.units.__getitem__, self._ledger.tended.keys() & self.units.keys()):
            if (
                carrier.id in (each.aboard, each.kit.get("home"))
                and each.health > 0
                and each.domain == unit.domain
            ):
                loads[each.id] = each.type.size
        loads.pop(unit.id, None)
        return carries[unit.type.domain] - sum(loads.values())

    def _board(self, step: Step, unit: Unit, carrier: Entity) -> None:
        if unit.is_in_model:
            self.remove(step, unit)
        unit.kit.update(aboard=carrier.id, carriers_side=carrier.side)
        if unit.type.domain == "air":
            unit.kit.update(home=carrier.id, ready_s={"": step.time + unit.type.turnaround_s})
        self._ledger.tended[unit.id] = self._ledger.carried[unit.id] = None
        unit.alt_m = max(carrier.alt_m, 0.0)
        for name in _FOLLOWED:
            setattr(unit, name, getattr(carrier, name))
        unit.log(
            "embarked",
            f"{unit.name} is aboard {name_on_map(carrier)}",
            carrier=carrier.id,
        )

    def _put_down(self, step: Step, unit: Unit, at: Position) -> None:
        """If its model refuses it, it stays aboard."""
        carrier, before = unit.kit.pop("aboard"), (*unit.position, unit.alt_m)
        unit.lon, unit.lat = at
        unit.alt_m, unit.speed_m_per_s = unit.kit.get("alt_m", unit.type.alt_m), 0.0
        try:
            self.add(step, unit)
        except Refusal:
            unit.kit["aboard"], (unit.lon, unit.lat, unit.alt_m) = carrier, before
            raise
        unit.kit.pop("carriers_side")
        self._ledger.carried.pop(unit.id, None)
        self._take_up_task(step, unit)

    def _follow_carriers(self, step: Step) -> None:
        around = self._ledger.around
        for id in list(self._ledger.carried):
            unit = self.units.get(id)
            if not (unit and (aboard := unit.aboard) and unit.health > 0):
                del self._ledger.carried[id]
                continue
            if (carrier := around.entity(aboard)) is None:
                if "carriers_side" in unit.kit:  # Else its carrier has yet to come on.
                    unit.log("gone", f"{unit.name} leaves the game with its carrier")
                    self.take_off(step, unit)
            elif carrier.health <= 0:
                unit.hurt(1.0, weapon="loss of its carrier", shooter=None, munition=None, carrier=carrier.id)
            else:
                self._follow(step, unit, carrier)

    def _follow(self, step: Step, unit: Unit, carrier: Entity) -> None:
        is_captive = carrier.side != unit.side and self.game.hostile(unit.side, carrier.side)
        if (side_before := unit.kit.get("carriers_side")) != carrier.side or is_captive:
            if side_before and carrier.side not in unit.friends:
                self._change_side(step, unit, carrier.side)  # Else it would tell its side where an enemy is.
            unit.kit["carriers_side"] = carrier.side
        if carrier.speed_m_per_s or unit.speed_m_per_s or carrier.lon != unit.lon or carrier.lat != unit.lat:
            for name in _FOLLOWED:
                setattr(unit, name, getattr(carrier, name))

    def _embark(self, step: Step, unit: Unit, order: Order) -> None:
        if unit.aboard:
            raise Refusal("it is aboard already")
        carrier = self._carrier_with_room(step, unit, order.target)
        _check_boat_range(unit, (carrier.lon, carrier.lat), "its carrier is")
        self._board(step, unit, carrier)
        unit.finish()

    def _begin_landing(self, step: Step, unit: Unit, order: Order) -> None:
        if not unit.aboard:
            raise Refusal("it is not aboard anything")
        self._check_beach(order.points[0])
        self.check_unit(
            Force(id=unit.id, side=unit.side, at=order.points[0], figures=unit.own_figures), unit.type
        )
        _check_boat_range(unit, order.points[0], "that shore is")
        weather = self.game.weather_at(*unit.position, step.time)
        if weather.sea_state >= _NO_BOATS_FROM_STATE:
            raise Refusal(f"no boat can land in sea state {weather.sea_state:g}")
        unit.kit["landing"] = step.time + _LANDING_S * (1 + weather.roughness), weather.roughness

    def _check_beach(self, point: Position) -> None:
        import shapely

        coast = self.game.features("coast")
        land = next((each for each in coast if each.covers(*point)), None)
        if coast and land is None:
            raise Refusal(f"{format_position(point)} is open sea")
        if land:
            lon, lat, *_ = shapely.shortest_line(land.geometry.boundary, shapely.Point(point)).coords[0]
            if (inland_m := distance_m(lon, lat, *point)) > _BEACH_M:
                raise Refusal(
                    f"that point is {inland_m / 1000:.1f} km inland, and a beach is {_BEACH_M / 1000:g} km deep"
                )

    def _go_on_landing(self, step: Step, unit: Unit) -> None:
        ashore_s, roughness = unit.kit["landing"]
        if not (unit.order and unit.order.action == LAND.action):
            unit.kit.pop("landing")
        elif unit.range_m(beach := unit.order.points[0]) > 2 * BOAT_RANGE_M:
            unit.kit.pop("landing")
            unit.abandon("its carrier has left the shore")
        elif step.time >= ashore_s:
            with suppress(Refusal):
                self._come_ashore(step, unit, beach)
                unit.log("landed", f"{unit.name} is ashore")
                if roughness:
                    lost = _LOST_PER_SEA_STATE * roughness * unit.health
                    unit.hurt(lost, weapon="surf", shooter=None, munition=None)
                    self.resupplied(step, unit)

    def _come_ashore(self, step: Step, unit: Unit, at: Position) -> None:
        """End a landing, and take up its duty."""
        unit.kit.pop("landing")
        order_id, unit.is_on_duty = unit.order and unit.order.id, True
        assign(unit, unit.duty)
        try:
            self._put_down(step, unit, at)
        except Refusal as refusal:
            unit._answer(order_log.SUPERSEDED, order_id, str(refusal))
            raise
        unit._answer(order_log.DONE, order_id)

    def _cargo_of(self, step: Step, carrier: Unit, domain: str, key: str = "aboard") -> list[Entity]:
        everyone = step.visible(carried=True)
        rows = [
            row for row, each in enumerate(everyone.descriptions) if each.attributes.get(key) == carrier.id
        ]
        found, friends = map(everyone.__getitem__, rows), carrier.friends
        return [each for each in found if each.domain == domain and each.health > 0 and each.side in friends]

    def _make_for_shore(self, step: Step, ship: Unit, order: Order) -> None:
        """A ship that is ordered to land its troops sails to the shore, and stays until they are on it."""
        self._check_beach(order.points[0])
        if order.id and not self._cargo_of(step, ship, "land"):
            raise Refusal("it has no troops aboard")
        self._ledger.tended[ship.id] = None
        ship.kit["beach"] = order.points[0], order.id
        ship.kit.pop("told_s")
        assign(ship, Order(entity=ship.id, action=GO_TO.action, points=order.points))
        self.obey(step, ship, ship.order or order)

    def _go_on_to_shore(self, step: Step, ship: Unit) -> None:
        beach, order_id = ship.kit["beach"]
        troops, range_m = self._cargo_of(step, ship, "land"), ship.range_m(beach)
        if ship.order and range_m < BOAT_RANGE_M / 2:
            assign(ship, None)
            self._tell(step, ship, STOP)
        if ship.order:
            return
        if not troops or range_m > BOAT_RANGE_M:
            ship.kit.pop("beach")
            if order_id and troops:
                ship.abandon(f"it can get no nearer to that shore than {range_m / 1000:.0f} km", order_id)
            elif order_id:
                ship.finish(order_id)
        elif ship.weather.sea_state < _NO_BOATS_FROM_STATE and ship.kit.get("told_s", 0) <= step.time:
            ship.kit["told_s"] = step.time + _LANDING_S
            for each in troops:
                if each.attributes.get("task") != LAND.action:
                    step.emit(Order(entity=each.id, action=LAND.action, points=(beach,)))


def _check_boat_range(unit: Unit, point: Position, what: str) -> None:
    if (range_m := float(distance_m(*unit.position, *point))) > BOAT_RANGE_M:
        raise Refusal(f"{what} {range_m / 1000:.1f} km away, and must be within {BOAT_RANGE_M / 1000:g} km")
