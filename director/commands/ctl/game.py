"""The subcommands of ``warclock ctl`` for the clock, the federates and the game as a whole."""

import json
import sys
from datetime import datetime
from typing import Annotated

import typer

from ....common.errors import UserError, suggest
from ....common.times import format_duration, parse_duration, parse_rate, parse_time
from ....model.fields import PlainMap
from ..options import Json
from .group import ctl, director_of, time_to_come


@ctl.command()
def status(context: typer.Context, as_json: Json = False) -> None:
    """Show the time, the rate, the federates, and what holds the clock back."""
    found = director_of(context).status()
    if as_json:
        print(json.dumps(found))
        return
    from rich.console import Console

    from ...terminal import render_status

    Console(highlight=False).print(render_status(found))


@ctl.command(context_settings={"ignore_unknown_options": True})
def rate(context: typer.Context, rate: Annotated[str, typer.Argument(metavar="R|max")]) -> None:
    """Ask for so many simulated seconds per wall second."""
    requested = parse_rate(rate)
    director = director_of(context)
    director.set_rate(requested)
    print(f"Requested {'the highest rate' if requested == float('inf') else f'{requested:g}×'}.")
    if director.status()["tempo"]:
        print("Tempo rules can still slow the game. `warclock ctl tempo --clear` removes them.")


@ctl.command()
def pause(context: typer.Context) -> None:
    """Stop every federate at the same instant."""
    director = director_of(context)
    director.pause()
    print(f"Paused at {format_duration(director.status()['horizon'])}.")


@ctl.command()
def resume(context: typer.Context) -> None:
    """Let time run again."""
    director_of(context).resume()
    print("Resumed.")


@ctl.command()
def until(context: typer.Context, time: Annotated[str, typer.Argument(metavar="TIME")]) -> None:
    """Run to a time, counted from the game's start, and pause there. +6h is from now."""
    director = director_of(context)
    seconds = time_to_come(director, time)
    director.run_until(seconds)
    print(f"Running until {format_duration(seconds)}.")


@ctl.command()
def tempo(
    context: typer.Context,
    when: Annotated[
        str | None, typer.Argument(metavar="[EVENT]", help="Such as contact, fire or zone_entry.")
    ] = None,
    rate: Annotated[str | None, typer.Argument(metavar="[R|pause]")] = None,
    quiet: Annotated[
        str, typer.Option(metavar="TIME", help="Speed up after so long with no such event.")
    ] = "5m",
    side: Annotated[str | None, typer.Option(help="Only this side's events.")] = None,
    zone: Annotated[str | None, typer.Option(help="The zone, for zone_entry.")] = None,
    once: Annotated[bool, typer.Option("--once", help="Only the first such event.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the present rules first.")] = False,
) -> None:
    """Add a rule that slows or pauses the game on an event, and list the rules."""
    from ...doubts import USUAL_EVENTS

    if when is not None and rate is None:
        raise UserError(f"Say what to do on {when}: `ctl tempo {when} 10` or `ctl tempo {when} pause`.")
    director = director_of(context)
    rules = [] if clear else director.status()["tempo"]
    if when is not None:
        rules.append({"when": when, "rate": rate, "quiet": quiet, "side": side, "zone": zone, "once": once})
    if clear or when is not None:
        director.set_tempo(rules)
    found = director.status()
    print("\n".join(map(_describe_rule, found["tempo"])) or "There are no tempo rules.")
    # Simulators name their own events, so a kind not yet seen may be right, and is not refused.
    known = USUAL_EVENTS | set(found["events"])
    if when is not None and (kind := found["tempo"][-1]["when"]) not in known:
        print(f"There has been no {kind!r} event so far. {suggest(kind, sorted(known))}")


def _describe_rule(rule: PlainMap) -> str:
    event = " ".join(
        filter(None, ("the first" if rule["once"] else "each", rule["side"], rule["when"], rule["zone"]))
    )
    if rule["rate"] == "pause":
        return f"On {event}: pause."
    return f"On {event}: slow to {rule['rate']:g}× until {format_duration(rule['quiet'])} of quiet."


@ctl.command()
def send(
    context: typer.Context,
    to: Annotated[str, typer.Argument(metavar="TO", help="A federate, an entity or a side.")],
    text: Annotated[str, typer.Argument(metavar="TEXT")],
) -> None:
    """Send a message."""
    from ....model.frames import find_recipients

    director = director_of(context)
    others = (*director.game().sides, *(each["name"] for each in director.status()["federates"]))
    [to] = find_recipients([to], director.look().entities.descriptions, others)
    print(f"Sent to {to}. It reaches the federates: {', '.join(director.send(to, text))}.")


@ctl.command()
def panels(context: typer.Context, as_json: Json = False) -> None:
    """Show the simulators' panels, with the order behind each button."""
    from ....federate import Panel
    from ...terminal import panel_lines

    shown = [each for each in director_of(context).look().displays.values() if isinstance(each, Panel)]
    if as_json:
        print(json.dumps([panel.model_dump(mode="json") for panel in shown]))
    else:
        print(
            "\n".join(line for panel in shown for line in panel_lines(panel)) or "No simulator shows a panel."
        )


@ctl.command()
def checkpoint(context: typer.Context) -> None:
    """Save the game, for `warclock resume` and `branch`."""
    saved = director_of(context).checkpoint()
    print(f"Saved at {format_duration(saved['sim_time'])}.")
    if saved["not_saved"]:
        print(
            f"These cannot be saved, and would start afresh with their entities: {', '.join(saved['not_saved'])}."
        )


@ctl.command()
def drop(context: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Go on without a federate. Its entities freeze."""
    director_of(context).drop(name)
    print(f"Dropped {name}.")


@ctl.command()
def stop(context: typer.Context) -> None:
    """Stop the game, with a checkpoint. `warclock resume` goes on with it."""
    director_of(context).stop()
    print("Stopping.")


@ctl.command(context_settings={"ignore_unknown_options": True})
def rewind(
    context: typer.Context,
    time: Annotated[
        str, typer.Argument(metavar="TIME", help="From the game's start, or such as -10m from now.")
    ],
) -> None:
    """Take the game back to a time, paused, as a new run. What followed is kept in the old one."""
    from ....model.messages.status import Status
    from ...terminal import printable

    director = director_of(context)
    status = director.status()
    if time.startswith("-"):
        seconds = max(0.0, status["sim_time"] - parse_duration(time[1:]))
    else:
        seconds = parse_time(time, datetime.fromisoformat(status["start"]))

    def show(status: Status) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{printable(status['holding'])[:78]}", end="", file=sys.stderr, flush=True)

    rewound = director.rewind(seconds, show)
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr)
    time = format_duration(rewound["sim_time"])
    print(f"Back at {time}, as run {rewound['run']}. What followed is kept as run {status['run']}.")
    if rewound["differs"]:
        print(printable(f"These did not come back exactly as they were: {', '.join(rewound['differs'])}."))
    after = director.status()
    is_whole = after["run"] and all(
        each["state"] not in ("awaited", "joining") for each in after["federates"]
    )
    print(
        "It is paused: `warclock ctl resume` starts the clock." if is_whole else printable(after["holding"])
    )
