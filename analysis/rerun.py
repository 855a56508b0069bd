"""Plays one row of a batch or tournament again, into a store."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from ..common.errors import UserError
from ..model.scores import losses_in
from ..scenarios import Outcome, play
from .agents.playing import find_agent, play_agents
from .bundle import Bundle
from .futures import Start, play_future
from .results_folder import RELEASE, ResultsFolder, TableRow, read_journal, read_plan


class Rerun(NamedTuple):
    outcome: Outcome
    differences: list[str]  # Where the game did not come out as its row says.


def rerun(folder: Path, number: int, store: str | None) -> Rerun:
    plan, entries = read_plan(folder), read_journal(folder)
    if number not in entries:
        known = f"Its rows run from {min(entries)} to {max(entries)}" if entries else "It has no rows yet"
        raise UserError(f"{folder} has no row {number}. {known}: use the first column of its CSV file.")
    entry = entries[number]
    bundle = Bundle.read(folder, plan.get("scenario", ""))
    scenario, before = bundle.scenario(entry["overrides"]), entry.get("expected", entry["row"])
    digest = plan.get("design", {}).get("start")
    start = Start.read(folder, digest) if digest else None
    if sides := entry.get("agents"):
        agents = {side: find_agent(each, bundle.file)() for side, each in sides.items()}
        outcome = play_agents(scenario, agents, plan.get("decide_every", ""), store)
        lost = (sum(losses_in(outcome.scores, side, scenario.game).values()) for side in sides)
        now: TableRow = dict(zip(("casualties_a", "casualties_b"), lost, strict=True))
        before = entry["row"]
    else:
        outcome = (
            play_future(scenario, start, entry["row"]["seed"], store) if start else play(scenario, store)
        )
        now = {"sim_time": outcome.sim_time, **outcome.scores}
    varied = plan.get("design", {}).get("keys", ())
    return Rerun(
        outcome,
        [
            f"{name} was {before[name]} and is now {value}"
            for name, value in now.items()
            if name in before and name not in (*varied, "run", "seed", "point", "status", "reason")
            if not _same(before[name], value)
        ],
    )


def check_rows_can_be_added(folder: ResultsFolder) -> None:
    """Another release may have had other models, whose rows must not be averaged with these."""
    number = next((each for each in sorted(folder.entries) if not folder.needs(each)), None)
    if folder.release != RELEASE and number and (differences := rerun(folder.path, number, None).differences):
        raise UserError(
            f"{folder.path} was made by another release of Warclock, and its games now come out otherwise: in row "
            f"{number}, {differences[0]}. Give another --out folder."
        )


def _same(a: Any, b: Any) -> bool:
    numbers = isinstance(a, int | float) and isinstance(b, int | float)
    return math.isclose(a, b, abs_tol=1e-3) if numbers else a == b
