"""The autonomy panel: each battery's state, actions and messages, and the commander's buttons."""

from collections.abc import Iterator
from typing import Any

from ...federate import Button, Card, Line, Order, Panel, Tone, format_duration
from .autonomy import Autonomy, Mode
from .firing import waiting_for
from .group import Group
from .language.interpreter import Frame, Progress
from .missions import describe
from .orders import MISSION_INPUTS

MAX_ACTION_LINES = 200
MAX_MISSION_LINES = 20
_NEW_MISSION = {"asks": "point", "inputs": MISSION_INPUTS}

_MODE_TONES: dict[Mode, Tone] = {
    "Idle": "muted",
    "Execution": "active",
    "Interaction": "warning",
    "IssueHandling": "bad",
    "End": "good",
}
_PROGRESS_TONES: dict[Progress, Tone] = {
    "done": "good",
    "running": "active",
    "waiting": "normal",
    "skipped": "muted",
}


def autonomy_panel(group: Group, title: str) -> Panel:
    """One with no cards is not shown."""
    log, cards = group.state.mission_log, tuple(map(_battery_card, group.batteries.values()))
    if cards or log.open or log.results:
        cards = (_missions_card(group), *cards)
    return Panel(title=title, side=group.env.side, cards=cards)


def _button(label: str, entity: str, action: str, **asked: Any) -> Button:
    return Button(label=label, order=Order(entity=entity, action=action), **asked)


def _missions_card(group: Group) -> Card:
    log = group.state.mission_log
    lines = [
        Line(label=it.name, value=it.text, tone="good" if it.accomplished else "bad") for it in log.results
    ]
    armed = [each.head for each in group.state.batteries if each.living("launcher")]
    buttons = [_button("Mission for all", armed[0], "fire_all", **_NEW_MISSION)] if len(armed) > 1 else []
    for name, mission in list(log.open.items())[:MAX_MISSION_LINES]:
        stage = (
            f"waiting for {group.direction.names(mission.waiting)}"
            if mission.waiting
            else "rockets in flight"
        )
        lines.append(Line(label=name, value=f"{describe(mission.plan)}; {stage}", tone="active"))
        leader = next((each for each in mission.waiting if group.direction.current(each) is mission), None)
        leader = leader and group.batteries[leader].battery.head
        if leader and mission.plan.method == "on_command" and not mission.plan.released:
            buttons.append(_button(f"Fire {name}", leader, "fire_all"))
        if leader:
            buttons.append(_button(f"Cancel {name}", leader, "cancel_mission"))
    for call in log.booked[:MAX_MISSION_LINES]:
        due, caller = format_duration(call.time_on_target or 0), group.env.name_of(call.caller)
        lines.append(Line(label="Booked", value=f"time on target {due}, for {caller}", tone="muted"))
    status = f"{len(log.open)} open, {log.accomplished} accomplished, {log.failed} failed"
    return Card(title="Missions", status=status, lines=tuple(lines), buttons=tuple(buttons))


def _battery_card(autonomy: Autonomy) -> Card:
    battery, issue, mode = autonomy.battery, autonomy.issue, autonomy.control.mode
    lines = []
    if issue:
        level, tone = ("Issue", "bad") if issue.failure.fatal else ("Warning", "warning")
        lines.append(Line(label=level, value=str(issue), tone=tone))
        lines.append(Line(label="At", value=f"{issue.failure.file}, line {issue.failure.line}", tone="muted"))
    if autonomy.remedy:
        lines.append(Line(label="Solved before by", value=str(autonomy.remedy), tone="good"))
    if doing := _doing(autonomy):
        lines.append(Line(label="Now", value=doing, tone="active"))
    hold = ", weapons on hold" if battery.holds_fire else ""
    lines.append(Line(label="Rockets", value=f"{battery.loaded} loaded, {battery.reserve} in reserve{hold}"))
    lines += list(_action_lines(autonomy))[:MAX_ACTION_LINES]
    for message in reversed(battery.messages):
        time, text = message.split("\t", 1)
        lines.append(Line(label=time, value=text, tone="muted"))
    buttons = tuple(_buttons(autonomy)) if battery.convoy else ()
    title = autonomy.env.name_of(battery.name)
    return Card(title=title, status=mode, tone=_MODE_TONES[mode], lines=tuple(lines), buttons=buttons)


def _doing(autonomy: Autonomy) -> str:
    battery = autonomy.battery
    if not battery.living("launcher"):
        return "no launchers left"
    if by_hand := [job.command for job in battery.jobs if job.by_hand]:
        return f"by hand: {', '.join(by_hand)}"
    if autonomy.stopped:
        return ""
    if battery.laid and (awaited := waiting_for(battery, autonomy.env)):
        return f"laid, and waiting for {awaited}"
    if autonomy.control.run and autonomy.running:
        return autonomy.interpreter.instruction(autonomy.control.run.threads[0].frames[-1]).text
    return "ready for a mission" if battery.rockets_left else "out of rockets"


def _action_lines(autonomy: Autonomy) -> Iterator[Line]:
    run = autonomy.control.run
    if run is None:
        return
    yield from _frame_lines(autonomy, run.threads[0].frames if run.threads else [run.main], "")
    for thread in run.threads[1:]:
        yield from _frame_lines(autonomy, thread.frames, "∥ ")


def _frame_lines(autonomy: Autonomy, frames: list[Frame], indent: str) -> Iterator[Line]:
    """A called script's actions stand under the action that called it."""
    actions = autonomy.interpreter.library[frames[0].file].actions
    for action, progress in zip(actions, frames[0].progress, strict=True):
        yield Line(label=indent + action, value=progress, tone=_PROGRESS_TONES[progress])
        if progress == "running" and len(frames) > 1:
            yield from _frame_lines(autonomy, frames[1:], f"{indent}· ")


def _buttons(autonomy: Autonomy) -> Iterator[Button]:
    battery, name = autonomy.battery, autonomy.battery.head
    if autonomy.remedy:
        yield _button("Apply solution", name, "apply_solution")
    if battery.living("launcher"):
        yield _button("Give mission", name, "fire", **_NEW_MISSION)
    if not autonomy.stopped:
        yield _button("Pause", name, "pause")
    if autonomy.control.mode != "Interaction":
        yield _button("Take control", name, "take_control")
    yield _button("Draw path", name, "go_to", asks="path")
    if autonomy.stopped:
        yield _button("Hand back", name, "hand_back")
    assignment = battery.assignment
    awaits_command = assignment and assignment.method == "on_command" and not assignment.released
    if autonomy.stopped or (assignment and awaits_command and not assignment.fired):
        yield _button("Fire", name, "fire")
    if not autonomy.stopped:
        return
    if assignment and assignment.method == "at_time" and not assignment.fired:
        yield _button("Fire on time", name, "fire_on_time")
    if autonomy.running:
        yield _button("Retry", name, "retry")
        yield _button("Skip", name, "skip")
        yield _button("Restore action", name, "restore", asks="text")
    yield _button("Place firing position", name, "place", asks="point")
    for action in ("recognize", "mount", "disembark", "recover", "occupy", "lay", "reload", "halt"):
        yield _button(action.capitalize(), name, action)
