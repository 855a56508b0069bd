"""The after-action report of one run, or of two side by side."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter
from pydantic import ValidationError

from ..common.times import format_duration, to_s
from ..model.events import Event
from ..model.geodesy import Area
from ..model.interactions import Order
from ..model.orders import describe_order
from ..spatial_store.exports.common import COLOURS, colour_names
from ..spatial_store.reading import Run
from ..spatial_store.writing import GAP_KIND
from .after_action_facts import MAX_LISTED, Facts
from .after_action_lessons import Lessons
from .after_action_map import TrackMap, fighting_view, shape_of, view_of
from .pages import Page
from .plots import PALETTE

_UNFOLDED_ROWS = 15
_LINE_STYLES = ("-", "--")
_TIME_UNITS = ((86_400, "days"), (3600, "hours"), (60, "minutes"))
_Figures = dict[str, Any]  # of one run, by label


def build_report(run: Run, other: Run | None = None, replay: str | None = None) -> Page:
    """Given the address of the run's replay, times lead there."""
    return _Report([Facts(run, replay), *([Facts(other)] if other else [])]).build()


class _Report:
    def __init__(self, runs: list[Facts]) -> None:
        self._runs = runs
        self._main = run = runs[0].run
        self._comparing = len(runs) > 1
        self._sides = list(dict.fromkeys(side for facts in runs for side in facts.sides))
        names = {side: name for facts in reversed(runs) for side, name in colour_names(facts.run).items()}
        self._colours = dict.fromkeys(self._sides, PALETTE[-1])
        self._colours |= {side: f"#{COLOURS[name]}" for side, name in names.items()}
        self._end_s = max(facts.end_s for facts in runs)
        fitting = (unit for unit in _TIME_UNITS if self._end_s >= 3 * unit[0])
        self._unit_s, self._unit = next(fitting, (1, "seconds"))
        self._branch_s = run.branched_at if self._comparing and runs[1].run.id == run.parent_id else None
        self._page = Page(
            f"{run.name}: after-action report",
            f"Run {run.id}, from {run.start:%Y-%m-%d %H:%M} UTC, seed {run.seed}"
            + (f", beside run {runs[1].run.id}" if self._comparing else ""),
        )

    def build(self) -> Page:
        lessons = Lessons(self._page, self._runs[0], self._colours, self._time_axis, self._unit_s)
        for section in (
            self._summary,
            lessons.moments,
            lessons.injects,
            self._map,
            self._losses,
            lessons.why,
            self._engagements,
            self._orders,
            lessons.decisions,
            lessons.supply,
            lessons.pictures,
            self._clock,
        ):
            section()
        return self._page

    def _headline(self, facts: Facts) -> _Figures:
        return {
            "Game time": format_duration(facts.end_s),
            "Units": facts.fielded.total(),
            **{f"Losses, {side}": len(facts.loss_times_s(side)) for side in self._sides},
            "Weapons fired": sum(use.fired for use in facts.weapons.values()),
            "Direct hits": sum(use.hits for use in facts.weapons.values()),
            "Orders": facts.counts.get("order", 0),
        }

    def _summary(self) -> None:
        page = self._page
        page.heading("Summary")
        if self._branch_s is not None:
            page.text(
                f"Run {self._main.id} goes on from run {self._main.parent_id} at "
                f"{format_duration(self._branch_s)}. Until then they are the same."
            )
        for facts in self._runs:
            outcome = facts.run.outcome
            ending = f"{outcome} ({facts.run.reason.rstrip('.')})" if outcome else "not over yet"
            page.text(f"{facts.title}: {ending}.", warning=outcome not in ("finished", "stopped"))
            for gap in facts.run.events([GAP_KIND]):
                page.text(f"{facts.title}: {gap.text} The figures below lack it.", warning=True)
        if self._comparing:
            self._figures([self._headline(facts) for facts in self._runs], "")
        else:
            page.facts(self._headline(self._runs[0]))
        if self._comparing:
            settings = [dict(_settings(facts.run.scenario.get("data", {}))) for facts in self._runs]
            rows = [[key, *(each.get(key) for each in settings)] for key in settings[0] | settings[1]]
            if changed := [row for row in rows if row[1] != row[2]]:
                header = ["Setting", *(facts.title for facts in self._runs)]
                page.table(
                    header, changed[:MAX_LISTED], "Settings that differ", folded=len(changed) > _UNFOLDED_ROWS
                )
        self._figures([facts.scores for facts in self._runs], "Scores, as the simulators kept them")
        self._figures([facts.counts for facts in self._runs], "Events by kind", absent=0, folded=True)

    def _figures(
        self, by_run: list[_Figures], caption: str, absent: Any = None, folded: bool = False
    ) -> None:
        """Add a table with a column for each run, and their difference."""
        names = dict.fromkeys(name for figures in by_run for name in figures)
        rows = [[name, *(figures.get(name, absent) for figures in by_run)] for name in names]
        header = ["", *(facts.title for facts in self._runs)]
        if self._comparing:
            header.append("Difference")
            for row in rows:
                numbers = all(type(value) in (int, float) for value in row[1:])
                row.append(row[1] - row[2] if numbers else None)
        if rows:
            self._page.table(header, rows, caption, folded=folded or len(rows) > _UNFOLDED_ROWS)

    def _list(self, facts: Facts, what: str, header: Sequence[str], rows: list[Any], total: int) -> None:
        caption = f"{facts.title}: {what.lower()}" if self._comparing else what
        shown = rows[:MAX_LISTED]
        caption += f" (the first {len(shown)} of {total:,})" if total > len(shown) else f" ({total:,})"
        if shown:
            self._page.table(header, shown, caption, folded=len(shown) > _UNFOLDED_ROWS)

    def _map(self) -> None:
        self._page.heading("Tracks")
        maps = [TrackMap(self._runs[0])]
        maps += [TrackMap(facts, maps[0].middle_lon) for facts in self._runs[1:]]
        if (view := view_of(maps)) is None:
            self._page.text("No entity was recorded.")
            return
        if fighting := fighting_view(maps, view):
            self._draw_maps(maps, fighting, "Where the fighting was.")
        self._draw_maps(maps, view, "Each track ends in a dot. The thinnest lines are weapons.")

    def _draw_maps(self, maps: list[TrackMap], view: Area, caption: str) -> None:
        height_in = 9.2 / len(maps) * shape_of(view) + 0.8
        with self._page.figure(caption, len(maps), height_in=height_in) as panels:
            for axes, track_map, facts in zip(panels, maps, self._runs, strict=True):
                track_map.draw(axes, view, self._colours)
                axes.set_title(facts.title if self._comparing else "")

    def _time_axis(self, axes: Axes) -> None:
        axes.set(xlabel=f"game time ({self._unit})", xlim=(0, self._end_s / self._unit_s * 1.01 or 1))
        if self._branch_s is not None:
            axes.axvline(self._branch_s / self._unit_s, color=PALETTE[-1], linestyle=":", label="branch")

    def _running_totals(self, caption: str, label: str, times_s: Callable[[Facts, str], list[float]]) -> None:
        with self._page.figure(caption, height_in=2.8) as (axes,):
            for facts, style in zip(self._runs, _LINE_STYLES, strict=False):
                for side in self._sides:
                    if not any(times_s(each, side) for each in self._runs):
                        continue
                    times = np.array([0, *times_s(facts, side), facts.end_s]) / self._unit_s
                    totals = np.minimum(np.arange(len(times)), len(times) - 2)
                    name = f"{side}, {facts.title.lower()}" if self._comparing else side
                    axes.step(times, totals, style, where="post", color=self._colours[side], label=name)
            self._time_axis(axes)
            axes.set_ylabel(label)
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
            axes.legend(loc="upper left")

    def _losses(self) -> None:
        page = self._page
        page.heading("Losses")
        if any(facts.losses for facts in self._runs):
            self._running_totals("Units lost by each side, over time.", "units lost", Facts.loss_times_s)
        else:
            page.text("No unit was lost.")
        lost = [Counter((loss.side, loss.type) for loss in facts.losses) for facts in self._runs]
        header = ["Side", "Type"]
        for facts in self._runs:
            header += [
                f"{each}, {facts.title.lower()}" if self._comparing else each for each in ("Fielded", "Lost")
            ]
        rows = [
            [
                *key,
                *(
                    n
                    for facts, by in zip(self._runs, lost, strict=True)
                    for n in (facts.fielded[key], by[key])
                ),
            ]
            for key in sorted({key for facts in self._runs for key in facts.fielded})
        ]
        if rows:
            page.table(header, rows[:MAX_LISTED], "Forces")
        for facts in self._runs:
            name = facts.inquest.name_of
            rows = [
                (
                    facts.when(loss.time_s, loss.entity),
                    name(loss.entity),
                    loss.side,
                    loss.type,
                    facts.inquest.cause_of(loss) or None,
                )
                for loss in facts.losses
            ]
            self._list(facts, "Units lost", ("Time", "Unit", "Side", "Type", "Cause"), rows, len(rows))

    def _engagements(self) -> None:
        self._page.heading("Engagements")
        if any(facts.fire_times_s for facts in self._runs):
            self._running_totals(
                "Weapons fired by each side, over time.",
                "weapons fired",
                lambda facts, side: facts.fire_times_s.get(side, []),
            )
        else:
            self._page.text("No weapon was fired.")
        for facts in self._runs:
            header = ("Side", "Weapon", "Fired", "Direct hits", "Bursts", "Misses")
            rows = [
                (*key, use.fired, use.hits, use.bursts, use.misses)
                for key, use in sorted(facts.weapons.items())
            ]
            self._list(facts, "Kinds of weapon", header, rows, len(rows))
            rows = [
                (
                    *_opening(facts, hit),
                    hit.data.get("weapon"),
                    facts.inquest.name_of(str(hit.data["target"])),
                )
                for hit in facts.hits
            ]
            total = sum(use.hits for use in facts.weapons.values())
            self._list(facts, "Direct hits", ("Time", "Side", "Shooter", "Weapon", "Target"), rows, total)

    def _orders(self) -> None:
        self._page.heading("Orders")
        if not any(facts.orders or facts.missions for facts in self._runs):
            self._page.text("No order was given.")
        for facts in self._runs:
            rows = [(*_opening(facts, event), event.source, _order_text(event)) for event in facts.orders]
            total = facts.counts.get("order", 0) + facts.counts.get("order_refused", 0)
            self._list(facts, "Orders and refusals", ("Time", "Side", "Unit", "From", "Order"), rows, total)
            rows = [(*_opening(facts, event), event.text) for event in facts.missions]
            total = facts.counts.get("fire_mission", 0)
            self._list(facts, "Calls for fire and answers", ("Time", "Side", "Unit", "Message"), rows, total)

    def _clock(self) -> None:
        page = self._page
        page.heading("Clock")
        if not any(facts.samples for facts in self._runs):
            page.text("The clock took no samples: the game was very short, or was not paced by a wall clock.")
            return
        caption = "Tardiness is how late a federate ran, as a share of its period: the worst in each cycle."
        with page.figure(caption, 2, columns=1, height_in=2.3) as (rate_axes, late_axes):
            for facts, style, colour in zip(self._runs, _LINE_STYLES, PALETTE, strict=False):
                figures = [(to_s(each.time_us), each.rate, each.mt) for each in facts.samples]
                times_s, rates, tardiness = np.array(figures, float).reshape(-1, 3).T
                look: dict[str, Any] = {"ls": style, "color": colour, "lw": 1.1, "label": facts.title}
                look["marker"] = "." if len(figures) < 20 else ""
                rate_axes.plot(times_s / self._unit_s, np.where(rates > 0, rates, np.nan), **look)
                late_axes.plot(times_s / self._unit_s, tardiness, **look)
            rate_axes.set(title="Rate", ylabel="times real time")
            low, high = rate_axes.dataLim.intervaly
            if 0 < 20 * low < high:
                rate_axes.set_yscale("log")
                rate_axes.yaxis.set_major_formatter("{x:,g}")
                rate_axes.yaxis.set_minor_formatter(NullFormatter())
            else:
                rate_axes.set_ylim(bottom=0)
            late_axes.set(title="Tardiness", ylim=(0, None))
            for axes in (rate_axes, late_axes):
                self._time_axis(axes)
            if self._comparing:
                rate_axes.legend()
        self._figures([_clock_figures(facts) for facts in self._runs], "")


