"""What the commander can tell a battery, from the console, ``ctl`` or the HTTP API alike."""

from ...federate import STANDARD_ORDERS, Input, OrderKind, Point, Refusal
from .autonomy import Autonomy
from .environment import Given
from .ground import MAX_DETOUR_TO_FIRM_GROUND_M
from .solutions import Deed

MAX_PATH_POINTS = 100
MAX_JOBS_BY_HAND = 50
GET_READY_TO_MOVE = (("Recover", ()), ("Embark", ()))

MISSION_INPUTS = (
    Input(key="method", label="Fire", choices=("when ready", "on command")),
    Input(key="time_on_target", label="On target at T+", hint="40m, or +10m"),
    Input(key="fire_at", label="Fire at T+", hint="40m, or +10m"),
    Input(key="rounds", label="Rockets", hint="all loaded"),
    Input(key="radius", label="Radius", hint="150 m"),
)
_FIRE = OrderKind(
    action="fire",
    label="Give mission",
    ends="when_done",
    asks="point",
    points=(0, 1),
    inputs=MISSION_INPUTS,
    details=("name", "batteries", "track"),
)
_CONTROLS = (
    "pause",
    "take_control",
    "hand_back",
    "retry",
    "skip",
    "apply_solution",
    "halt",
    "cancel_mission",
)
_DRILLS = ("fire_on_time", "mount", "disembark", "recover", "lay", "reload")
# The hidden ones have their buttons on the battery's card, which shows each only when it applies.
ORDERS = (
    _FIRE,
    STANDARD_ORDERS["go_to"].model_copy(update={"points": (1, MAX_PATH_POINTS)}),
    *(STANDARD_ORDERS[action] for action in ("stop", "resume", "speed", "weapons_free", "weapons_hold")),
    _FIRE.model_copy(update={"action": "fire_all", "hidden": True}),
    *(OrderKind(action=action, hidden=True) for action in _CONTROLS),
    OrderKind(action="restore", asks="text", hidden=True),
    *(OrderKind(action=action, ends="when_done", hidden=True) for action in _DRILLS),
    OrderKind(action="place", ends="when_done", asks="point", hidden=True),
    *(
        OrderKind(action=action, ends="when_done", points=(0, 1), hidden=True)
        for action in ("recognize", "occupy")
    ),
)
# For a battery that no ship can carry. To one that a ship can, ``embark`` means what it does to any land unit.
CREWS_EMBARK = OrderKind(action="embark", ends="when_done", hidden=True)


def obey(autonomy: Autonomy, deed: Deed, order: Given | None = None) -> None:
    """Carry out an order, or raise `Refusal`. Acting by hand takes control, and a hand-back lets that finish."""
    if deed.action == "apply_solution":
        apply_solution(autonomy)
        return
    issue = autonomy.issue
    _obey(autonomy, deed, order)
    if deed.speed_m_per_s:
        autonomy.battery.speed_m_per_s = deed.speed_m_per_s
    if issue and deed.action not in ("pause", "take_control", "skip"):
        issue.note(deed)
    autonomy.env.changed = True


def apply_solution(autonomy: Autonomy) -> None:
    issue, remedy = autonomy.issue, autonomy.remedy
    if not (issue and remedy):
        raise Refusal("no solution is remembered for this issue" if issue else "it has no issue to solve")
    issue.remedy_applied = True
    deeds = remedy.fitted(issue.attempt.place, issue.attempt.goal)
    for deed in deeds:
        firm_points(autonomy, deed.points)  # Refuse the whole solution before any of it is done.
    autonomy.battery.tell(autonomy.env, f"Applying the remembered solution: {remedy}", "battery_solution")
    for deed in deeds:
        obey(autonomy, deed)


def _obey(autonomy: Autonomy, deed: Deed, order: Given | None) -> None:
    battery = autonomy.battery
    match deed.action:
        case "pause":
            autonomy.take_control("Paused")
        case "take_control":
            autonomy.take_control()
        case "hand_back" | "resume":
            autonomy.hand_back()
        case "retry":
            autonomy.retry()
        case "skip":
            autonomy.skip()
        case "restore":
            autonomy.restore(deed.text.strip())
        case "halt" | "stop":
            _take_over(autonomy, afresh=True)
        case "fire" | "fire_on_time":
            _fire(autonomy, at_once=deed.action == "fire")
        case "speed":
            pass  # Any order may carry one.
        case "weapons_free" | "weapons_hold":
            battery.holds_fire = deed.action == "weapons_hold"
        case _:
            _act_by_hand(autonomy, deed, order)


def _fire(autonomy: Autonomy, at_once: bool) -> None:
    """Fire as soon as ready, or else at the mission's time. The script does it; under control, the crews do."""
    assignment = autonomy.battery.assignment
    if assignment is None or assignment.fired:
        raise Refusal("it has no mission to fire. To give it one, add the target's point")
    if autonomy.battery.holds_fire:
        raise Refusal("its weapons are on hold. Order weapons_free first")
    if not at_once and assignment.method != "at_time":
        raise Refusal("its mission has no set time. Order fire")
    if autonomy.stopped:
        _take_over(autonomy)
    assignment.released |= at_once
    # A second volley in the queue would fall on the next mission's target.
    if autonomy.stopped and not any(job.command == "Fire" and not job.begun for job in autonomy.battery.jobs):
        for command in ("Lay", "Fire"):
            autonomy.commands.start(command, (), by_hand=True)


def firm_points(autonomy: Autonomy, points: tuple[Point, ...]) -> tuple[Point, ...]:
    """Return the points, each moved to the nearest firm ground that the convoy can reach."""
    firm = []
    for number, point in enumerate(points, 1):
        found = autonomy.env.ground.firm_ground_near(point, autonomy.battery.at)
        if found is None:
            raise Refusal(
                f"the convoy cannot get within {MAX_DETOUR_TO_FIRM_GROUND_M:g} m of point {number}, "
                "which is off the terrain or cut off by water or steep ground"
            )
        firm.append(found)
    return tuple(firm)


def _take_over(autonomy: Autonomy, afresh: bool = False) -> None:
    if afresh:
        autonomy.commands.cancel(lambda job: job.by_hand)
    elif sum(job.by_hand for job in autonomy.battery.jobs) >= MAX_JOBS_BY_HAND:
        raise Refusal(f"it already has the limit of {MAX_JOBS_BY_HAND} things to do. Order halt")
    autonomy.take_control()
    autonomy.interrupt_convoy()


def _act_by_hand(autonomy: Autonomy, deed: Deed, order: Given | None) -> None:
    battery = autonomy.battery
    points = firm_points(autonomy, deed.points)
    position = points[-1:] or (battery.sites.get("firing") or battery.at,)
    commands = {
        "go_to": [*GET_READY_TO_MOVE, ("MoveTo", points)],
        "place": [("PlaceByHand", position)],
        "recognize": [("Recognize", position)],
        "occupy": [("PlaceByHand", position), *GET_READY_TO_MOVE, ("Occupy", position)],
    }.get(deed.action, [(deed.action.capitalize(), ())])
    _take_over(autonomy, afresh=deed.action == "go_to")  # A new path replaces the last.
    for number, (command, arguments) in enumerate(commands, 1):
        autonomy.commands.start(
            command, arguments, by_hand=True, order=order if number == len(commands) else None
        )
