"""What a batch's report adds for futures, and for alternative orders."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from ..common.times import format_duration, to_s
from ..model.game import decode_layers
from ..model.geodesy import unwrap_lon
from ..spatial_store.exports.common import COLOURS, choose_colours
from .after_action_map import draw_layers, frame_map, shape_of, view_around
from .batch import Batch
from .batch_summary import BatchSummary
from .pages import Page
from .results_folder import Entry

_MOST_POINTS = 6
_MOST_MEASURES = 4
_MOST_ROWS = 200


def describe_start(page: Page, batch: Batch) -> None:
    if start := batch.start:
        page.text(
            f"Each run plays on from run {start.run_id} at {format_duration(to_s(start.time_us))}, with fresh "
            "chance. Orders that players gave after that are left out. Scores and counts include the past."
        )
        for remark in start.remarks:
            page.text(remark, warning=True)


def add_futures(page: Page, summary: BatchSummary, entries: Mapping[int, Entry], measures: list[str]) -> None:
    by_point: defaultdict[str, list[Entry]] = defaultdict(list)
    # The summary's rows have a 0 for each count that a run never mentioned.
    entries = {number: each.copy() for number, each in entries.items()}
    for row in summary.rows:
        entries[row["run"]]["row"] = row
        by_point[", ".join(summary.batch.points[row["point"] - 1]) or "All runs"].append(entries[row["run"]])
    if len(by_point) > _MOST_POINTS:
        by_point = defaultdict(list, {"All runs": [entries[row["run"]] for row in summary.rows]})
    if summary.batch.start and len(summary.rows) > 1 and not summary.changing():
        page.text(
            "Every future has the same figures. Either chance changes none of them, or a simulator takes it from "
            "somewhere other than numpy or `random`, and needs a `reseed` method.",
            warning=True,
        )
    refusals = Counter(
        (point, text)
        for point, runs in by_point.items()
        for run in runs
        for text in {*run.get("refusals", ())}
    )
    if refusals:
        page.heading("Refused orders")
        page.table(["With", "Refusal", "Runs"], ([*key, n] for key, n in refusals.most_common(_MOST_ROWS)))
    _add_seeds(page, by_point, measures[:_MOST_MEASURES])
    page.heading("Where losses fall")
    _add_map(page, summary.batch, by_point)
    lost = {
        point: Counter(unit for run in runs for unit in {tuple(each[1:3]) for each in run.get("losses", ())})
        for point, runs in by_point.items()
    }
    rows = [
        [*unit, *(lost[point][unit] / len(runs) for point, runs in by_point.items())]
        for unit, _ in sum(lost.values(), Counter()).most_common(_MOST_ROWS)
    ]
    if rows:
        page.table(["Side", "Unit", *by_point], rows, "The share of runs in which each unit is lost")


def _add_seeds(page: Page, by_point: Mapping[str, list[Entry]], measures: list[str]) -> None:
    if len(by_point) < 2 or not measures:
        return
    page.heading("Seed by seed")
    rows = [{run["row"]["seed"]: run["row"] for run in runs} for runs in by_point.values()]
    seeds = sorted(set.intersection(*map(set, rows)))
    first, *others = by_point
    for name in measures:
        absent = 0 if name.startswith("events.") else np.nan
        values = np.array([[each[seed].get(name, absent) for seed in seeds] for each in rows], float)
        page.subheading(name)
        page.table(
            [f"Against {first}", "Seeds with more", "The same", "With less"],
            (
                [point, *(int((np.sign(own - values[0]) == sign).sum()) for sign in (1, 0, -1))]
                for point, own in zip(others, values[1:], strict=True)
            ),
        )
        listed = [[str(seed), *cells] for seed, cells in zip(seeds, values.T.tolist(), strict=True)]
        caption = (
            "Each seed" if len(seeds) <= _MOST_ROWS else f"The first {_MOST_ROWS} seeds. runs.csv has all"
        )
        page.table(["Seed", *by_point], listed[:_MOST_ROWS], caption, folded=True)


def _add_map(page: Page, batch: Batch, by_point: Mapping[str, list[Entry]]) -> None:
    placed = {
        point: [each for run in runs for each in run.get("losses", ()) if each[3] is not None]
        for point, runs in by_point.items()
    }
    losses = [each for found in placed.values() for each in found]
    if not losses:
        page.text("No unit was lost.")
        return
    middle_lon = losses[0][3] or 0.0

    def places(chosen: list) -> np.ndarray:
        lons, lats = np.array([each[3:] for each in chosen], float).reshape(-1, 2).T
        return np.column_stack([unwrap_lon(lons, middle_lon), lats])

    view, columns = view_around(places(losses), least_span_deg=0.02), min(2, len(placed))
    game, sides = batch.bundle.scenario(()).game, sorted({each[1] for each in losses})
    layers = decode_layers(batch.start.layers) if batch.start else game.layers
    colours = choose_colours(game.sides, sides)
    caption = "A dot for each loss in each run."
    height_in = 9.2 / columns * shape_of(view) + 0.8
    with page.figure(caption, len(placed), columns=columns, height_in=height_in) as panels:
        for axes, (point, found) in zip(panels, placed.items(), strict=True):
            draw_layers(axes, layers, middle_lon, view)
            for side in sides:
                lons, lats = places([each for each in found if each[1] == side]).T
                axes.scatter(
                    lons,
                    lats,
                    50,
                    f"#{COLOURS[colours[side]]}",
                    alpha=0.35,
                    linewidths=0,
                    zorder=5,
                    label=side,
                )
            frame_map(axes, view)
            axes.set_title(point)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=6)
