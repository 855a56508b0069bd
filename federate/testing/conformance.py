"""What every owner of units must do alike, as tests to inherit."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

from ...common.errors import UserError
from ...model.catalogue import SPARES, UnitType
from ...model.entities import Entity
from ...model.fields import PlainMap, Position
from ...model.forces import Force
from ...model.game import Game, Side
from ...model.geodesy import destination, distance_m
from ...model.interactions import Detonation, Order
from ...model.order_log import OrderEntry
from ..api import Federate
from ..step import Step
from .harness import Harness

_UNIT = "probe"


class _Giver(Federate):
    """It knows nothing of units, and gives its one entity away."""

    entity: ClassVar[PlainMap]

    def setup(self, step: Step) -> None:
        step.publish("gift", **self.entity)

    def step(self, step: Step) -> None:
        if step.time == 2:
            step.hand_over("gift", "one")


def _losses(game: Harness) -> PlainMap:
    return {name: value for name, value in game.scores.items() if "_fuel_" not in name}


def _refusal(act: Callable[[], object]) -> str:
    try:
        act()
    except UserError as error:
        return str(error)
    raise AssertionError("it was not refused")


class Conformance:
    """Subclass it as ``class TestMine(Conformance)``, set these, and pytest finds the tests."""

    simulator: ClassVar[type[Federate]]
    settings: ClassVar[PlainMap] = {}
    game: ClassVar[Game] = Game()  # with the area, layers and types that the simulator needs
    type: ClassVar[str]
    at: ClassVar[Position]
    goal: ClassVar[Position]  # a place that it can reach in some tens of steps, by a fairly straight way
    within_m: ClassVar[float] = 100.0  # how near to a point counts as there
    can_stand: ClassVar[bool] = True  # An aircraft cannot.

    def make(self, name: str) -> Federate:
        return self.simulator(name, self.settings)

    @property
    def _type(self) -> UnitType:
        return {**self.simulator.own_types, **self.game.types}[self.type]

    def _play(self, *others: Federate, checkpoint: bytes | None = None, **keys: Any) -> Harness:
        force = Force.model_validate({"id": _UNIT, "type": self.type, "side": "blue", "at": self.at} | keys)
        sides = {"blue": Side(), "red": Side()}  # They are at peace, so that nothing fights.
        game = replace(self.game, sides=sides, forces=[force.model_copy(update={"federate": "one"})])
        federate = self.make("one")
        played = Harness(federate, *others, game=game, checkpoint=checkpoint)
        self._step_s = federate.step_s
        return played

    def _moves(self, game: Harness) -> bool:
        repertoire = game.repertoire(_UNIT)
        assert repertoire, "it declares no orders"
        return repertoire.kind_of("go_to") is not None

    def _order(self, game: Harness, action: str, entity: str = _UNIT, **fields: Any) -> OrderEntry:
        return game.order(Order(entity=entity, action=action, **fields))

    def _state(self, game: Harness, order: OrderEntry) -> str:
        return game.orders(id=order["id"])[0]["state"]

    def _off_m(self, entity: Entity, point: Position) -> float:
        return float(distance_m(entity.lon, entity.lat, *point))

    def _wait(self, game: Harness, steps: int) -> None:
        game.run(steps * self._step_s)

    def _see_through(self, game: Harness, order: OrderEntry, point: Position) -> None:
        """Play until an order is done, which must be at that point."""
        allowed_s = 3600 + 10 * float(distance_m(*self.at, *self.goal)) / self._type.speed_m_per_s
        give_up_s = game.time + allowed_s
        while self._state(game, order) in ("pending", "accepted") and game.time < give_up_s:
            self._wait(game, 1)
        assert self._state(game, order) == "done"
        assert self._off_m(game.entities[order["entity"]], point) <= self.within_m

    def _hit(self, game: Harness, entity: str = _UNIT, share: float = 0.25, **fields: Any) -> None:
        struck = game.entities[entity]
        shot = {"shooter": "gun", "side": "red", "weapon": "shell", "damage": share * self._type.toughness}
        place = {"lon": struck.lon, "lat": struck.lat, "alt_m": struck.alt_m, "target": entity}
        game.emit(Detonation.model_validate(shot | place | fields))
        self._wait(game, 2)

    def test_a_force_is_placed_as_its_type_says(self) -> None:
        with self._play(name="Probe", parent="command", health=0.5) as game:
            unit = game.entities[_UNIT]
            assert (unit.side, unit.kind, unit.domain) == ("blue", self._type.kind, self._type.domain)
            assert self._off_m(unit, self.at) <= self.within_m and math.isclose(
                unit.health, 0.5, abs_tol=1e-6
            )
            assert [unit.attributes[key] for key in ("name", "type", "parent")] == [
                "Probe",
                self.type,
                "command",
            ]

    def test_a_force_comes_at_its_time_and_a_restart_does_not_lose_it(self) -> None:
        with self._play(starts=300) as game:
            game.run(100)
            game.restart(self.make("one"))
            game.run(190)
            assert _UNIT not in game.entities
            game.run(10 + self._step_s)
            assert game.entities[_UNIT].health == 1

    def test_the_umpire_adds_and_removes_in_a_pause(self) -> None:
        with self._play() as game:
            game.run(self._step_s * 2.5)
            time = game.time
            assert game.add_unit("new", self.type, "red", self.goal)["state"] == "done"
            assert (
                game.entities["new"].side == "red"
                and self._off_m(game.entities["new"], self.goal) <= self.within_m
            )
            assert "in use" in _refusal(lambda: game.add_unit("new", self.type, "red", self.goal))
            assert game.remove_unit(_UNIT)["state"] == "done"
            assert _UNIT not in game.entities and game.time == time
            self._wait(game, 5)
            assert {each.side for each in game.entities.values()} == {"red"}
            game.add_unit(_UNIT, self.type, "blue", self.at)
            self._hit(game)
            assert math.isclose(game.entities[_UNIT].health, 0.75, abs_tol=1e-6)
            assert not [event for event in game.events if event.kind == "destroyed"]

    def test_the_umpires_changes_show_at_once_and_last(self) -> None:
        with self._play() as game:
            game.run(self._step_s * 2.5)
            stores = {"ammunition": 0.0} if self._type.ammunition else {}
            game.change_unit(_UNIT, at=self.goal, side="red", health=0.5, name="Turncoat", **stores)
            for steps in (0, 2):
                self._wait(game, steps)
                unit = game.entities[_UNIT]
                assert (unit.side, unit.attributes["name"]) == ("red", "Turncoat")
                assert math.isclose(unit.health, 0.5, abs_tol=1e-6)
                run_m = 2 * steps * self._step_s * self._type.top_speed_m_per_s * (not self.can_stand)
                assert self._off_m(unit, self.goal) <= self.within_m + run_m
                assert not any(left for left, _ in unit.attributes.get("ammunition", {}).values())
            assert "no cheese" in _refusal(lambda: game.change_unit(_UNIT, stores={"cheese": 1}))

    def test_the_umpire_kills_with_no_loss_counted_and_revives(self) -> None:
        with self._play() as game:
            scores = _losses(game)
            game.change_unit(_UNIT, health=0)
            self._wait(game, 2)
            assert (game.entities[_UNIT].health, game.entities[_UNIT].speed_m_per_s, _losses(game)) == (
                0,
                0,
                scores,
            )
            game.change_unit(_UNIT, health=1)
            if self._moves(game):
                self._see_through(game, self._order(game, "go_to", points=[self.goal]), self.goal)
            assert game.entities[_UNIT].health == 1

    def test_an_undo_puts_a_unit_back_on_its_order(self) -> None:
        with self._play(health=0.5) as game:
            order = self._moves(game) and self._order(game, "go_to", points=[self.goal])
            for changes in ({}, {"health": 0}, {"side": "red"}):
                if changes:
                    game.change_unit(_UNIT, 0, **changes)
                else:
                    game.remove_unit(_UNIT)
                self._wait(game, 1)
                assert game.undo()["state"] == "done"
                unit = game.entities[_UNIT]
                assert unit.side == "blue" and math.isclose(unit.health, 0.5, abs_tol=1e-6)
            if order:
                self._see_through(game, order, self.goal)

    def test_an_order_is_answered_in_a_pause_and_obeyed(self) -> None:
        with self._play() as game:
            game.run(self._step_s * 1.5)
            refused = self._order(game, "dance")
            assert (refused["state"], refused["author"]) == ("refused", "director") and refused["reason"]
            if self._moves(game):
                order = self._order(game, "Go To", points=[self.goal], author="blue")
                assert (order["state"], order["author"]) == ("accepted", "blue")
                attributes = game.entities[_UNIT].attributes
                assert attributes["task"] == "go_to" and attributes["route"]
                self._see_through(game, order, self.goal)

    def test_an_ordered_speed_is_kept_or_refused(self) -> None:
        with self._play() as game:
            if not self._moves(game):
                return
            too_fast = self._order(game, "speed", speed_m_per_s=self._type.top_speed_m_per_s + 1)
            assert too_fast["state"] == "refused" and "top speed" in too_fast["reason"]
            slow_m_per_s = 0.8 * self._type.speed_m_per_s
            order = self._order(game, "go_to", points=[self.goal])
            assert self._order(game, "speed", speed_m_per_s=slow_m_per_s)["state"] == "accepted"
            speeds = []
            while self._state(game, order) == "accepted" and len(speeds) < 10_000:
                self._wait(game, 1)
                speeds.append(game.entities[_UNIT].speed_m_per_s)
            assert 0.8 * slow_m_per_s <= max(speeds[len(speeds) // 2 : -1]) <= 1.02 * slow_m_per_s

    def test_a_unit_that_was_ordered_to_no_speed_still_goes_where_it_is_sent(self) -> None:
        with self._play() as game:
            if not self._moves(game):
                return
            halt = self._order(game, "speed", speed_m_per_s=0)
            self._wait(game, 2)
            self._see_through(game, self._order(game, "go_to", points=[self.goal]), self.goal)
            assert self._state(game, halt) in ("refused", "superseded")

    def test_orders_wait_their_time_and_their_turn(self) -> None:
        with self._play() as game:
            if not self._moves(game):
                return
            out = self._order(game, "go_to", points=[self.goal], at=10 * self._step_s)
            back = self._order(game, "go_to", points=[self.at], after=True)
            self._wait(game, 9)
            assert (self._state(game, out), self._state(game, back)) == ("pending", "pending")
            self._see_through(game, out, self.goal)
            self._see_through(game, back, self.at)

    def test_stop_supersedes_a_task_and_resume_goes_back_to_it(self) -> None:
        with self._play() as game:
            if not self._moves(game):
                return
            order = self._order(game, "go_to", points=[self.goal])
            self._wait(game, 2)
            assert self._order(game, "stop")["state"] == "done" and self._state(game, order) == "superseded"
            game.run(600)
            assert game.entities[_UNIT].speed_m_per_s == 0 or not self.can_stand
            assert game.entities[_UNIT].attributes["task"] == "hold"
            assert self._order(game, "resume")["state"] == "done"
            for _ in range(10_000):
                if game.entities[_UNIT].attributes["task"] != "go_to":
                    break
                self._wait(game, 1)
            assert self._off_m(game.entities[_UNIT], self.goal) <= self.within_m

    def test_damage_follows_the_one_rule(self) -> None:
        with self._play() as game:
            if SPARES in self._type.stores:  # It would mend itself.
                game.change_unit(_UNIT, stores={SPARES: 0})
            self._wait(game, 1)
            self._hit(game, share=100, penetration=self._type.armour)
            assert game.entities[_UNIT].health == 1
            self._hit(game)
            assert math.isclose(game.entities[_UNIT].health, 0.75, abs_tol=1e-6)
            unit, radius_m = game.entities[_UNIT], 200_000.0
            self._hit(game, target=None, radius_m=radius_m, alt_m=unit.alt_m + 1.1 * radius_m)
            assert math.isclose(game.entities[_UNIT].health, 0.75, abs_tol=1e-6)
            lon, lat = destination(unit.lon, unit.lat, 0.0, 0.3 * radius_m)
            burst = {"lon": float(lon), "lat": float(lat), "alt_m": unit.alt_m + 0.4 * radius_m}
            self._hit(game, target=None, radius_m=radius_m, **burst)  # pyright: ignore[reportArgumentType]
            assert math.isclose(game.entities[_UNIT].health, 0.625, abs_tol=0.01)

    def test_a_loss_is_told_and_counted_once_and_takes_no_orders(self) -> None:
        with self._play() as game:
            order = self._order(game, "patrol", points=[self.at, self.goal])
            self._hit(game, share=1)
            self._hit(game, share=1)
            [loss] = [each for each in game.events if each.kind == "destroyed" and each.entity == _UNIT]
            assert (loss.side, loss.data["shooter"], game.entities[_UNIT].health) == ("blue", "gun", 0)
            assert self._state(game, order) in ("refused", "superseded")
            assert self._order(game, "go_to", points=[self.goal])["state"] == "refused"
            scores = _losses(game)
            assert any(name.startswith("blue") and value for name, value in scores.items())
            game.restart(self.make("one"))
            self._wait(game, 2)
            assert _losses(game) == scores and not any(
                each.health for each in game.entities.values() if each.id == _UNIT
            )

    def test_a_unit_that_is_handed_over_is_played_on(self) -> None:
        with self._play(self.make("two"), health=0.5) as game:
            self._wait(game, 1)
            game.change_unit(_UNIT, federate="two")
            assert game.entities[_UNIT].owner == "two"
            self._hit(game)
            unit = game.entities[_UNIT]
            assert unit.attributes["type"] == self.type and math.isclose(unit.health, 0.25, abs_tol=1e-6)
            if self._moves(game):
                self._see_through(game, self._order(game, "go_to", points=[self.goal]), self.goal)

    def test_a_strangers_entity_is_played_or_given_back(self) -> None:
        class Giver(_Giver):
            entity: ClassVar[PlainMap] = {"lon": self.goal[0], "lat": self.goal[1], "side": "red"}
            entity |= {"kind": self._type.kind, "domain": self._type.domain, "alt_m": self._type.alt_m}

        with self._play(Giver("giver")) as game:
            game.run(3 + 3 * self._step_s)
            if game.entities["gift"].owner == "giver":
                assert [each for each in game.events if each.kind == "handover" and each.data["reason"]]
            else:
                self._hit(game, "gift", share=1000)
                assert game.entities["gift"].health == 0

    def test_a_restart_keeps_a_unit_its_stores_and_its_order(self) -> None:
        half: dict[str, Any] = {"ammunition": 0.5} if self._type.ammunition else {}
        with self._play(**half) as game:
            order = self._order(game, "go_to", points=[self.goal])
            game.add_unit("new", self.type, "red", self.at)
            self._hit(game)
            before = game.units()
            game.restart(self.make("one"))
            after = game.units()
            for key in ("id", "type", "side", "task", "rounds"):
                assert [each[key] for each in after] == [each[key] for each in before]
            assert math.isclose(game.entities[_UNIT].health, 0.75, abs_tol=1e-6)
            if self._moves(game):
                self._see_through(game, order, self.goal)

    def test_a_successor_answers_in_the_pause_in_which_it_starts(self) -> None:
        with self._play() as game:
            game.run(self._step_s * 1.5)
            game.restart(self.make("one"))
            game.change_unit(_UNIT, health=0.5)
            self._wait(game, 2)
            assert math.isclose(game.entities[_UNIT].health, 0.5, abs_tol=1e-6)

    def test_a_game_goes_on_from_a_checkpoint_exactly(self) -> None:
        def play_on(game: Harness) -> tuple[object, ...]:
            told = len(game.events)
            self._hit(game)
            self._wait(game, 40)
            return game.entities, game.events[told:], game.orders(), game.scores

        with self._play() as game:
            game.add_unit("new", self.type, "red", self.goal)
            self._order(game, "go_to", points=[self.goal])
            self._order(game, "go_to", points=[self.at], after=True)
            self._order(game, "patrol", "new", points=[self.at, self.goal], at=10 * self._step_s)
            self._wait(game, 3)
            saved, unbroken = game.checkpoint(), play_on(game)
        with self._play(checkpoint=saved) as game:
            assert play_on(game) == unbroken
