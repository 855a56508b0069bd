"""A running game, saved as a scenario."""

import shutil

import pytest
from pytest import approx

from support.console import STAFF, playing
from warclock.scenarios import load_scenario
from warclock.scenarios.scenario import BUNDLED, bundled_names


def test_a_saved_game_starts_where_the_old_one_stood(tmp_path):
    def units(table):
        return {each["id"]: each for each in table.get("director", "units")["units"] if each["health"]}

    with playing(STAFF) as old:
        old.post(
            "director", "orders", entity="kestrel", action="go_to", points=[[-4.6, 49.3]], speed_m_per_s=4
        )
        old.post("director", "orders", entity="osprey", action="stop", at=900)
        old.post("director", "units/set", id="osprey", health=0.5, ammunition=0.25)
        old.post("director", "units/remove", id="lorry-1")
        old.post("director", "sides", relation="neutral", side="blue", other="red")
        old.post("director", "zones", name="box", points=[[179, 1], [-179, 1], [-179, 2]], side="red")
        old.post("director", "zones", name="plan", points=[[0, 1], [1, 1], [1, 2]], public=False)
        old.post("director", "weather", sea_state=6, until="1h")
        injects = [
            {"id": "past", "at": "1m", "text": "Past"},
            {"after": "past", "delay": "20m", "text": "To come"},
            {"at": "2h", "remove": "ally"},
        ]
        old.post("director", "injects", injects=injects)
        old.post("director", "units/remove", id="ally")
        old.post("director", "clock/tempo", rules=[{"when": "destroyed", "rate": "pause"}])
        old.run_until(300)
        assert old["blue"].get("scenario").status_code == 403
        saved, before = old.get("director", "scenario"), units(old)
    assert [each.partition(":")[0] for each in saved["remarks"]] == ["Inject 2 is left out"]
    assert "{when: destroyed, rate: pause}" in saved["text"]
    (path := tmp_path / "saved.yaml").write_text(saved["text"], encoding="utf-8")
    spec = load_scenario(path).spec
    assert (spec.start.isoformat(), spec.weather[0].until_s) == ("2030-05-01T06:05:00+00:00", 3300)
    assert spec.zones["box"].side == "red" and {*spec.zones["box"].points} >= {(-179, 1), (-179, 2), (179, 1)}
    orders = [(each.at_s, each.action, each.speed_m_per_s) for each in spec.orders]
    assert orders == [(0, "go_to", None), (0, "speed", 4), (600, "stop", None)]
    assert [(each["at"], each["text"]) for each in spec.injects] == [("16m", "To come")]
    with playing(path, until_s=0) as new:
        after = units(new)
        assert ['"plan"' in new[each].get("game").text for each in ("director", "blue")] == [True, False]
        assert "red" not in new.get("director", "sides")["sides"]["blue"]["enemies"]
        new.run_until(20)
        assert after.keys() == before.keys() and units(new)["kestrel"]["task"] == "go_to"
    for id, unit in before.items():
        assert [after[id][key] for key in ("lon", "lat", "health")] == approx(
            [unit[key] for key in ("lon", "lat", "health")], abs=1e-4
        )
        assert [after[id][key] for key in ("type", "parent", "seats", "rounds")] == [
            unit[key] for key in ("type", "parent", "seats", "rounds")
        ]


def test_a_saved_game_keeps_a_task_that_is_no_route_and_no_order_against_a_unit_that_has_gone(tmp_path):
    (path := tmp_path / "fleet.yaml").write_text("""
        coast: false
        sides: {blue: {enemies: [red]}, red: {}}
        forces:
          - {id: trader, type: merchant, side: blue, at: [-4.0, 49.0], go_to: [[-3.5, 49.0]]}
          - {id: guard, type: frigate, side: blue, at: [-4.0, 49.1], task: {action: screen, details: {convoy: trader}}}
          - {id: hunter, type: submarine, side: blue, at: [-4.0, 49.2]}
          - {id: prey, type: merchant, side: red, at: [-6.0, 49.2], count: 2}
        orders: [{at: 1h, entity: guard, action: attack, target: prey-2}]
    """)
    with playing(path, until_s=0) as old:
        old.post("director", "orders", entity="hunter", action="attack", target="prey-1")
        old.post("director", "units/remove", id="prey-2")
        old.run_until(30)
        saved = old.get("director", "scenario")
    assert saved["remarks"] == ["An order to guard is left out: there is no unit 'prey-2'."]
    path.write_text(saved["text"], encoding="utf-8")
    spec = load_scenario(path).spec
    tasks = {each.id: each.task for each in spec.forces} | {each.entity: each for each in spec.orders}
    assert (tasks["guard"].details, tasks["hunter"].target) == ({"convoy": "trader"}, "prey-1")


