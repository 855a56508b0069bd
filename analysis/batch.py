"""Plays a scenario many times, over seeds and settings."""

import copy
import hashlib
import io
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from ..common.errors import GameError, UserError
from ..common.whole_files import write_whole
from ..model.events import Event
from ..scenarios import Outcome, Scenario, play
from ..spatial_store.records import Record
from .bundle import Bundle
from .design import Factor, Levels, Range, design_points
from .futures import Start, play_future
from .order_files import read_order_files
from .rerun import check_rows_can_be_added
from .results_folder import (
    LOGS_FOLDER,
    PLAN_FILE,
    Entry,
    Plan,
    ResultsFolder,
    TableRow,
    check_row_count,
    read_plan,
)
from .tally import PlacedLoss, Tally
from .worker_process import watched
from .workers import Workers

MAX_LOG_BYTES = 64 * 2**20  # of one run's own files, before compression
START_ALLOWANCE_S = 600  # for imports and compiling, which are no part of a run's own time limit
_FIXED_HEADINGS = ("run", "seed", "point", "status", "sim_time", "reason", "error")


class Run(NamedTuple):
    number: int
    seed: int
    point: int  # counted from 1


class _Played(NamedTuple):
    cells: TableRow
    counted: list[str]  # the cells that are counts
    logs: bytes  # a zip file, or nothing
    logs_too_large: bool
    losses: list[PlacedLoss]
    refusals: list[str]


@dataclass
class Batch:
    """Every point plays the same seeds, so that points differ by their settings and not by luck."""

    name: str
    bundle: Bundle
    factors: list[Factor]
    points: list[tuple[str, ...]]
    seeds: range
    start: Start | None = None  # The runs are futures of a recorded game, from here.
    expansions: dict[str, str] = field(default_factory=dict)  # the override that a file of orders stands for

    @classmethod
    def plan(
        cls,
        scenario: Scenario,
        factors: Sequence[Factor],
        samples: int | None,
        seeds: range,
        start: Start | None = None,
    ) -> "Batch":
        """Check every listed value and each range's ends, so that a mistake is found before any run."""
        _check_playable(scenario, factors, is_future=start is not None)
        factors = [_typed(scenario, factor) if isinstance(factor, Range) else factor for factor in factors]
        points = design_points(factors, samples)
        check_row_count(len(seeds) * len(points))
        expansions = read_order_files(scenario, factors, start.time_us if start else None)
        variants = (
            _variant(scenario, expansions.get(text := f"{factor.key}={value}", text))
            for factor in factors
            for value in (
                factor.values if isinstance(factor, Levels) else map(factor.text, (factor.low, factor.high))
            )
        )
        return cls(scenario.name, Bundle.of(scenario, variants), factors, points, seeds, start, expansions)

    @property
    def key_headings(self) -> list[str]:
        return [f"set.{each.key}" if each.key in _FIXED_HEADINGS else each.key for each in self.factors]

    def runs(self) -> list[Run]:
        """Seed by seed, so that a batch cut short is still balanced, and more seeds only add runs."""
        pairs = ((seed, point) for seed in self.seeds for point in range(1, len(self.points) + 1))
        return [Run(number, seed, point) for number, (seed, point) in enumerate(pairs, 1)]

    def settings(self, run: Run) -> tuple[str, ...]:
        values = zip(self.factors, self.points[run.point - 1], strict=True)
        return tuple(f"{factor.key}={value}" for factor, value in values)

    def _overrides(self, run: Run) -> tuple[str, ...]:
        return tuple(self.expansions.get(each, each) for each in self.settings(run))

    def headings(self, found: set[str]) -> list[str]:
        first, last = ["run", "seed", "point", *self.key_headings, "status", "sim_time"], ["reason", "error"]
        measures = sorted(found - {*first, *last}, key=lambda name: (name.startswith("events."), name))
        return [*first, *measures, *last]

    def open(self, out: Path) -> ResultsFolder:
        if (out / PLAN_FILE).exists():
            # A folder goes on with its own numbering, though release 1.0.0 may have repeated some points.
            earlier = [tuple(point) for point in read_plan(out).get("design", {}).get("points", ())]
            if set(earlier) == set(self.points):
                self.points = earlier
        plan: Plan = {
            "command": "batch",
            "scenario": self.bundle.digest(),
            "design": {"keys": [factor.key for factor in self.factors], "points": self.points},
            "first_seed": self.seeds.start,
        }
        if self.start:
            plan["design"]["start"] = self.start.digest()
        if self.expansions:
            plan["design"]["orders"] = hashlib.sha256(repr(self.expansions).encode()).hexdigest()
        return ResultsFolder(out, plan, "runs.csv", self.headings)

    def play(
        self, folder: ResultsFolder, workers: Workers, *, limit_s: float, keep_logs: bool
    ) -> Iterator[Run]:
        """Play the runs that have no result yet, or that failed before. Yield each once it is in the folder."""
        self.bundle.write(folder.path)
        if self.start:
            self.start.write(folder.path)
        runs = self.runs()
        waiting = [run for run in runs if folder.needs(run.number)]
        if waiting:
            check_rows_can_be_added(folder)
        tasks = [(self._overrides(run), run.seed) for run in waiting]
        start = self.start and self.start._replace(past=b"")  # Workers record nothing.
        function = partial(_play_one, self.bundle, start, keep_logs, limit_s)
        whole_limit_s, done_before = limit_s + START_ALLOWANCE_S, len(runs) - len(tasks)
        for done in workers.run(
            function, tasks, label=self.name, limit_s=whole_limit_s, done_before=done_before
        ):
            run = waiting[done.index]
            seed = f"seed={run.seed}"
            # A future's past was played with the game's own seed.
            overrides = [*self._overrides(run), *([] if self.start else [seed])]
            row: TableRow = {"run": run.number, "seed": run.seed, "point": run.point}
            row |= zip(self.key_headings, self.points[run.point - 1], strict=True)
            counted = []
            if done.value is None:
                row |= {"status": "failed", "error": str(done.failure)}
                named = ", ".join([*self.settings(run), seed])
                print(f"Run {run.number} ({named}) failed: {done.failure}", file=sys.stderr)
            else:
                row["status"] = "ok"
                headings = {name: f"score.{name}" if name in row else name for name in done.value.cells}
                row |= {headings[name]: cell for name, cell in done.value.cells.items()}
                counted = [headings[name] for name in done.value.counted]
                if done.value.logs:
                    write_whole(log_path(folder.path, run.number), done.value.logs)
                if done.value.logs_too_large:
                    print(
                        f"Run {run.number}'s logs are over {MAX_LOG_BYTES >> 20} MB: not kept.",
                        file=sys.stderr,
                    )
            entry = Entry(
                number=run.number, row=row, overrides=overrides, wall_s=done.wall_s, counted=counted
            )
            if done.value and (self.start or self.expansions):
                entry["losses"], entry["refusals"] = done.value.losses, done.value.refusals
            folder.add(entry, done.failure)
            yield run
        folder.write_table()


