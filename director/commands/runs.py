"""``warclock runs`` and ``verify``."""

import contextlib
import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.errors import GameError, UserError
from ...common.times import format_duration
from .options import Json, RunOption, StoreArgument
from .record import opened_run

if TYPE_CHECKING:
    from ...model.fields import PlainMap
    from ...spatial_store.reading import Run

app = typer.Typer()


@app.command()
def runs(
    store: StoreArgument,
    delete: Annotated[
        int | None,
        typer.Option(metavar="N", help="Delete this run for good. Those that went on from it stay whole."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List a store's runs, or delete one."""
    from ...spatial_store.deleting import delete_run
    from ...spatial_store.reading import open_store
    from ..terminal import table_lines

    with open_store(store) as opened:
        if delete is not None:
            delete_run(opened.database, opened.run(delete).id)
            print(f"Deleted run {delete}.", file=sys.stderr)
        found = [_summary(run) for run in opened.runs()]
    if as_json:
        print(json.dumps(found))
        return
    rows = [
        (
            each["id"],
            each["name"],
            each["seed"],
            "lockstep" if each["lockstep"] else "free-running",
            format_duration(each["sim_time"]),
            each["parent"] and f"run {each['parent']} at {format_duration(each['branched_at'] or 0)}",
            f"{each['outcome']}: {each['reason']}" if each["outcome"] else "being played",
        )
        for each in found
    ]
    for line in table_lines(("Run", "Name", "Seed", "Ordering", "Reached", "From", "Outcome"), rows):
        print(line)


def _summary(run: "Run") -> "PlainMap":
    return {
        "id": run.id,
        "name": run.name,
        "seed": run.seed,
        "lockstep": run.lockstep,
        "sim_time": run.end_time(),
        "parent": run.parent_id,
        "branched_at": run.branched_at,
        "outcome": run.outcome,
        "reason": run.reason,
        "checkpoints": run.checkpoint_times(),
    }


@app.command()
def verify(
    store: StoreArgument,
    run_id: RunOption = None,
    simulator: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SIMULATOR", help="What to play a federate with, such as one that joined late."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Play a run again from its inputs, and name the first step that differs."""
    from ...analysis.progress import Progress
    from .. import verifying
    from ..terminal import printable

    if wrong := [text for text in simulator or () if not all(text.partition("=")[::2])]:
        raise UserError(
            f"--simulator {wrong[0]} needs a federate's name, as in --simulator port=port.py:Port."
        )
    references = {name: reference for name, _, reference in (text.partition("=") for text in simulator or ())}
    with (
        opened_run(store, run_id) as run,
        Progress(f"Minutes of run {run.id} played again", 0, int(run.end_time() // 60) or 1) as bar,
        contextlib.redirect_stdout(sys.stderr),  # A simulator's prints must not spoil --json.
    ):
        verdict = verifying.verify(run, references, lambda seconds: bar.reach(int(seconds // 60)))
    difference = verdict.difference
    if as_json:
        print(
            json.dumps(
                {"run": run.id, **verdict._asdict(), "difference": difference and difference._asdict()}
            )
        )
    if names := ", ".join(verdict.taken_as_recorded):
        print(printable(f"What {names} wrote was taken from the record, and not checked."), file=sys.stderr)
    if difference:
        when = f"T+{format_duration(difference.time_s)} ({difference.time_s:.15g} s)"
        where = f"{difference.federate}'s step to {when}" if difference.federate else when
        cause = difference.cause or "it wrote something else than the first time"
        raise GameError(printable(f"Run {run.id} first differs at {where}: {cause}."))
    if not as_json:
        span = f"{format_duration(verdict.from_s)} to {format_duration(verdict.until_s)}"
        print(f"Run {run.id} is the same when played again: {verdict.steps:,} steps, from {span}.")