def test_a_saved_game_keeps_zeros_a_tasks_speed_and_a_radar_that_is_off(tmp_path):
    (path := tmp_path / "fleet.yaml").write_text("""
        coast: false
        forces:
          - {id: guard, type: frigate, side: blue, at: [-4, 49], task: {action: go_to, points: [[-3, 49]], speed: 3}}
          - {id: trader, type: merchant, side: blue, at: [-4, 49.1], go_to: [[-3, 49]]}
    """)
    with playing(path, until_s=0) as old:
        old.post("director", "orders", entity="guard", action="radar_off")
        old.post("director", "orders", entity="trader", action="speed", speed_m_per_s=0)
        old.post("director", "orders", entity="guard", action="speed", speed_m_per_s=0, at=900)
        old.run_until(60)
        path.write_text(old.get("director", "scenario")["text"], encoding="utf-8")
    spec = load_scenario(path).spec
    orders = [(each.at_s, each.action, each.speed_m_per_s, each.after) for each in spec.orders]
    assert spec.forces[0].speed_m_per_s == 3
    assert orders == [(0, "radar_off", None, False), (0, "speed", 0, False), (840, "speed", 0, False)]


def test_a_unit_that_was_released_is_not_saved_under_its_commands_hold(tmp_path):
    (path := tmp_path / "fleet.yaml").write_text("""
        coast: false
        sides: {blue: {}}
        forces:
          - {id: group, side: blue, weapons: hold}
          - {id: ship, type: frigate, parent: group, at: [-4, 49], count: 2}
    """)
    with playing(path) as old:
        old.post("director", "orders", entity="ship-1", action="weapons_tight")
        old.run_until(60)
        path.write_text(old.get("director", "scenario")["text"], encoding="utf-8")
    rules = [each.weapons for each in load_scenario(path).game.forces if each.type]
    assert rules == ["identified", "hold"]


def test_a_saved_game_keeps_a_landing_a_patrol_and_what_a_player_has_decided(tmp_path):
    (path := tmp_path / "landing.yaml").write_text("""
        area: [17, 57, 19.5, 58.2]
        sides: {blue: {}}
        forces:
          - {id: ark, type: landing-ship, side: blue, at: [17.6, 57.65]}
          - {id: troops, type: infantry-battalion, side: blue, aboard: ark}
          - {id: visby, type: port, side: blue, at: [18.3, 57.63]}
          - {id: thirsty, type: frigate, side: blue, at: [17.5, 57.6], fuel: 0.1, patrol: [[17.5, 57.6], [17.5, 57.7]]}
          - {id: base, type: air-base, side: blue, at: [18.5, 57.5]}
          - {id: jet, type: fighter, side: blue, aboard: base, count: 3}
        orders:
          - {at: 1m, entity: base, action: air_patrol, points: [[17.2, 57.4], [17.2, 57.5]]}
          - {at: 5h, entity: ark, action: stop}
          - {at: 5h, entity: ark, action: speed, speed: 5 kn}
        injects:
          - {at: 1m, add: {id: late, type: merchant, side: blue, at: [17.2, 57.9], speed: 4, go_to: [[17.2, 57.1]]}}
    """)
    with playing(path) as old:
        old.post("blue", "orders", entity="ark", action="land", points=[[18.3, 57.63]])
        old.run_until(660)
        saved = old.get("director", "scenario")
    path.write_text(saved["text"], encoding="utf-8")
    scenario = load_scenario(path)
    forces = {each.id: each for each in scenario.game.forces}
    assert forces["thirsty"].task.action == "patrol" and forces["late"].speed_m_per_s == 4
    assert sorted((each.entity, each.action, each.details) for each in scenario.spec.orders) == [
        ("ark", "land", {}),
        ("ark", "speed", {}),
        *((f"jet-{number}", "patrol", {"keep": 2}) for number in (1, 2, 3)),
    ]
    assert saved["remarks"] == ["An order to ark is left out: a player has taken command."]
    with playing(path, until_s=300) as new:
        assert (
            sum(
                each["type"] == "fighter" and not each["aboard"] for each in new.get("blue", "units")["units"]
            )
            == 2
        )


