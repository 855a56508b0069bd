"""The missions that a commander gives during play."""

from typing import Any

from ...federate import (
    Order,
    Refusal,
    UserError,
    fold_key,
    format_duration,
    parse_duration,
    read_figures,
    suggest,
)
from .firing import why_unable
from .missions import FireDirection, Mission, plan_of
from .settings import MissionSettings

MAX_MISSIONS_QUEUED = 100  # For one battery.
_TIMES = ("time_on_target", "fire_at")


def give_mission(direction: FireDirection, order: Order, batteries: list[str]) -> Mission:
    """Open a mission on the order's point, or raise `Refusal`."""
    env, given = direction.env, _read(order, direction.env.time_s)
    names = list(dict.fromkeys(given.batteries or batteries))
    for name in names:
        if name not in direction.batteries:
            raise Refusal(f"its group has no battery {name!r}. {suggest(name, direction.batteries)}")
    if given.name and direction.has_name(given.name):
        raise Refusal(f"there is already a mission named {given.name!r}")
    plan, reasons = plan_of(given, given.name or "", env), []
    for name in names:
        battery = direction.batteries[name].battery
        tubes = len(battery.living("launcher")) * battery.gear.rockets.tubes
        if len(direction.missions_of(name)) >= MAX_MISSIONS_QUEUED:
            reasons.append(f"{env.name_of(name)}: it already has the limit of {MAX_MISSIONS_QUEUED} missions")
        elif reason := why_unable(battery, env, plan):
            reasons.append(f"{env.name_of(name)}: {reason}")
        elif (plan.rounds or 0) > tubes:
            reasons.append(f"{env.name_of(name)}: one volley is at most {tubes} rockets")
    if reasons:
        raise Refusal("; ".join(reasons))
    if not given.name:
        direction.mission_log.orders_taken, plan.mission = direction.next_name(
            "order", direction.mission_log.orders_taken
        )
    direction.open(plan, list(names))
    return direction.mission_log.open[plan.mission]


def _read(order: Order, now_s: float) -> MissionSettings:
    details = {key: value for key, value in order.details.items() if value not in (None, "")}
    for key in details.keys() & _TIMES:
        details[key] = _time_s(key, details[key], now_s)
    if "method" in details:
        details["method"] = fold_key(details["method"])
        if details["method"] == "when_ready" and details.keys() & _TIMES:
            del details["method"]  # As in a call for fire, a time comes first.
    if isinstance(details.get("batteries"), str):
        details["batteries"] = [each.strip() for each in details["batteries"].split(",")]
    return read_figures(MissionSettings, details | {"target": order.points[0]})


def _time_s(key: str, given: Any, now_s: float) -> float:
    """Return seconds from the game's start. A time such as ``+10m`` counts from now."""
    text = str(given).strip()
    try:
        time_s = parse_duration(text.removeprefix("+")) + now_s * text.startswith("+")
    except UserError as error:
        raise Refusal(f"{key}: {error}") from None
    if time_s <= now_s:
        raise Refusal(
            f"{key} counts from the game's start, which was {format_duration(now_s)} ago. "
            "Write +10m for ten minutes from now"
        )
    return time_s
