"""``warclock run``, ``resume`` and ``branch``."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...bus.addresses import Address
from ...bus.wire import DEFAULT_HUB
from ...common.errors import GameError, UserError
from ...common.times import format_duration, parse_rate
from .options import Assignments, Json, RunOption, ScenarioName, StoreArgument

if TYPE_CHECKING:
    from ...scenarios import Scenario
    from ..hosting import Hosting
    from ..resuming import Origin

app = typer.Typer()

_FOR_OTHERS = {"--keys", "--bind", "--console-host", "--console-url"}

Rate = Annotated[str | None, typer.Option(metavar="R|max", help="Simulated seconds per wall second.")]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="End here: 90s, 20m, 6h, 3d or a UTC date-time.")
]
ControllerName = Annotated[str | None, typer.Option(metavar="NAME", help="predictive, heuristic or fixed.")]
Tempo = Annotated[
    bool | None, typer.Option(help="Follow the scenario's tempo rules. Default: unless --rate is given.")
]
Paused = Annotated[bool, typer.Option("--paused", help="Wait for the director before time starts.")]
Bind = Annotated[str, typer.Option(metavar="tcp://HOST:PORT", help="Where the hub listens.")]
Keys = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Encrypt, and admit only the keys made there.")
]
Insecure = Annotated[bool, typer.Option("--insecure", help="Listen beyond loopback with no protection.")]
Launch = Annotated[
    bool, typer.Option(help="Start the listed federates here. Otherwise wait for them to join.")
]
ConsolePort = Annotated[
    int | None,
    typer.Option("--console", metavar="PORT", min=0, max=65535, help="Default: 7401, or any free port."),
]
ConsoleHost = Annotated[str, typer.Option(metavar="HOST", help="The address that the console listens on.")]
ConsoleUrl = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="The console's address for its links, behind a proxy or in a container."
    ),
]
Headless = Annotated[bool, typer.Option("--headless", help="Run with no web console.")]


@app.command()
def run(
    scenario: ScenarioName,
    rate: Rate = None,
    until: Until = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The seed of every federate's random numbers.")
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="FILE.gpkg|URL", envvar="WARCLOCK_STORE", help="Where to record. Default: NAME.gpkg."
        ),
    ] = None,
    controller: ControllerName = None,
    lockstep: Annotated[bool, typer.Option("--lockstep", help="Play exactly repeatably.")] = False,
    assignments: Assignments = None,
    tempo: Tempo = None,
    paused: Paused = False,
    bind: Bind = DEFAULT_HUB,
    keys: Keys = None,
    insecure: Insecure = False,
    launch: Launch = True,
    console: ConsolePort = None,
    console_host: ConsoleHost = "127.0.0.1",
    console_url: ConsoleUrl = None,
    headless: Headless = False,
    as_json: Json = False,
) -> None:
    """Play a scenario: start the hub, and each federate in its own process."""
    from ...scenarios import load_scenario
    from ...scenarios.names import file_stem
    from ..doubts import misspelt_events
    from ..hosting import Hosting

    flags = _as_overrides(rate=rate, until=until, seed=seed, controller=controller, lockstep=lockstep or None)
    loaded = load_scenario(scenario, [*(assignments or ()), *flags])
    for warning in misspelt_events(loaded):
        print(warning, file=sys.stderr)
    store = store or f"{file_stem(loaded.name)}.gpkg"
    tempo = _follows_tempo(tempo, rate, assignments)
    access = Address.parse(bind), keys, insecure, headless, console_host, console, console_url
    _host(loaded, Hosting(store, *access, launch, paused, tempo), as_json)


def go_on(
    context: typer.Context,
    store: StoreArgument,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="Start a new run at this time.")] = None,
    run_number: RunOption = None,
    rate: Rate = None,
    until: Until = None,
    controller: ControllerName = None,
    assignments: Assignments = None,
    tempo: Tempo = None,
    paused: Annotated[
        bool | None, typer.Option(help="Wait for the director. Default: if it was stopped in a pause.")
    ] = None,
    bind: Bind = DEFAULT_HUB,
    keys: Keys = None,
    insecure: Insecure = False,
    launch: Launch = True,
    console: ConsolePort = None,
    console_host: ConsoleHost = "127.0.0.1",
    console_url: ConsoleUrl = None,
    headless: Headless = False,
    as_json: Json = False,
) -> None:
    from ..hosting import Hosting
    from ..resuming import find_origin
    from ..terminal import printable

    if context.info_name == "branch" and at is None:
        raise UserError("A branch needs the time to start from. Add --at TIME.")
    overrides = [*(assignments or ()), *_as_overrides(rate=rate, until=until, controller=controller)]
    scenario, origin, lines = find_origin(store, run_number, at, overrides)
    if context.info_name == "branch":
        origin = origin._replace(console=None)
    follows_tempo = _follows_tempo(tempo, rate, assignments)
    if tempo is not None or not follows_tempo:
        origin = origin._replace(resumed=origin.resumed - {"tempo"})
    if paused is not None:
        origin = origin._replace(resumed=origin.resumed - {"pause"})
    access = Address.parse(bind), keys, insecure, headless, console_host, console, console_url
    hosting, before = (
        Hosting(store, *access, launch, bool(paused), follows_tempo),
        origin.recorded.get("hosting", []),
    )
    if context.info_name == "resume" and _FOR_OTHERS & {*before} - {*hosting.options()}:
        lines.append(f"Sites and players may not get back in: it was last hosted with {shlex.join(before)}")
    for line in lines:
        print(printable(line), file=sys.stderr)
    _host(scenario, hosting, as_json, origin)


app.command("resume", help="Go on with a run from its last step, after a stop or a crash.")(go_on)
app.command("branch", help="Start a new run from any time of another, to try another decision.")(go_on)


def _as_overrides(**flags: object) -> list[str]:
    if flags.get("rate") is not None:
        parse_rate(str(flags["rate"]))
    return [f"{key}={json.dumps(value)}" for key, value in flags.items() if value is not None]


def _follows_tempo(tempo: bool | None, rate: str | None, assignments: list[str] | None) -> bool:
    """Someone who asks for a rate expects to get it, unless they also speak of tempo."""
    if tempo is not None:
        return tempo
    return rate is None or any(text.strip().lower().startswith("tempo") for text in assignments or ())


def _host(scenario: "Scenario", hosting: "Hosting", as_json: bool, origin: "Origin | None" = None) -> None:
    from ..supervisor import host
    from ..terminal import format_rate, printable, score_lines

    result = host(scenario, hosting, origin)
    summary, ended = result.status, result.status["ended"]
    assert ended
    if as_json:
        print(json.dumps({**summary, "store": result.store, "run": result.run_id}, allow_nan=False))
    if ended["not_saved"] and ended["outcome"] != "failed":
        last = "`resume` does the steps since the last checkpoint again"
        print(
            printable(f"The game was not saved at its end, as {ended['not_saved']}: {last}."),
            file=sys.stderr,
        )
    if ended["outcome"] == "failed":
        raise (UserError if result.is_users_mistake else GameError)(printable(ended["reason"]))
    if not as_json:
        for line in score_lines(summary["scores"]):
            print(line, file=sys.stderr)
        if totals := ", ".join(f"{side} {lost:,.0f}" for side, lost in summary["losses"].items()):
            print(printable(f"Units lost in all: {totals}."), file=sys.stderr)
    verb = "was stopped" if ended["outcome"] == "stopped" else "ended"
    line = (
        f"The game {verb} at {format_duration(summary['sim_time'])}: {ended['reason'].rstrip('.')}. "
        f"It ran at {format_rate(summary['achieved_rate'])}, and is run {result.run_id} in {result.store}."
    )
    if not hosting.headless:
        line += " `warclock replay` shows it again."
    print(printable(line), file=sys.stderr)
    if ended["outcome"] == "stopped":
        print(printable(f"To go on: {hosting.resume_command(result.run_id)}"), file=sys.stderr)