def save(table, path):
    saved = table.get("director", "scenario")
    path.write_text(saved["text"], encoding="utf-8")
    return saved["remarks"]


def shown(table, id):
    with table.source.asking() as director:
        return next(each for each in director.entities() if each.id == id)


def states(table, id):
    with table.source.asking() as director:
        return [(each["action"], each["state"]) for each in director.orders(entity=id)]


def place(table, id, type, **keys):
    with table.source.asking() as director:
        director.add_unit(id, type, "blue", **keys)


SEA = """
    coast: false
    sides: {blue: {enemies: [red]}, red: {}}
    forces:
      - {id: prey, type: merchant, side: red, at: [-7, 49]}
      - {id: deck, type: air-base, side: blue, at: [-4, 49]}
      - {id: spare, type: strike-aircraft, side: blue, aboard: deck}
"""
BEAT = [(-4.0, 49.2), (-4.5, 49.2)]


def test_a_unit_from_the_desk_keeps_all_that_it_was_given(tmp_path):
    (path := tmp_path / "sea.yaml").write_text(SEA)
    screen = {"action": "screen", "details": {"convoy": "trader"}}
    given = {
        "trader": (
            "merchant",
            {"at": (-4, 49.3), "speed": 3, "weapons": "hold", "symbol": "SFSPXM---------"},
        ),
        "guard": ("frigate", {"at": (-4, 49.35), "task": screen | {"speed": 7}}),
        "late": ("merchant", {"at": (-4, 49.4), "starts": "1h", "patrol": BEAT}),
        "jet": ("fighter", {"aboard": "deck", "altitude": 1234, "figures": {"spacing": 900}}),
    }
    with playing(path) as old:
        for id, (type, keys) in given.items():
            place(old, id, type, **keys)
        old.run_until(60)
        assert save(old, path) == []
    trader, guard, late, jet = map({each.id: each for each in load_scenario(path).game.forces}.get, given)
    assert (trader.speed_m_per_s, trader.weapons, trader.symbol) == (3, "hold", "SFSPXM---------")
    assert (guard.speed_m_per_s, guard.task.details) == (7, screen["details"])
    assert (late.starts_s, late.task.points) == (3540, BEAT)
    assert (jet.alt_m, jet.figures) == (1234, {"spacing": 900})


def test_a_unit_that_was_ordered_away_goes_on_in_turn_and_can_still_resume_its_duty(tmp_path):
    (path := tmp_path / "sea.yaml").write_text(SEA)
    with playing(path) as old:
        for id in ("sent", "stopped"):
            place(old, id, "frigate", at=(-4.1, 49.2), speed=5, patrol=BEAT)
        old.post("blue", "orders", entity="sent", action="go_to", points=[[-4.1, 49.6]], speed_m_per_s=9)
        old.post("blue", "orders", entity="sent", action="go_to", points=[[-4.3, 49.6]], after=True)
        old.post("blue", "orders", entity="stopped", action="stop")
        old.run_until(60)
        assert save(old, path) == []
    with playing(path, until_s=300) as new:
        assert states(new, "sent") == [("go_to", "accepted"), ("speed", "accepted"), ("go_to", "pending")]
        assert [shown(new, id).speed_m_per_s for id in ("sent", "stopped")] == approx([9, 0], abs=0.1)
        for id in ("sent", "stopped"):
            new.post("blue", "orders", entity=id, action="resume")
        new.run_until(900)
        for unit in (shown(new, id) for id in ("sent", "stopped")):
            assert (unit.attributes["task"], unit.speed_m_per_s) == ("patrol", approx(5, abs=0.1))


@pytest.mark.parametrize("is_duty", [True, False])
def test_a_strike_that_is_broken_off_for_fuel_is_flown_after_refuelling(tmp_path, is_duty):
    strike = {"action": "attack", "target": "prey", "points": [[-7, 49]]}
    jet = {"id": "jet", "type": "strike-aircraft", "side": "blue", "at": [-4.8, 49], "fuel": 0.15}
    (path := tmp_path / "sea.yaml").write_text(
        f"{SEA}      - {jet | {'task': strike}}"
        if is_duty
        else f"{SEA}      - {jet | {'fuel': 1}}\n    orders: [{strike | {'at': 0, 'entity': 'jet'}}]"
    )
    with playing(path) as old:
        old.post("director", "units/set", id="jet", fuel=0.15)
        old.run_until(130)
        assert shown(old, "jet").attributes["broken_off"] == "it is going for fuel"
        assert save(old, path) == []
    with playing(path, until_s=900) as new:
        attributes = shown(new, "jet").attributes
        assert (attributes.get("aboard"), attributes["task"]) == ("deck", "attack")