def _opening(facts: Facts, event: Event) -> tuple[Any, ...]:
    when = facts.when(to_s(event.time_us), event.entity)
    return when, event.side, facts.inquest.name_of(event.entity) or None


def _settings(data: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield each of a scenario's values, under a dotted key."""
    if isinstance(data, list) and data and all(isinstance(each, dict) for each in data):
        data = {each.get("id") or each.get("name") or index: each for index, each in enumerate(data)}
    if isinstance(data, dict):
        for key, inner in data.items():
            yield from _settings(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path, str(data)


def _order_text(event: Event) -> str:
    if event.kind == "order_refused":
        return f"refused: {event.text}"
    if "text" in event.data:
        return str(event.data["text"])
    # Release 1.0.0 stored no words for it, and a simulator may log an event of this kind with any data.
    with suppress(ValidationError):
        return describe_order(Order.model_validate({"entity": event.entity, **event.data}), "surface")
    return event.text


def _clock_figures(facts: Facts) -> _Figures:
    limiters = Counter(sample.limited_by for sample in facts.samples if sample.limited_by)
    return {
        "Measures of tardiness": sum(sample.measures for sample in facts.samples),
        "Measures over the limit (%)": facts.late_percent,
        **{
            f"Cycles limited by {name} (%)": 100 * n / len(facts.samples)
            for name, n in limiters.most_common(5)
        },
    }
