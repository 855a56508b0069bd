"""When a battery may fire, and its volley's launch and fall."""

import math
from collections.abc import Callable

from ...federate import Detonation, Fire, Point, Refusal, ShotFields
from .battery import Assignment, Battery
from .environment import Environment
from .positions import SPENT_POSITIONS_KEPT, firing_sites, in_range
from .rockets import RIPPLE_S, Rocket, fall_of_shot, flight_time_s

LONGEST_LEAD_S = 180.0


def _flight_s(battery: Battery, target: Point) -> float:
    return flight_time_s(math.dist(battery.at, target), battery.gear.rockets)


def aim_point(battery: Battery, env: Environment, assignment: Assignment) -> Point:
    """Return where the target will be, going by the last report of it, unless that is out of range."""
    lead_s = min(env.time_s + _flight_s(battery, assignment.target) - assignment.seen_s, LONGEST_LEAD_S)
    (x_m, y_m), (east, north) = assignment.target, assignment.drift_m_per_s
    ahead = x_m + east * lead_s, y_m + north * lead_s
    return ahead if in_range(battery, battery.at, ahead) else assignment.target


def launch_time_s(battery: Battery, assignment: Assignment) -> float | None:
    if assignment.time_on_target_s is None:
        return assignment.fire_at_s
    return assignment.time_on_target_s - _flight_s(battery, assignment.target)


def waiting_for(battery: Battery, env: Environment) -> str:
    """Return what a laid battery is waiting for, or nothing if it may fire."""
    assignment = battery.assignment
    if assignment is None or assignment.fired:
        return ""
    if battery.holds_fire:
        return "weapons free"
    if assignment.released or assignment.method == "when_ready":
        return ""
    if assignment.method == "on_command":
        return "the command to fire"
    return "the time to fire" if env.time_s < (launch_time_s(battery, assignment) or 0) else ""


def why_unable(battery: Battery, env: Environment, plan: Assignment) -> str:
    """Return why a battery could not fire a mission even if it had nothing else to do."""
    if not battery.living("launcher"):
        return "no launchers left"
    if not battery.rockets_left:
        return "out of rockets"
    in_position = battery.occupied and in_range(battery, battery.occupied, plan.target)
    if not (in_position or len(firing_sites(battery, env, plan.target).x_m)):
        return "out of range"
    launch_s = launch_time_s(battery, plan)
    if launch_s is not None and launch_s < env.time_s + battery.gear.drills.lay_s:
        return "cannot make that time"
    return ""


def check_can_lay(battery: Battery, env: Environment) -> Assignment:
    if battery.assignment is None:
        raise Refusal("the battery has no mission")
    if battery.occupied is None:
        raise Refusal("the battery is not in an occupied position")
    if not battery.loaded:
        raise Refusal("the launchers are empty")
    rockets = battery.gear.rockets
    for launcher in battery.living("launcher"):
        range_m = math.dist(launcher.at, battery.assignment.target)
        if not rockets.min_range_m <= range_m <= rockets.max_range_m:
            raise Refusal(f"the target is out of range, at {range_m / 1000:.1f} km")
    return battery.assignment


def fire_volley(battery: Battery, env: Environment) -> None:
    """Ripple the battery's share of rockets from its launchers in turn."""
    assignment = check_can_lay(battery, env)
    target, due_s = aim_point(battery, env, assignment), launch_time_s(battery, assignment)
    late_s = 0.0 if due_s is None else env.time_s - due_s
    on_time = due_s is not None and 0 <= late_s < env.step_s
    assignment.late_s = 0.0 if on_time else late_s
    launchers, rockets = battery.living("launcher"), battery.gear.rockets
    turns = [(tube, each) for tube in range(rockets.tubes) for each in launchers if tube < each.rockets]
    for tube, launcher in turns[: assignment.rounds]:
        range_m = math.dist(launcher.at, target)
        end = fall_of_shot(target, assignment.radius_m, range_m, rockets, env.rng)
        launch_s = env.time_s + tube * RIPPLE_S
        impact_s = launch_s + flight_time_s(range_m, rockets)
        if on_time and assignment.time_on_target_s is not None:
            # The later rockets of the ripple fly flatter, so that all arrive together.
            impact_s = assignment.time_on_target_s
            launch_s = min(launch_s, (env.time_s + impact_s) / 2)
        launcher.rockets -= 1
        assignment.fired += 1
        env.counts["batteries_fired"] += not battery.rockets_fired
        battery.rockets_fired += 1
        name = f"{battery.name[:180]}-rocket-{battery.rockets_fired}"
        heights_m = env.ground.height_m(launcher.at), env.ground.height_m(end)
        env.rockets.append(
            Rocket(
                name,
                launcher.id if battery.gear.is_listed else battery.name,
                battery.name,
                assignment.mission,
                launcher.at,
                end,
                *heights_m,
                launch_s,
                impact_s,
                battery.gear.weapon,
                rockets.blast_radius_m,
                rockets.damage,
                rockets.penetration,
            )
        )
    battery.laid = False
    battery.fired_from = [*battery.fired_from[1 - SPENT_POSITIONS_KEPT :], battery.occupied or battery.at]
    battery.tell(env, f"Fired {assignment.fired} rockets on {assignment.mission}")


def fly_rockets(env: Environment, cause_of: Callable[[Rocket], dict[str, str]]) -> list[str]:
    """Launch and burst the rockets whose time has come. Return those that have left the map."""
    landed = [each.id for each in env.rockets if each.launched and each.impact_s <= env.time_s]
    for rocket in env.rockets:
        shot = ShotFields(shooter=rocket.launcher, side=env.side, weapon=rocket.weapon, munition=rocket.id)
        if not rocket.launched and min(rocket.launch_s, rocket.impact_s) <= env.time_s:
            env.counts["rockets_fired"] += not rocket.counted
            rocket.launched = rocket.counted = True
            lon, lat = env.ground.lon_lat(rocket.start)
            env.outbox.append(Fire(lon=lon, lat=lat, alt_m=rocket.start_alt_m, **shot, **cause_of(rocket)))
        if rocket.impact_s <= env.time_s:
            lon, lat = env.ground.lon_lat(rocket.end)
            blast = {"radius_m": rocket.blast_m, "damage": rocket.damage, "penetration": rocket.penetration}
            env.outbox.append(Detonation(lon=lon, lat=lat, alt_m=rocket.end_alt_m, **shot, **blast))
    env.rockets[:] = [rocket for rocket in env.rockets if rocket.impact_s > env.time_s]
    return landed