def test_a_fire_mission_is_still_owed_at_the_same_moment(tmp_path):
    (path := tmp_path / "guns.yaml").write_text("""
        coast: false
        sides: {blue: {}}
        forces: [{id: guns, type: rocket-battery, side: blue, at: [-1.9, 51.15]}]
        orders: [{at: 1h, entity: guns, action: fire, points: [[-1.9, 51.3]], details: {fire_at: 90m}}]
        injects: [{at: 2h, order: {entity: guns, action: fire, points: [[-1.9, 51.3]], details: {fire_at: 3h}}}]
    """)
    with playing(path, until_s=60) as old:
        details = {"time_on_target": "+20m", "rounds": 4}
        old.post("blue", "orders", entity="guns", action="fire", points=[[-1.9, 51.3]], details=details)
        old.post(
            "director",
            "orders",
            entity="guns",
            action="fire",
            points=[[-1.9, 51.3]],
            details={"fire_at": "2h"},
            at=6000,
        )
        old.run_until(600)
        save(old, path)
    assert [each.details for each in load_scenario(path).spec.orders] == [
        {"time_on_target": "11m", "rounds": 4},
        {"fire_at": "1h 50m"},
    ]
    assert load_scenario(path).hub_options.injects[0].order[0].details == {"fire_at": "2h 50m"}
    with playing(path, until_s=700) as new:
        assert states(new, "guns")[0] == ("fire", "done")


@pytest.mark.long
@pytest.mark.parametrize("name", sorted(set(bundled_names()) - {"empty"}))
def test_every_bundled_game_can_be_saved_and_goes_on_from_there(tmp_path, name):
    def places(table):
        units = table.get("director", "units")["units"]
        return {
            each["id"]: (each["lon"], each["lat"])
            for each in units
            if each["health"] and each["type"] and not each["aboard"]
        }

    with playing(name, until_s=20) as old:
        text, before = old.get("director", "scenario")["text"], places(old)
    (path := tmp_path / "saved.yaml").write_text(text, encoding="utf-8")
    with playing(path, until_s=0) as new:
        if name.startswith("artillery"):  # A battery of the forces is one unit, with no vehicles of its own.
            before = {id: each for id, each in before.items() if "-" not in id}
        assert before and places(new) == {id: approx(each, abs=1e-3) for id, each in before.items()}
        new.run_until(20)
        assert places(new).keys() & before.keys()


def test_a_saved_game_finds_its_rule_files_and_keeps_a_triggers_time(tmp_path):
    shutil.copy(BUNDLED / "air-2v1" / "lead.yaml", tmp_path / "mine.yaml")
    (path := tmp_path / "game.yaml").write_text("""
        coast: false
        federates:
          - {name: air, simulator: air, settings: {flights: [{size: 1, rules: ./mine.yaml}]}}
          - name: land
            simulator: distillation
            settings:
              scale: {length: 1 km}
              size: 100
              families:
                - name: ducks
                  team: blue
                  agent: {movement: [{speed: 0.001}, {domain: water, speed: 12}]}
                  behaviour: {triggers: {when: time, at: 50, then: {wander: 1}}}
    """)
    with playing(path, until_s=20) as old:
        text = old.get("director", "scenario")["text"]
    assert str(tmp_path / "mine.yaml") in text and "at: 30s" in text


def test_a_volley_that_is_in_the_air_is_not_fired_a_second_time(tmp_path):
    (path := tmp_path / "guns.yaml").write_text("""
        coast: false
        sides: {blue: {}}
        forces: [{id: guns, type: rocket-battery, side: blue, at: [-1.9, 51.15]}]
    """)
    with playing(path, until_s=60) as old:
        old.post(
            "blue", "orders", entity="guns", action="fire", points=[[-1.9, 51.3]], details={"rounds": 12}
        )
        old.run_until(120)
        assert (states(old, "guns"), shown(old, "guns").attributes["rockets_fired"]) == (
            [("fire", "accepted")],
            12,
        )
        remarks = save(old, path)
    with playing(path, until_s=700) as new:
        assert tuple(shown(new, "guns").attributes["ammunition"]["rocket"]) == (148, 160)
    assert remarks == ["guns has fired on its mission, and is not ordered to do so again."]
