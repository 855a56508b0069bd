"""The subcommands of ``warclock ctl`` for injects and turns, and for saving a game as a scenario."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from ....common.errors import UserError
from ....common.times import format_duration, parse_duration, write_duration
from ....model.fields import PlainMap
from ....model.words import plural
from ..options import Json
from .group import ctl, director_of

inject = typer.Typer(no_args_is_help=True, help="Plan, hold, fire or delete injects.")
ctl.add_typer(inject, name="inject")

Ids = Annotated[list[str], typer.Argument(metavar="ID…")]
Keys = Annotated[
    list[str], typer.Argument(metavar="KEY=VALUE…", help="As in a scenario. at=+10m is from now.")
]
_TRIGGER_KEYS = ("at", "when", "after", "side", "entity", "zone", "delay")


@ctl.command()
def injects(context: typer.Context, as_json: Json = False) -> None:
    """List the injects, and what has become of each."""
    from ...terminal import table_lines

    listed = director_of(context).injects()
    if as_json:
        print(json.dumps(listed))
        return
    rows = [
        (
            each["id"],
            "" if each["time"] is None else format_duration(each["time"]),
            *(each["state"], each["trigger"], each["text"], each["reason"]),
        )
        for each in listed
    ]
    header = "Id", "Time", "State", "Fires", "Does", ""
    print("\n".join(table_lines(header, rows)) if rows else "There are no injects.")


def _with_keys(fields: PlainMap, texts: list[str], now_s: float) -> PlainMap:
    """An empty value takes its key out, and a new trigger replaces the old."""
    from ....federate.configuring import assigned, parse_assignment

    if stray := next((text for text in texts if "=" not in text), None):
        raise UserError(f"{stray!r} has no value. Write it like at=6h to=blue 'text=Red is mobilising'.")
    if any(text.partition("=")[0] in _TRIGGER_KEYS[:3] for text in texts):
        fields = {key: value for key, value in fields.items() if key not in _TRIGGER_KEYS}
    for text in texts:
        (path, value), typed = parse_assignment(text), text.partition("=")[2].strip()
        if path == ["at"] and typed.startswith("+"):
            value = write_duration(math.ceil(now_s + parse_duration(typed[1:])))
        elif path[0] in ("to", "hostile", "neutral", "allied") and isinstance(value, str):
            value = [each.strip() for each in value.split(",")]
        elif path[-1] == "points" and isinstance(value, str):
            value = value.split(";")
        if len(path) > 1 and isinstance(old := fields.get(path[0]), list | tuple) and len(old) == 1:
            fields = fields | {path[0]: old[0]}
        fields = assigned(fields, path, value)
    return {key: value for key, value in fields.items() if value is not None}


def _tell(context: typer.Context, ids: list[str]) -> None:
    from ...doubts import misspelt_event

    for each in director_of(context).injects():
        if each["id"] in ids:
            state = (
                each["state"]
                if each["state"] in ("fired", "failed")
                else f"{each['state']}, {each['trigger']}"
            )
            print(
                f"Inject {each['id']} ({state}): {each['reason'] or each['text']}",
                *misspelt_event(each["inject"].get("when")),
                sep="\n",
            )


@inject.command()
def add(context: typer.Context, keys: Keys) -> None:
    """Plan an inject, such as: at=6h to=blue 'text=Red is mobilising'.

    With no at, when or after, it waits to be fired by hand.
    """
    director = director_of(context)
    fields = _with_keys({}, keys, director.status()["horizon"])
    if any(each["id"] == str(fields.get("id")) for each in director.injects()):
        raise UserError(f"There is an inject {fields['id']} already. Change it with `inject set`.")
    _tell(context, director.add_injects(fields))


@inject.command("set")
def change(context: typer.Context, id: Annotated[str, typer.Argument(metavar="ID")], keys: Keys) -> None:
    """Change an inject that has not fired."""
    director = director_of(context)
    old = next((each["inject"] for each in director.injects() if each["id"] == id), None)
    if old is None:
        raise UserError(f"There is no inject {id!r}. See `warclock ctl injects`.")
    _tell(context, director.add_injects(_with_keys(old, keys, director.status()["horizon"]) | {"id": id}))


@inject.command()
def load(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.csv")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Rows replace unfired injects with their ids.")
    ] = False,
) -> None:
    """Add a spreadsheet's injects."""
    from ....federate.umpire import IdsInUseError
    from ....scenarios.inject_sheets import read_sheet_file
    from ...doubts import misspelt_event

    rows = read_sheet_file(file)
    try:
        added, kept = director_of(context).merge_injects([row.inject for row in rows], replace)
    except IdsInUseError as error:
        raise UserError(f"{error} Otherwise add --replace.") from None
    for row in rows:
        for warning in misspelt_event(row.inject.when):
            print(f"{file}, line {row.line}: {warning}")
    print(
        f"Loaded {plural(len(added), 'inject')}.{f' {kept} more had fired or were there already.' if kept else ''}"
    )


@inject.command()
def fire(context: typer.Context, ids: Ids) -> None:
    """Fire now, whatever they wait for."""
    director_of(context).fire_injects(*ids)
    _tell(context, ids)


@inject.command()
def hold(context: typer.Context, ids: Ids) -> None:
    """Keep them from firing until they are released."""
    director_of(context).hold_injects(*ids)
    _tell(context, ids)


@inject.command()
def release(context: typer.Context, ids: Ids) -> None:
    """End a hold. One whose time or event has come fires at once."""
    director_of(context).release_injects(*ids)
    _tell(context, ids)


@inject.command()
def remove(context: typer.Context, ids: Ids) -> None:
    """Delete injects that have not fired."""
    director_of(context).remove_injects(*ids)
    print(f"Deleted {', '.join(ids)}.")


@ctl.command()
def ready(
    context: typer.Context,
    seat: Annotated[str, typer.Argument(metavar="SEAT|SIDE")],
    undo: Annotated[bool, typer.Option("--not", help="Take it back.")] = False,
) -> None:
    """In a game of turns, say that a seat has planned. `resume` runs the turn without waiting."""
    director = director_of(context)
    director.set_ready(seat, not undo)
    status = director.status()
    turn = status["turn"]
    assert turn
    print(
        status["holding"]
        if turn["planning"]
        else f"Turn {turn['number']} runs to T+{format_duration(turn['ends'])}."
    )


@ctl.command()
def save(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.yaml")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a new scenario that starts where the game now stands."""
    from ....common.whole_files import write_whole
    from ....scenarios import load_scenario
    from ....scenarios.snapshot import snapshot

    if file.exists() and not force:
        raise UserError(f"{file} already exists. Give another name, or add --force to replace it.")
    text, remarks = snapshot(director_of(context))
    write_whole(file, text)
    print(f"Wrote {file}.", *remarks, sep="\n")
    try:
        load_scenario(file)
    except UserError as error:
        print(f"Put this right with `warclock edit` before you play it. {error}")
