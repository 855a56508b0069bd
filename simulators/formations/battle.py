"""How a formation fights: Lanchester's square law, as volleys whose harm is in proportion to its strength."""

from collections.abc import Callable, Mapping, Sequence

from ...federate import (
    Detonation,
    Entity,
    FireMission,
    OrderKind,
    Position,
    Step,
    Unit,
    UnitType,
    bearing_deg,
    destination,
    distance_m,
)

WITHDRAW = OrderKind(action="withdraw", aspect="task", ends="when_done", asks="path")
_WITHDRAWING_FIRE = 0.5
_CALL_EVERY_S = 1800.0
_CALLED_RADIUS_M = 500.0
_FALLS_BACK_RANGES = 3.0
_ESCAPES_DEG = (0, 40, -40, 80, -80)

FallBack = Callable[[Unit, Sequence[Position]], None]


def massed_weapon(unit_type: UnitType) -> str | None:
    return next((name for name, each in unit_type.weapons.items() if each.figures.get("massed")), None)


def fight(
    step: Step, unit: Unit, found: list[Entity], types: Mapping[str, UnitType], fall_back: FallBack
) -> bool:
    """Fire what is due, and say whether the fight holds the unit where it is."""
    name = massed_weapon(unit.type)
    if found:
        unit.engage(found, [each for each in unit.type.weapons if each != name])
    if name is None:
        return False
    weapon = unit.type.weapons[name]
    enemies = [each for each in unit.tracked(weapon.attacks, weapon.range_m) if unit.may_engage(each.id)]
    if enemies and unit.health < unit.figures.breaks_at and unit.task != WITHDRAW.action:
        _break(unit, enemies[0], weapon.range_m, fall_back)
    is_withdrawing = unit.task == WITHDRAW.action
    if not unit.stores.get(name, 1) and not any(map(_can_fire, enemies)):
        if enemies and unit.task == "attack":
            unit.abandon("it has no rounds left")
        enemies = []  # Where nobody can fire, nothing holds it.
    if enemies and unit.route and not is_withdrawing:
        unit.break_off("it is in a fight")
    else:
        unit.go_back()
    moving = "attack" if enemies or unit.task == "attack" else "move"
    posture = "withdraw" if is_withdrawing else moving if unit.route or unit.task == "attack" else "defend"
    unit.attributes["posture"] = posture
    if not enemies:
        return False
    ordered = unit.order and unit.order.target
    enemy = next((each for each in enemies if each.id == ordered), enemies[0])
    volleys = min(_times_in(step, weapon.reload_s), unit.stores.get(name, float("inf")))
    if volleys and unit.spend(name, volleys):
        share = {"defend": unit.figures.defence, "withdraw": _WITHDRAWING_FIRE}.get(posture, 1.0)
        shot = {"shooter": unit.id, "side": unit.side, "weapon": name, "penetration": weapon.penetration}
        place = {"target": enemy.id, "lon": enemy.lon, "lat": enemy.lat, "alt_m": enemy.alt_m}
        damage = weapon.damage * volleys * unit.health * share
        step.emit(Detonation.model_validate(shot | place | {"damage": damage}))
    if _times_in(step, _CALL_EVERY_S):
        _call_for_fire(step, unit, enemy, types)
    return not is_withdrawing


def _can_fire(entity: Entity) -> bool:
    rounds = entity.attributes.get("ammunition")
    if isinstance(rounds, dict):
        return any(isinstance(each, list | tuple) and each and each[0] for each in rounds.values())
    return "weapons" in entity.attributes


def _times_in(step: Step, every_s: float) -> int:
    return int(step.time // every_s - (step.time - step.dt) // every_s)


def _break(unit: Unit, enemy: Entity, range_m: float, fall_back: FallBack) -> None:
    if not unit.type.top_speed_m_per_s:
        return
    unit.abandon("it has broken")
    unit.log("broken", f"{unit.name} breaks, and falls back")
    unit.task, away_deg = WITHDRAW.action, bearing_deg(enemy.lon, enemy.lat, *unit.position)
    goals = (
        destination(*unit.position, away_deg + each, range_m * _FALLS_BACK_RANGES) for each in _ESCAPES_DEG
    )
    fall_back(unit, [(float(lon), float(lat)) for lon, lat in goals])


def _call_for_fire(step: Step, unit: Unit, enemy: Entity, types: Mapping[str, UnitType]) -> None:
    """Call on each ship and battery of its side that can reach the enemy."""
    others = step.visible(others_only=True)
    ranges_m = distance_m(others.column("lon"), others.column("lat"), enemy.lon, enemy.lat)
    for friend, range_m, health in zip(others.descriptions, ranges_m, others.column("health"), strict=True):
        its_type = types.get(str(friend.attributes.get("type")))
        if not (its_type and friend.side == unit.side and health > 0 and friend.domain != "air"):
            continue
        guns = (each for each in its_type.weapons.values() if "land" in each.attacks and each.blast_m)
        if any(each.min_range_m <= range_m <= each.range_m for each in guns):
            call = {
                "id": f"{unit.id[:90]}-{friend.id[:90]}-{step.time:.0f}",
                "caller": unit.id,
                "side": unit.side,
            }
            aim = {"lon": enemy.lon, "lat": enemy.lat, "target": enemy.id, "radius_m": _CALLED_RADIUS_M}
            step.emit(FireMission.model_validate(call | aim | {"firer": friend.id}))