def log_path(folder: Path, number: int) -> Path:
    return folder / LOGS_FOLDER / f"run-{number}.zip"


def _check_playable(scenario: Scenario, factors: Sequence[Factor], is_future: bool) -> None:
    """Those that a future needs were found when its start was made."""
    absent = [federate.name for federate in scenario.spec.federates if federate.simulator is None]
    if absent and not is_future:
        raise UserError(
            f"{absent[0]} joins from elsewhere, which a batch cannot wait for. Give it a simulator."
        )
    if not scenario.simulators and scenario.hub_options.until_us is None and not factors:
        raise UserError(f"{scenario.name} has no federates and no end. Give it some, or --until TIME.")


def _variant(scenario: Scenario, override: str) -> Scenario:
    try:
        return scenario.with_overrides([override])
    except UserError as error:
        raise UserError(str(error).replace("--set ", "--vary ", 1)) from None


def _typed(scenario: Scenario, factor: Range) -> Range:
    """A setting that refuses a fraction, such as a count, is sampled in whole numbers."""
    if factor.low.is_integer() and factor.high.is_integer():
        try:
            _variant(scenario, f"{factor.key}={factor.text(factor.low + 0.5)}")
        except UserError:
            return replace(factor, whole=True)
    return factor


@lru_cache(maxsize=256)
def _at_point(bundle: Bundle, settings: tuple[str, ...]) -> Scenario:
    """Checking a scenario takes a tenth as long as a short run, so it is done once for each point."""
    return bundle.scenario(settings)


def _play_timed(player: Callable[..., Outcome], tally: Tally, limit_s: float) -> Outcome:
    """The limit counts from the first event, when all are prepared, so a new process is at no disadvantage."""
    started, faults = False, []

    def watch(record: Record) -> None:
        nonlocal started
        tally.note(record)
        if not isinstance(record, Event):
            return
        if not started:
            started = True
            timing.enter_context(watched("run", limit_s))
        if record.kind == "brain_fault":
            faults.append(record.text)

    with ExitStack() as timing:
        outcome = player(on_record=watch)
    if faults:  # The figures of an idled force would spoil every mean.
        raise GameError(faults[0])
    return outcome


def _play_one(
    bundle: Bundle, start: Start | None, keep_logs: bool, limit_s: float, task: tuple[tuple[str, ...], int]
) -> _Played:
    settings, seed = task
    scenario, tally = copy.copy(_at_point(bundle, settings)), Tally()
    if start:
        player = partial(play_future, scenario, start, seed)
    else:
        scenario.game = replace(scenario.game, seed=seed)
        player = partial(play, scenario)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        outcome = _play_timed(
            partial(player, output_folder=Path(scratch) if keep_logs else None), tally, limit_s
        )
        files = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
        too_large = sum(path.stat().st_size for path in files) > MAX_LOG_BYTES
        logs = io.BytesIO()
        if files and not too_large:
            with zipfile.ZipFile(logs, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for path in files:
                    archive.write(path, path.relative_to(scratch))
    cells: TableRow = {"sim_time": outcome.sim_time, "reason": outcome.reason}
    headings = {name: f"score.{name}" if name in _FIXED_HEADINGS else name for name in outcome.scores}
    cells |= {headings[name]: score for name, score in outcome.scores.items() if score is not None}
    cells |= {f"events.{kind}": count for kind, count in outcome.event_counts.items()}
    counted = [headings[name] for name in outcome.counted]
    losses = tally.losses()
    if start:  # Each simulator's scores have only its own losses.
        lost = Counter(side for _, side, *_ in losses)
        sides = scenario.game.sides
        cells |= {f"losses.{side}": lost[side] for side in (*sides, *lost)}
        counted += [f"losses.{side}" for side in lost if side not in sides]  # Other runs may not name it.
    return _Played(cells, counted, logs.getvalue(), too_large, losses, tally.refusals)
